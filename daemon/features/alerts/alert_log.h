/* The newest alerts, and how far each destination has got. They are held in memory and copied to
 * alerts.db, so a failed disk stops no delivery. Any thread; only open and close block. */
#pragma once

#include <stdint.h>

#include "base/json.h"

enum {
    /* Past this the oldest goes: one of a rule, while those are more than half. */
    ALERT_LOG_MAX = 2000
};

struct alert_query {
    const char *receiver; /* NULL for all */
    uint64_t after;
    size_t limit;
    bool is_oldest_first, has_identity;
};

struct alert_backlog {
    uint64_t delivered_id;
    size_t waiting;
    uint64_t lost; /* left the list before they were delivered */
};

struct alert_log;

/* `keys`, ended by NULL, name the destinations, which are then known by their index. One that was
 * not there last time gets no earlier alert. The caller owns the result. */
struct alert_log *alert_log_open(const char *folder, const char *const *keys, struct error *err);
/* Writes what waits. Later changes stay in memory. */
void alert_log_close(struct alert_log *log);
void alert_log_destroy(struct alert_log *log);

/* Takes the alert, and gives it an id. */
void alert_log_add(struct alert_log *log, cJSON *alert);
/* An array, which the caller owns. */
cJSON *alert_log_list(struct alert_log *log, struct alert_query query);

struct alert_backlog alert_log_backlog(struct alert_log *log, size_t destination);
void alert_log_mark_delivered(struct alert_log *log, size_t destination, uint64_t id);
/* ERROR_NONE while the disk works. */
struct error alert_log_error(struct alert_log *log);

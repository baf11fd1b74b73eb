/* A stored event, and a query that selects such events. Any thread. */
#pragma once

#include "base/bins.h"
#include "features/events/event.h"

struct event_record {
    uint64_t id;
    struct event event;
    const char *rules; /* the names of those that fired, as a JSON array; NULL for none */
};

struct event_query {
    uint64_t after, before;      /* ids, both exclusive */
    double from_s, to_s;         /* an event must overlap these */
    struct frequency_range band; /* and this */
    double min_snr_db;
    const char *rule; /* NULL for any or none */
    bool is_newest_first;
};

/* Above every id, and exact as a double. */
#define EVENT_ID_LIMIT ((uint64_t)1 << 53)

/* Borrows the record. Returns whether it wants another. */
typedef bool event_visitor(void *context, const struct event_record *record);

/* One allocation, which the caller frees with g_free. */
struct event_record *event_record_copy(const struct event_record *record);
/* The fields of event_to_json, with `id` and `rules`. The caller owns the result. */
cJSON *event_record_to_json(const struct event_record *record);

/* Selects everything, oldest first. */
struct event_query event_query_all(void);
bool event_query_matches(const struct event_query *query, const struct event_record *record);

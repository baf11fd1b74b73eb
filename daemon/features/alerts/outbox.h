/* The log of alerts with its destinations. It lives in its owner, zeroed to start with. Loop
 * thread. */
#pragma once

#include "features/alerts/to_broker.h"

struct outbox {
    struct alert_log *log;
    struct destination *destinations; /* the webhooks, and then the broker if there is one */
    size_t count, webhook_count;
    struct to_broker *to_broker;
    bool is_stuck; /* a thread has not ended, so nothing may be freed */
};

/* `publisher` may be NULL. Close and clear follow even after a failure. */
bool outbox_open(struct outbox *outbox, const char *folder, const cJSON *webhooks,
                 struct publisher *publisher, bool broker_has_identity, struct error *err);
void outbox_show_identity_to_broker(struct outbox *outbox, bool has_identity);
/* Ends delivery. Alerts can still be added, and go out after the next start. */
void outbox_close(struct outbox *outbox);
/* After the publisher has finished. Writes what waits. */
void outbox_clear(struct outbox *outbox);

/* Takes the alert. */
void outbox_add(struct outbox *outbox, cJSON *alert);
/* As openapi.json describes it. The caller owns the result. */
cJSON *outbox_describe(const struct outbox *outbox);

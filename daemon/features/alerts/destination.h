/* Delivers the log's alerts to one place, in order and at least once, on a thread of its own. */
#pragma once

#include "base/worker.h"
#include "features/alerts/alert_log.h"

enum delivery {
    DELIVERY_DONE,
    DELIVERY_FAILED,  /* to be tried again */
    DELIVERY_REFUSED, /* this alert will never be taken */
};

/* Lives in its owner, who fills in the first group. */
struct destination {
    char name[24];
    struct alert_log *log;
    size_t index;             /* in the log */
    atomic_bool has_identity; /* may change at any time */
    /* So many in each period, and then one summary of those that wait. 0 for no limit. */
    unsigned limit;
    double period_s;
    /* Its thread. May block, until it is stopping. May raise `pause_s` after a failure. */
    enum delivery (*send)(struct destination *destination, const cJSON *alert, double *pause_s,
                          struct error *err);
    void *context;

    struct worker worker;
    pthread_mutex_t mutex;
    struct error error; /* of the last try */
    uint64_t sent, held_back, refused;
};

/* The owner's thread. Use worker_wake for a new alert, and the worker's functions to stop. */
bool destination_start(struct destination *destination, struct error *err);
/* As openapi.json describes it. The caller owns the result. Any thread. */
cJSON *destination_describe(struct destination *destination);

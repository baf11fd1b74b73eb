/* What the feature's routes share: its state in the daemon, and the limits on its work. Loop
 * thread. */
#pragma once

#include "app/route.h"
#include "http/job_queue.h"

struct measure_settings {
    double max_anonymous_integration_s;
    const cJSON *bands;
};

extern const struct setting_group measure_setting_group;

/* Each has its own limits, so that long work cannot crowd out quick replies. */
enum measure_use {
    MEASURE_REPLY,
    MEASURE_INTEGRATION,
    MEASURE_USES,
};

struct measure {
    struct limiter *limiters[MEASURE_USES];
    struct job_queue *replies;
    GHashTable *integrations; /* by key: see integration_list.h */
};

/* A claim for work on that many bins, which the caller owns. Fails with ERROR_LIMIT. */
struct claim *measure_claim(const struct request_context *ctx, enum measure_use use, uint32_t bins,
                            struct error *err);

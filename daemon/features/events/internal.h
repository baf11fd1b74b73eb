/* What the feature's routes and reports share. Loop thread. */
#pragma once

#include "app/feature.h"
#include "features/events/event_pipeline.h"

struct watch {
    struct publisher *publisher; /* NULL without a broker */
    GQueue listings;             /* the first is being answered */
    unsigned iq_downloads, capture_downloads;
    size_t count;
    struct sentry sentries[]; /* in the order of the receivers */
};

static inline struct sentry *watch_sentry_of(const struct call *call)
{
    struct watch *watch = call->feature;
    return &watch->sentries[station_index_of(call->services->station, call->hub)];
}

route_handler route_events, route_iq, route_capture;

/* report.c */
void watch_describe(void *self, bool is_owner, cJSON *status);
void watch_add_metrics(void *self, struct exposition *out);

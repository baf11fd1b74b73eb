/* What the feature's routes and reports share. Loop thread. */
#pragma once

#include "app/feature.h"
#include "features/events/event_pipeline.h"

struct watch {
    struct publisher *publisher; /* NULL without a broker */
    GQueue listings;             /* the first is being answered */
    unsigned iq_downloads, capture_downloads;
    size_t count;
    struct event_pipeline pipelines[]; /* in the order of the receivers */
};

static inline struct event_pipeline *watch_event_pipeline_of(const struct request_context *ctx)
{
    struct watch *watch = ctx->feature;
    return &watch->pipelines[receiver_list_index_of(ctx->app->receivers, ctx->dispatcher)];
}

route_handler route_events, route_iq, route_capture;

/* report.c */
void watch_describe(void *self, bool is_owner, cJSON *status);
void watch_add_metrics(void *self, struct prometheus *out);

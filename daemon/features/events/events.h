/* Everything that follows from one receiver's events. On the detector's thread each is matched
 * against the rules, numbered, and handed to the store, the viewers, the broker and the capture
 * worker;
 * none of these makes it wait. One that is under way goes the same way, but for the store.
 * This is the feature's part in that receiver. Loop thread. */
#pragma once

#include "base/queue.h"
#include "features/capture/capture.h"
#include "features/events/detector_worker.h"
#include "features/events/store.h"
#include "features/stream/viewer_list.h"

struct event_settings {
    bool events;
    double event_margin_db, events_quota_mb;
    const cJSON *rules;
};

extern const struct setting_group event_setting_group;

/* Others may use its parts as their own headers allow. */
struct event_pipeline {
    struct dispatcher *dispatcher;
    struct publisher *publisher; /* NULL without a broker */
    struct captures *captures;
    struct event_store *store;
    struct detector_worker *detector;
    struct event_sink sink;
    uint64_t last_capture; /* the detector's thread's own */

    struct viewer_list *viewers;
    struct queue *unsent; /* of cJSON, for the viewers */
    uv_async_t wake;
    uv_timer_t pause;
    uint64_t missed; /* by viewers that were behind */

    pthread_mutex_t mutex; /* between the loop, which replaces the rules, and the detector */
    struct rule_matcher *rules;
    GPtrArray *ongoing;              /* the events under way, for the detector to change */
    atomic_bool has_ongoing_changed; /* since the viewers were told */
};

/* As in struct feature_part. */
bool event_pipeline_open(void *state, struct app *app, struct dispatcher *dispatcher,
                         struct error *err);
void event_pipeline_close(void *state);
void event_pipeline_destroy(void *state);
void event_pipeline_on_change(void *state, unsigned changes);

/* The event as the API gives it. The caller owns the result. Any thread. */
cJSON *event_pipeline_describe(const struct event_pipeline *pipeline,
                               const struct event_record *record);
/* Those under way that match, in the same form but with no id. Any thread. */
cJSON *event_pipeline_list_ongoing(struct event_pipeline *pipeline,
                                   const struct event_query *query);

route_handler route_events;

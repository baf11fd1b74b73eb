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
    bool events, mqtt_messages;
    double event_margin_db, events_quota_mb;
    const cJSON *rules;
};

extern const struct feature events_feature;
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

    const struct event_labeller *_Atomic labeller;
    GArray *listeners;             /* struct event_listener; under the mutex */
    atomic_bool has_mqtt_messages; /* the setting */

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

/* For a later feature's `open`. The labeller is borrowed, and the listener copied. */
void event_pipeline_set_labeller(struct event_pipeline *pipeline,
                                 const struct event_labeller *labeller);
void event_pipeline_listen(struct event_pipeline *pipeline, const struct event_listener *listener);
/* For the `close` of such a feature: hands on the last events, after which nothing is labelled and
 * no listener is called. May be called again. */
void event_pipeline_drain(struct event_pipeline *pipeline);

/* Stores a site's record under its own id, and tells the viewers and listeners. One whose id is not
 * above event_store_newest_id is passed over. Returns false if the store cannot take it now. */
bool event_pipeline_add_remote(struct event_pipeline *pipeline, const struct event_record *record);

/* The event as the API gives it, with its emitter's id. `view` is of enum event_view. The caller
 * owns the result. Any thread. */
cJSON *event_pipeline_describe(const struct event_pipeline *pipeline,
                               const struct event_record *record, unsigned view);
/* Those under way that match, in the same form but with no id. Any thread. */
cJSON *event_pipeline_list_ongoing(struct event_pipeline *pipeline,
                                   const struct event_query *query);

route_handler route_events;

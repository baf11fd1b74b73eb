/* The feature's part in one receiver. Each event that comes out of its flow is numbered, and handed
 * to the store, the viewers, the broker and the listeners; none of these makes it wait. Loop
 * thread.
 */
#pragma once

#include "features/events/event_feed.h"
#include "features/events/event_flow.h"
#include "features/events/store.h"

struct event_settings {
    bool events, mqtt_messages;
    double event_margin_db, events_quota_mb;
    const cJSON *rules;
};

extern const struct feature events_feature;
extern const struct setting_group event_setting_group;

/* Others may use its parts as their own headers allow. */
struct event_pipeline {
    const struct app *app;
    struct dispatcher *dispatcher;
    struct publisher *publisher; /* NULL without a broker */
    struct event_captures captures;
    struct event_store *store;
    struct event_flow flow;
    struct event_feed feed;
    struct event_listener listeners[4];
    _Atomic size_t listener_count;
    atomic_bool has_mqtt_messages; /* the setting */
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

/* What a guest or the owner may see, as enum event_view. */
unsigned event_view_of(const struct app *app, bool is_owner);

route_handler route_events;

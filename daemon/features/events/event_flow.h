/* The way of each event in one ring, from the detector to a finished record:
 *
 *   detector -> rules, while under way and at the end -> analysis -> label -> the other rules
 *
 * Captures are asked for as soon as a rule fires. A receiver and a command use it alike. The
 * owner's thread, unless said otherwise. */
#pragma once

#include "features/events/analysis/analysis.h"
#include "features/events/detector_worker.h"
#include "features/events/event_captures.h"

/* All but on_end may be NULL. They come from one thread at a time, borrow what they are given, and
 * must not call the flow. */
struct event_flow_client {
    /* In order. Gives the record its id. */
    void (*on_end)(void *context, struct event_record *record, bool is_announced);
    /* Each rule that fires, while the event is under way or after its on_end. */
    void (*on_rule)(void *context, const char *rule, bool is_announced,
                    const struct event_record *record);
    /* There is something new to announce about an event under way. */
    void (*on_ongoing)(void *context, const struct event_record *record);
    /* The list of those under way has changed. */
    void (*on_change)(void *context);
    /* The id that the next record will get. Captures take their numbers from it. */
    uint64_t (*next_id)(void *context);
    void *context;
};

struct event_flow_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    struct decoders *decoders;
    struct event_captures *captures;
    struct event_flow_client client;
};

/* Lives in its owner, zeroed to start with. That switches `detector` on, and reads its counts. */
struct event_flow {
    struct event_flow_config config;
    struct detector_worker *detector;
    struct analysis_stage *analysis;               /* NULL until the start */
    const struct event_labeller *_Atomic labeller; /* its owner may set this at any time */
    struct event_sink sink;

    pthread_mutex_t mutex;
    struct rule_matcher *rules;
    GPtrArray *ongoing;
    GQueue ended;                   /* those that are being analysed */
    struct capture_outlook outlook; /* of the latest progress, without those */
};

/* Borrows what the config points at, and starts no thread. */
void event_flow_init(struct event_flow *flow, const struct event_flow_config *config);
/* Set the rules first. Close and destroy follow even after a failure. */
bool event_flow_start(struct event_flow *flow, struct error *err);
/* Stops the detector, and ends every event. The client is not called after it. May be called again.
 */
void event_flow_close(struct event_flow *flow);
/* Close the decoders first. */
void event_flow_destroy(struct event_flow *flow);

/* Copies that receiver's from the setting. */
void event_flow_set_rules(struct event_flow *flow, const cJSON *rules, const char *receiver);

/* Any thread. */

/* Whether the input has ended, and the client has had every event. */
bool event_flow_has_finished(struct event_flow *flow);
/* `visit` must not call the flow. */
void event_flow_visit_ongoing(struct event_flow *flow,
                              void (*visit)(void *context, const struct event_record *record),
                              void *context);
/* Tells on_rule which of the rules here fire on a site's event, and captures nothing. */
void event_flow_judge_remote(struct event_flow *flow, const struct event_record *record);

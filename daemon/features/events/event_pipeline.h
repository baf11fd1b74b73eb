/* Everything that follows from one receiver's events. On the lookout's thread each is judged by the
 * rules, numbered, and handed to the store, the viewers, the broker and the catcher; none of these
 * makes it wait. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/capture/capture_worker.h"
#include "features/events/detector_worker.h"
#include "features/events/event_push.h"
#include "features/events/store.h"
#include "features/mqtt/publisher.h"

/* Others may read it on the loop, and use its parts as their own headers allow. */
struct event_pipeline {
    char *id;
    struct receiver_list *receivers;
    struct dispatcher *dispatcher;
    struct subscriber listener;
    struct publisher *publisher; /* NULL without a broker */
    struct capture_dir *capture_dir;
    struct event_store *store;
    struct event_push *event_push;
    struct capture_worker *capture_worker;
    struct detector_worker *detector_worker; /* NULL for an archive */

    pthread_mutex_t mutex; /* between the loop, which alone sets these, and the lookout */
    struct rule_matcher *rule_matcher;
    char *hardware;
};

/* Fills zeroed memory. Blocks on the disk. Close and destroy it even after a failure. */
bool event_pipeline_open(struct event_pipeline *event_pipeline, struct app *app,
                         size_t receiver_index, struct publisher *publisher, struct error *err);
/* Once the source is closed. Blocks briefly. Destroy once the loop has drained. */
void event_pipeline_close(struct event_pipeline *event_pipeline);
void event_pipeline_destroy(struct event_pipeline *event_pipeline);

const struct receiver_settings *
event_pipeline_settings(const struct event_pipeline *event_pipeline);
bool event_pipeline_is_sweeping(const struct event_pipeline *event_pipeline);
/* The event as the API gives it. The caller owns the result. Any thread. */
cJSON *event_pipeline_describe_event(const struct event_pipeline *event_pipeline,
                                     const struct event_record *record);

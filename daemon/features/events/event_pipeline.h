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
struct sentry {
    char *id;
    struct station *station;
    struct hub *hub;
    struct hub_listener listener;
    struct publisher *publisher; /* NULL without a broker */
    struct shelf *shelf;
    struct event_store *store;
    struct bulletin *bulletin;
    struct catcher *catcher;
    struct lookout *lookout; /* NULL for an archive */

    pthread_mutex_t mutex; /* between the loop, which alone sets these, and the lookout */
    struct triggers *triggers;
    char *hardware;
};

/* Fills zeroed memory. Blocks on the disk. Close and destroy it even after a failure. */
bool sentry_open(struct sentry *sentry, struct services *services, size_t receiver_index,
                 struct publisher *publisher, struct error *err);
/* Once the source is closed. Blocks briefly. Destroy once the loop has drained. */
void sentry_close(struct sentry *sentry);
void sentry_destroy(struct sentry *sentry);

const struct receiver_settings *sentry_settings(const struct sentry *sentry);
bool sentry_is_sweeping(const struct sentry *sentry);
/* The event as the API gives it. The caller owns the result. Any thread. */
cJSON *sentry_describe_event(const struct sentry *sentry, const struct event_record *record);

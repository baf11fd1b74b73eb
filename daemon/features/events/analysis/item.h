/* What passes through the analysis: an ended event, or a report of progress. It is shared by
 * reference count, since it may be handed on while it is still being worked on. Any thread. */
#pragma once

#include "base/worker.h"
#include "features/events/event_hooks.h"

/* What has been found. Its holder clears it. */
struct outcome {
    struct findings findings;
    GArray *samples; /* of `cut`; NULL without one */
    struct event_cut cut;
    cJSON *messages;      /* an array, or NULL */
    double repeats_end_s; /* of the last burst that was decoded with it */
    bool is_shed;
};

struct analysis_item {
    /* These are set before it is shared. */
    bool is_event;
    struct event event;
    void *tag;
    struct event_progress progress; /* owns its list */
    struct event_watch watch;       /* lasts 0 s unless one is due */
    bool is_lossless;
    double arrived_s;      /* monotonic */
    struct worker *waiter; /* is woken when it is done; may be NULL */

    atomic_bool is_done, is_taken;
    pthread_mutex_t mutex;
    struct outcome outcome;
};

void outcome_clear(struct outcome *outcome);

/* Zeroed. */
struct analysis_item *analysis_item_create(void);
struct analysis_item *analysis_item_ref(struct analysis_item *item);
/* Takes a struct analysis_item, and suits a callback. Accepts NULL. */
void analysis_item_unref(void *item);

/* Replaces the outcome, and leaves the one given zeroed. */
void analysis_item_set(struct analysis_item *item, struct outcome *outcome);
/* Copies the message. */
void analysis_item_add_message(struct analysis_item *item, const cJSON *fields,
                               double repeats_end_s);
void analysis_item_finish(struct analysis_item *item, bool is_shed);
/* What has been found so far, which passes to the caller. It is shed unless the item is done. */
struct outcome analysis_item_take(struct analysis_item *item);

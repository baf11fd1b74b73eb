/* How later features take part in the life of an event. Each function borrows what it is given,
 * may be NULL, and must neither block nor call the pipeline. */
#pragma once

#include <complex.h>
#include <glib.h>

#include "features/events/event.h"

/* The start of an event's own band, centred and decimated. */
struct event_cut {
    const float complex *samples;
    size_t count;
    double sample_rate_hz, center_hz;
    double start_s; /* of the event, from the first sample */
};

/* Says which emitter an event came from. Only the label is stored, so that a later merge or split
 * of emitters rewrites no event. */
struct event_labeller {
    /* These two come from one thread at a time, in order. */

    /* Once for each ended event, after its analysis and before its id and its last rules. Returns
     * 0 for none. If analysis was shed, `cut` is NULL and the modulation is MODULATION_NONE. */
    uint64_t (*label)(void *context, const struct event_record *record,
                      const struct event_cut *cut);
    /* About once in each second of samples, when the events that ended in it have their labels. */
    void (*on_watch)(void *context, const struct event_watch *watch);

    /* The rest come from any thread. Where one is NULL, a label is its emitter's id. */

    /* The id of the emitter of a record that has a label, or 0. */
    uint64_t (*resolve)(void *context, const struct event_record *record);
    /* The id of the emitter into which that one was merged, or else `id`. */
    uint64_t (*canonical)(void *context, uint64_t id);
    /* Every label that may resolve to that emitter, as uint64_t. The caller owns the result. */
    GArray *(*labels)(void *context, uint64_t id);
    void *context;
};

/* The same, for a labeller that may be NULL or lack the function. */
uint64_t event_labeller_resolve(const struct event_labeller *labeller,
                                const struct event_record *record);
uint64_t event_labeller_canonical(const struct event_labeller *labeller, uint64_t id);
GArray *event_labeller_labels(const struct event_labeller *labeller, uint64_t id);

/* Called from one thread at a time, which is not always the same. */
struct event_listener {
    /* Each stored record, a site's too, in order of id. */
    void (*on_record)(void *context, const struct event_record *record);
    /* Once for each rule that fires on an event here. The id is 0 if the event is under way. */
    void (*on_rule)(void *context, const char *rule, bool is_announced,
                    const struct event_record *record);
    void *context;
};

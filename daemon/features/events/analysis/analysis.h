/* Says what each event is and what it carries, and hands the events on in their order.
 *
 *   item        an event or a report of progress, with what has been found so far
 *   examiner    the thread that cuts and identifies, and sheds what it has no time for
 *   ongoing     the same for events under way, before the ring loses their start
 *   groups      holds bursts until those that belong together can be decoded together
 *   cut_plan    which bursts those are, and which band to cut for them
 *   repeats     drops a message that has just been given
 *
 * From a source with a clock, an event waits at most 2 s, or 6 s while the kernels are first built,
 * and then goes on with what has been found. Any other source is held back, and nothing is shed. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/decoders/decoders.h"
#include "features/events/event_hooks.h"
#include "receiver/ring.h"

struct analysis_result {
    const struct findings *findings;
    const struct event_cut *cut; /* NULL if it was shed */
    const char *messages;        /* as in struct event_record */
};

/* The callbacks borrow what they are given. */
struct analysis_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    struct decoders *decoders;
    /* These two come in order, on a thread that does nothing else. */
    void (*on_result)(void *context, void *tag, const struct analysis_result *result);
    void (*on_watch)(void *context, const struct event_watch *watch);
    /* For an event under way, on the examiner's thread, until analysis_destroy. */
    void (*on_findings)(void *context, uint64_t key, const struct findings *findings);
    void *context;
};

struct analysis_status {
    uint64_t waiting;        /* events */
    uint64_t analysed, shed; /* shed: wholly, or only their decoding */
    struct error error;      /* of the device, until it works again */
    double stuck_s;
};

struct analysis_stage;

/* Borrows what the config points at, and builds no kernel before the first event. The caller owns
 * the result. */
struct analysis_stage *analysis_start(const struct analysis_config *config, struct error *err);
/* Gives what waits half a second, and hands on the rest as it is. May be called again. */
void analysis_close(struct analysis_stage *analysis);
/* Close the decoders first. Waits for a kernel build. Accepts NULL. */
void analysis_destroy(struct analysis_stage *analysis);

/* One thread at a time, in the detector's order, and not after the close. Neither blocks. */
void analysis_add(struct analysis_stage *analysis, const struct event *event, void *tag);
void analysis_progress(struct analysis_stage *analysis, const struct event_progress *progress);

/* Any thread. Accepts NULL. */
struct analysis_status analysis_get_status(struct analysis_stage *analysis);

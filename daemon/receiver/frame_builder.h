/* Runs one lane's samples through a pipeline, and labels the frames that come out. It rebuilds the
 * pipeline when the recipe changes, and lets no window span a gap or a retune. In a sweep, frames
 * are stitched from the hops. One thread at a time. */
#pragma once

#include "dsp/opencl_context.h"
#include "receiver/frame_queue.h"
#include "receiver/ring.h"
#include "receiver/sweep/stitcher.h"

struct framer;

/* Borrows `compute` and `outbox`. The caller owns the result. */
struct framer *framer_create(const struct compute *compute, enum lane lane, struct outbox *outbox);
/* Accepts NULL. */
void framer_destroy(struct framer *framer);

/* Builds the pipeline for the receiver's recipe, unless it is there. May take seconds. */
bool framer_prepare(struct framer *framer, const struct recipe *recipe, struct error *err);
/* After any failure: frees the pipeline, and returns how many samples were lost in it. */
uint64_t framer_abandon(struct framer *framer);
/* Whether the pipeline last asked for is the one for this recipe. */
bool framer_was_asked_for(const struct framer *framer, const struct recipe *recipe);
/* Whether the present pipeline has made a frame. */
bool framer_has_delivered(const struct framer *framer);

/* All zero unless it sweeps. */
struct sweep_progress framer_sweep_progress(const struct framer *framer);

/* The ring has skipped samples before the next span, and with them perhaps whole hops. */
void framer_note_overrun(struct framer *framer);
/* Room for the first *count samples of the span; fill it, then commit. */
void *framer_reserve(struct framer *framer, const struct ring_span *span, size_t *count,
                     struct error *err);
bool framer_commit(struct framer *framer, const struct ring_span *span, size_t count,
                   struct error *err);

/* Delivers the frames under way; with `flush`, also the unfinished one. */
bool framer_deliver(struct framer *framer, bool flush, struct error *err);

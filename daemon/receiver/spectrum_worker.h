/* The thread of one lane: it reads the ring into a framer while the lane is wanted, and otherwise
 * sleeps with nothing allocated. One thread makes all the calls below. */
#pragma once

#include "dsp/opencl_context.h"
#include "receiver/frame_queue.h"
#include "receiver/ring.h"
#include "receiver/sweep/stitcher.h"

struct analyser_status {
    uint64_t samples_processed, samples_dropped;
    double progress_s; /* monotonic time of its last step; an idle lane steps twice a second */
    struct sweep_progress sweep;
    bool is_active;
    bool has_lost_device; /* a pipeline that used to work cannot be built again */
    bool has_finished;    /* the input has ended, and its last frame is out */
    struct error error;   /* ERROR_NONE unless the pipeline has failed and not yet recovered */
};

struct analyser;

/* Borrows its arguments. The main lane builds its pipeline before this returns, and misses no
 * sample from then on; the others return at once. The caller owns the result. */
struct analyser *analyser_start(const struct compute *compute, enum lane lane,
                                const struct recipe *recipe, struct ring *ring,
                                struct outbox *outbox, struct error *err);
/* Joins the thread: end the ring and close the outbox first. Accepts NULL. */
void analyser_destroy(struct analyser *analyser);

/* A lane starts out wanted. It lingers for a moment, since viewers zoom back and forth. */
void analyser_set_wanted(struct analyser *analyser, bool is_wanted);
struct analyser_status analyser_get_status(struct analyser *analyser);

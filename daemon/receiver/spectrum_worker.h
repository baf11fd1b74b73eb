/* The thread of one lane: it reads the ring into a framer while the lane is wanted, and otherwise
 * sleeps with nothing allocated. One thread makes all the calls below. */
#pragma once

#include "dsp/opencl_context.h"
#include "receiver/frame_queue.h"
#include "receiver/ring.h"
#include "receiver/sweep/stitcher.h"

struct spectrum_worker_status {
    uint64_t samples_processed, samples_dropped;
    double progress_s; /* monotonic time of its last step; an idle lane steps twice a second */
    struct sweep_progress sweep;
    bool is_active;
    bool has_lost_device; /* a pipeline that used to work cannot be built again */
    bool has_finished;    /* the input has ended, and its last frame is out */
    struct error error;   /* ERROR_NONE unless the pipeline has failed and not yet recovered */
};

struct spectrum_worker;

/* Borrows its arguments. The main lane builds its pipeline before this returns, and misses no
 * sample from then on; the others return at once. The caller owns the result. */
struct spectrum_worker *spectrum_worker_start(const struct opencl_context *opencl,
                                              enum fft_stream fft_stream,
                                              const struct spectrum_params *params,
                                              struct ring *ring, struct frame_queue *frame_queue,
                                              struct error *err);
/* Joins the thread: end the ring and close the outbox first. Accepts NULL. */
void spectrum_worker_destroy(struct spectrum_worker *spectrum_worker);

/* A lane starts out wanted. It lingers for a moment, since viewers zoom back and forth. */
void spectrum_worker_set_wanted(struct spectrum_worker *spectrum_worker, bool is_wanted);
struct spectrum_worker_status spectrum_worker_get_status(struct spectrum_worker *spectrum_worker);

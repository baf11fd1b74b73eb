/* One FFT stream: a ring reader that feeds a frame builder, and the queue in which its frames wait
 * for the owner's thread. That thread makes all the calls below.
 *
 * A source with a clock never waits for the owner. While the queue is full, frames are merged into
 * one longer frame, so a busy owner gets fewer frames but every sample still counts. */
#pragma once

#include "dsp/opencl_context.h"
#include "receiver/ring_reader.h"
#include "receiver/sweep/stitcher.h"

enum {
    SPECTRUM_WORKER_QUEUED_FRAMES = 16 /* at most, and fewer of more than 65536 bins */
};

/* Gets each frame on the worker's thread, before it is queued, and must not block. It borrows the
 * frame. NULL says that samples have stopped for a second, or for good. */
struct frame_sink {
    void (*on_frame)(void *context, const struct frame *frame);
    void *context;
    /* May be NULL. While *wants_parts, it gets what frame_builder_want_parts describes. */
    void (*on_part)(void *context, const struct frame *part);
    const atomic_bool *wants_parts;
};

struct spectrum_worker_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    enum fft_stream fft_stream;
    const GArray *sinks; /* of struct frame_sink; may be NULL */
    /* Called from the worker's thread when a frame or a new status is waiting. */
    void (*wake)(void *context);
    void *context;
};

struct spectrum_worker_status {
    struct ring_reader_status reader;
    uint64_t frames, frames_clipped;
    uint64_t frames_merged; /* or, under settings since replaced, dropped */
    struct sweep_progress sweep;
    bool has_failed_twice; /* in a row, since it last paused */
    bool has_lost_device;  /* a pipeline that used to work cannot be built again */
};

struct spectrum_worker;

/* Borrows what the config points at. Starts out paused. The caller owns the result. */
struct spectrum_worker *spectrum_worker_create(const struct spectrum_worker_config *config);
/* No sink and no `wake` is called after this. Does not wait for the thread. */
void spectrum_worker_stop(struct spectrum_worker *worker);
/* Waits for the thread, which may be building kernels. Accepts NULL. */
void spectrum_worker_destroy(struct spectrum_worker *worker);

/* Builds the pipeline ahead of the first resume, which blocks. A failure shows in the status. */
void spectrum_worker_prepare(struct spectrum_worker *worker, const struct spectrum_params *params);
/* Starts one window ago, to have a frame at once. Fails only for want of a thread. */
bool spectrum_worker_resume(struct spectrum_worker *worker, const struct spectrum_params *params,
                            struct error *err);
/* It runs on for a moment, since viewers zoom back and forth, and then frees its pipeline. */
void spectrum_worker_pause(struct spectrum_worker *worker);

/* The oldest frame, whose reference passes to the caller, or NULL. */
struct frame *spectrum_worker_take(struct spectrum_worker *worker);
bool spectrum_worker_has_frame(struct spectrum_worker *worker);
struct spectrum_worker_status spectrum_worker_get_status(struct spectrum_worker *worker);

/* The thread that makes the sound of one receiver. It reads the ring only while a tap is open.
 * The loop's thread makes all the calls; only studio_destroy blocks. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/audio/audio_queue.h"
#include "receiver/ring.h"

struct audio_worker_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    bool is_paced; /* by a clock, so that time without samples is filled with silence */
    /* Called from the studio's thread when a tap has something new. */
    void (*wake)(void *context);
    void *context;
};

struct audio_worker_counts {
    uint64_t samples_dropped; /* of IQ, because the thread fell behind */
    uint64_t blocks_dropped;  /* of sound, because the loop did */
};

struct audio_worker;

/* Borrows what the config points at. The caller owns the result. */
struct audio_worker *audio_worker_create(const struct audio_worker_config *config);
/* No `wake` comes after this. */
void audio_worker_stop(struct audio_worker *audio_worker);
/* After studio_stop. Waits for the thread, which may be building kernels. */
void audio_worker_destroy(struct audio_worker *audio_worker);

/* Fills the tap, until it is closed, from the next sample to arrive. `is_alone` says that no other
 * tap is open. */
bool audio_worker_serve(struct audio_worker *audio_worker, struct audio_queue *audio_queue,
                        bool is_alone, struct error *err);
struct audio_worker_counts audio_worker_get_counts(struct audio_worker *audio_worker);
/* How long the thread has gone without a step; 0 while it rests. */
double audio_worker_stuck_s(struct audio_worker *audio_worker);

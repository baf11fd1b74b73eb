/* The thread that makes the sound of one receiver. It reads the ring only while a tap is open.
 * The loop's thread makes all the calls; only studio_destroy blocks. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/audio/audio_queue.h"
#include "receiver/ring.h"

struct studio_config {
    const struct compute *compute;
    struct ring *ring;
    bool is_paced; /* by a clock, so that time without samples is filled with silence */
    /* Called from the studio's thread when a tap has something new. */
    void (*wake)(void *context);
    void *context;
};

struct studio_counts {
    uint64_t samples_dropped; /* of IQ, because the thread fell behind */
    uint64_t blocks_dropped;  /* of sound, because the loop did */
};

struct studio;

/* Borrows what the config points at. The caller owns the result. */
struct studio *studio_create(const struct studio_config *config);
/* No `wake` comes after this. */
void studio_stop(struct studio *studio);
/* After studio_stop. Waits for the thread, which may be building kernels. */
void studio_destroy(struct studio *studio);

/* Fills the tap, until it is closed, from the next sample to arrive. `is_alone` says that no other
 * tap is open. */
bool studio_serve(struct studio *studio, struct tap *tap, bool is_alone, struct error *err);
struct studio_counts studio_get_counts(struct studio *studio);
/* How long the thread has gone without a step; 0 while it rests. */
double studio_stuck_s(struct studio *studio);

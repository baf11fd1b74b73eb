/* Collects a lane's frames for a given time, as a camera collects light. Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "dsp/frame_sum.h"

/* Lives in its owner, who fills in the first four fields and zeroes the rest. */
struct exposure {
    double seconds;    /* 0 takes one frame, and follows a retune that comes before it */
    double patience_s; /* how long it may go on beyond what is due */
    /* Called once, and may free the exposure. `err` is NULL if it ran to its end. */
    void (*on_end)(void *context, const struct error *err);
    void *context;

    struct frame_sum integration;
    struct subscriber listener;
    uint64_t generation, first_sample;
    double deadline_s;
};

/* Fails at once if no frames can come. */
bool exposure_start(struct exposure *exposure, struct dispatcher *dispatcher,
                    enum fft_stream fft_stream, struct error *err);
/* Stops it, without on_end, and frees the sums. */
void exposure_clear(struct exposure *exposure);

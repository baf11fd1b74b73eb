/* Sums an FFT stream's frames for a given time. Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "dsp/frame_sum.h"
#include "features/measure/part.h"

/* Lives in its owner, who fills in the fields down to on_part, and zeroes the rest. */
struct integration {
    double seconds;  /* 0 takes one frame, and follows a retune that comes before it */
    double grace_s;  /* how long it may go on beyond what is due */
    bool holds_gain; /* the automatic gain does not rise meanwhile, which would end it */
    /* Called once, and may free the integration. `err` is NULL if it ran to its end. */
    void (*on_end)(void *context, const struct error *err);
    void *context;
    /* It starts again this many times, with no gap, and calls on_part before it clears the sum. A
     * change of gain then ends only the part under way. */
    uint32_t more_parts;
    void (*on_part)(void *context);

    struct frame_sum sum;
    double *peak_sums;
    struct bins bins;
    enum window_kind window;
    struct subscriber subscriber;
    struct receiver *held; /* whose gain it holds now */
    uint64_t generation, first_sample;
    double deadline_s;
};

/* Fails at once if no frames can come. */
bool integration_start(struct integration *integration, struct dispatcher *dispatcher,
                       enum fft_stream fft_stream, struct error *err);
/* The sum so far, which the caller owns; NULL before its first frame. */
struct part *integration_result(const struct integration *integration, uint32_t index);
/* Stops it, without on_end, and frees the sums. */
void integration_clear(struct integration *integration);

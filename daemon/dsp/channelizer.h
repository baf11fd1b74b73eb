/* Cuts any number of channels out of a band by overlap-save: one forward FFT for each block, whose
 * windows overlap by half, and a short inverse FFT for each channel. One thread for each instance.
 *
 * The FFT is sized for bins of about 12.5 Hz, so a block lasts about 40 ms at every sample rate. */
#pragma once

#include <complex.h>

#include "dsp/opencl_context.h"

enum channel_width {
    CHANNEL_NARROW, /* up to 48 kS/s, and exactly that for all common sample rates */
    CHANNEL_WIDE,   /* six times as much */
    CHANNEL_WIDTHS,
};

enum {
    CHANNEL_NARROW_SAMPLES = 1920, /* in a block */
    CHANNEL_WIDE_SAMPLES = 6 * CHANNEL_NARROW_SAMPLES,
};

/* One channel. It lives in its owner, who zeroes it, fills in the first two fields, and clears it.
 */
struct channel {
    /* The samples may be changed, and last for the call. */
    void (*on_samples)(void *context, float complex *samples, size_t count);
    void *context;

    enum channel_width width;
    double offset_hz;
    double phase_turns; /* of the mixer, at the start of the next block */
    long first_bin;     /* of the passband, from the bin nearest to the offset */
    size_t bins;
    float *gains;
};

struct channelizer;

bool channelizer_check_rate(double sample_rate_hz, struct error *err);

/* `widths` has the bit 1 << width for each that will be cut. Blocks while it builds kernels.
 * Borrows `compute`. The caller owns the result. */
struct channelizer *channelizer_create(const struct opencl_context *opencl, double sample_rate_hz,
                                       unsigned widths, struct error *err);
/* Accepts NULL. */
void channelizer_destroy(struct channelizer *channelizer);

double channelizer_block_s(const struct channelizer *channelizer);
double channelizer_rate_hz(const struct channelizer *channelizer, enum channel_width width);

/* Brings `offset_hz` from the band's centre to zero, and passes `low_hz` to `high_hz` around it
 * with a gain of 1. Some of that must be in the band. The mixer's phase runs on without a step. */
void channelizer_tune(const struct channelizer *channelizer, struct channel *channel,
                      enum channel_width width, double offset_hz, double low_hz, double high_hz);
void channel_clear(struct channel *channel);

/* Where the next samples go, and how many complete the window. */
float complex *channelizer_reserve(struct channelizer *channelizer, size_t *room);
/* Returns true once the window is complete: channelizer_run must come next. */
bool channelizer_commit(struct channelizer *channelizer, size_t count);
/* Gives each cut its next block. The first block begins at the first sample ever committed. */
bool channelizer_run(struct channelizer *channelizer, struct channel *const *channels, size_t count,
                     struct error *err);

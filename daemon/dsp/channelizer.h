/* Extracts any number of channels from a band by overlap-save. One thread for each instance.
 *
 * Every 40 ms it runs one forward FFT of the last 80 ms, which gives bins of about 12.5 Hz at every
 * sample rate. For each channel it weights the bins of the passband and runs a short inverse FFT,
 * in batches. The middle half of the result is the channel's next block. A passband's edge is 6 dB
 * down, and 60 dB down 105 Hz farther out, so the narrowest filter is about 90 Hz wide. */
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

/* The owner zeroes it, sets the first two fields, and ends with channel_clear. */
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

/* `widths` has the bit 1 << width for each that will be used. Blocks while it builds and tests
 * kernels. Borrows `opencl`. The caller owns the result. */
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
/* The share of a DC offset in the input that passes into the channel. */
double channelizer_dc_gain(const struct channelizer *channelizer, const struct channel *channel);

/* Where the next samples go, and how many complete the window. */
float complex *channelizer_reserve(struct channelizer *channelizer, size_t *room);
/* Returns true once the window is complete: channelizer_run must come next. */
bool channelizer_commit(struct channelizer *channelizer, size_t count);
/* Empties the window, for a caller that moves elsewhere in its input. The next block begins a
 * quarter of a window after the next sample. */
void channelizer_empty(struct channelizer *channelizer);
/* In input samples: twice a block. */
size_t channelizer_window_length(const struct channelizer *channelizer);
/* The unscaled FFT of the complete window, with 0 Hz first, or NULL. Valid until the next one. */
const float complex *channelizer_transform(struct channelizer *channelizer, struct error *err);
/* Gives each channel its next block. The first block begins at the first sample ever committed. */
bool channelizer_run(struct channelizer *channelizer, struct channel *const *channels, size_t count,
                     struct error *err);
/* The CPU time that has gone into the channels and their callbacks, and not into what they share.
 */
double channelizer_channels_cpu_s(const struct channelizer *channelizer);

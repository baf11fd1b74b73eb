/* Low-pass filters demodulated audio and brings it to 48 kHz. One thread for each instance.
 *
 * It steps through liquid-dsp's polyphase bank itself, because that library's resampler designs its
 * filter anew each time: every new listener would hold up the others for tens of milliseconds. */
#pragma once

#include <complex.h> /* first, or liquid-dsp uses a complex type of its own */
#include <stddef.h>

#include <liquid/liquid.h>

struct lowpass {
    double cutoff_hz;
    unsigned taps, phases;
};

struct resampler {
    firpfb_rrrf bank;
    unsigned phases;
    double step, position; /* in input samples */
};

/* Coefficients for any number of resamplers. The caller owns the result. */
float *resampler_design(const struct lowpass *lowpass, double input_rate_hz);

struct resampler resampler_create(const struct lowpass *lowpass, float *design,
                                  double input_rate_hz);
/* Accepts a zeroed struct. */
void resampler_clear(struct resampler *resampler);

/* Returns how many samples it wrote. */
size_t resampler_run(struct resampler *resampler, const float *input, size_t count, float *output);
/* Advances over samples that are squelched. Returns how many it would have written. */
size_t resampler_skip(struct resampler *resampler, size_t count);

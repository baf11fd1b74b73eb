#include "features/audio/demod/resampler.h"

#include <glib.h>
#include <math.h>

#include "features/audio/demod/sound.h"

static const float stop_band_db = 70;

float *resampler_design(const struct lowpass *lowpass, double input_rate_hz)
{
    unsigned length = lowpass->taps * lowpass->phases;
    float *design = g_new(float, length);
    liquid_firdes_kaiser(length, (float)(lowpass->cutoff_hz / input_rate_hz / lowpass->phases),
                         stop_band_db, 0, design);
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += design[i];
    for (size_t i = 0; i < length; i++)
        design[i] *= (float)(lowpass->phases / sum);
    return design;
}

struct resampler resampler_create(const struct lowpass *lowpass, float *design,
                                  double input_rate_hz)
{
    return (struct resampler){
        .bank = firpfb_rrrf_create(lowpass->phases, design, lowpass->taps * lowpass->phases),
        .phases = lowpass->phases,
        .step = input_rate_hz / SOUND_RATE_HZ};
}

void resampler_clear(struct resampler *resampler)
{
    if (resampler->bank)
        firpfb_rrrf_destroy(resampler->bank);
    resampler->bank = NULL;
}

size_t resampler_run(struct resampler *resampler, const float *input, size_t count, float *output)
{
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        firpfb_rrrf_push(resampler->bank, input[i]);
        while (resampler->position < 1) {
            unsigned phase = (unsigned)(resampler->position * resampler->phases);
            firpfb_rrrf_execute(resampler->bank, phase, &output[written++]);
            resampler->position += resampler->step;
        }
        resampler->position -= 1;
    }
    return written;
}

size_t resampler_skip(struct resampler *resampler, size_t count)
{
    double skipped = ceil(((double)count - resampler->position) / resampler->step);
    resampler->position = fmax(resampler->position + skipped * resampler->step - (double)count, 0);
    return (size_t)skipped;
}

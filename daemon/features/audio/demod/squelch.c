#include "features/audio/demod/squelch.h"

#include <glib.h>
#include <math.h>

#include "base/level.h"

enum {
    HANG_BLOCKS = 12, /* half a second, for modes without a carrier */
};

static const double hysteresis = 0.5; /* of the power that opens */
static const float fade_step = 1 / (0.004F * SOUND_RATE_HZ);
/* Digital silence has no phase, and FM would make a loud noise of it. */
static const double min_power = 1e-19;

static double mean_power(const float complex *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += crealf(samples[i]) * crealf(samples[i]) + cimagf(samples[i]) * cimagf(samples[i]);
    return sum / (double)count;
}

float squelch_update(struct squelch *squelch, const struct tuning *tuning,
                     const float complex *samples, size_t count, bool is_muted)
{
    double powers[SQUELCH_CHUNKS], power = 0;
    size_t chunk_samples = count / SQUELCH_CHUNKS;
    for (size_t i = 0; i < SQUELCH_CHUNKS; i++) {
        powers[i] = mean_power(samples + i * chunk_samples, chunk_samples);
        power += powers[i] / SQUELCH_CHUNKS;
    }

    bool is_fm = tuning->mode == MODE_NFM || tuning->mode == MODE_WFM;
    double opening = isnan(tuning->squelch_dbfs) ? 0 : pow(10, tuning->squelch_dbfs / 10);
    double closing = opening * hysteresis;
    bool is_strong = power >= (squelch->is_open ? closing : opening);
    if (is_strong)
        squelch->hang_blocks = is_fm || tuning->mode == MODE_AM ? 1 : 1 + HANG_BLOCKS;
    else if (squelch->hang_blocks > 0)
        squelch->hang_blocks--;
    squelch->is_open = squelch->hang_blocks > 0 && !is_muted;

    /* FM without its carrier is at its loudest, so it is gated by chunks, not by blocks. */
    double min_for_fm = fmax(closing, min_power);
    for (size_t i = 0; i < SQUELCH_CHUNKS; i++)
        squelch->passes[i] = squelch->is_open && (!is_fm || powers[i] >= min_for_fm);
    return (float)level_dbfs(power);
}

bool squelch_is_closed(const struct squelch *squelch)
{
    return !squelch->is_open && squelch->fade == 0;
}

void squelch_apply(struct squelch *squelch, const float *samples, struct sound *sound)
{
    float fade = squelch->fade;
    for (size_t chunk = 0, i = 0; chunk < SQUELCH_CHUNKS; chunk++) {
        float step = squelch->passes[chunk] ? fade_step : -fade_step;
        for (size_t end = sound->count * (chunk + 1) / SQUELCH_CHUNKS; i < end; i++) {
            fade = CLAMP(fade + step, 0, 1);
            sound->samples[i] = (int16_t)lrintf(CLAMP(samples[i], -1, 1) * fade * INT16_MAX);
        }
    }
    squelch->fade = fade;
}

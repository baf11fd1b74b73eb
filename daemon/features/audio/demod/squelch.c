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
static const double least_power = 1e-19;

static double mean_power(const float complex *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += crealf(samples[i]) * crealf(samples[i]) + cimagf(samples[i]) * cimagf(samples[i]);
    return sum / (double)count;
}

float squelch_judge(struct squelch *squelch, const struct tuning *tuning,
                    const float complex *samples, size_t count, bool is_muted)
{
    double powers[SQUELCH_PIECES], power = 0;
    size_t piece_samples = count / SQUELCH_PIECES;
    for (size_t i = 0; i < SQUELCH_PIECES; i++) {
        powers[i] = mean_power(samples + i * piece_samples, piece_samples);
        power += powers[i] / SQUELCH_PIECES;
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

    /* FM without its carrier is at its loudest, so it is cut more finely than by blocks. */
    double least_for_fm = fmax(closing, least_power);
    for (size_t i = 0; i < SQUELCH_PIECES; i++)
        squelch->passes[i] = squelch->is_open && (!is_fm || powers[i] >= least_for_fm);
    return (float)level_dbfs(power);
}

bool squelch_is_shut(const struct squelch *squelch)
{
    return !squelch->is_open && squelch->fade == 0;
}

void squelch_apply(struct squelch *squelch, const float *samples, struct sound *sound)
{
    float fade = squelch->fade;
    for (size_t piece = 0, i = 0; piece < SQUELCH_PIECES; piece++) {
        float step = squelch->passes[piece] ? fade_step : -fade_step;
        for (size_t end = sound->count * (piece + 1) / SQUELCH_PIECES; i < end; i++) {
            fade = CLAMP(fade + step, 0, 1);
            sound->samples[i] = (int16_t)lrintf(CLAMP(samples[i], -1, 1) * fade * INT16_MAX);
        }
    }
    squelch->fade = fade;
}

#include "features/audio/demod/demodulator.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "features/audio/demod/agc.h"
#include "features/audio/demod/resampler.h"
#include "features/audio/demod/squelch.h"

enum filter {
    FILTER_FULL, /* needed only for resampling */
    FILTER_VOICE,
    FILTER_BROADCAST, /* passes 15 kHz and stops the stereo pilot at 19 */
};

static const struct lowpass lowpasses[DEMODULATOR_FILTERS] = {
    [FILTER_FULL] = {20e3, 48, 128},
    [FILTER_VOICE] = {5.5e3, 48, 128},
    [FILTER_BROADCAST] = {16.7e3, 320, 16},
};

static const struct {
    enum filter filter;
    double deviation_hz; /* of FM */
    float scale;         /* of full scale, for that deviation or for an amplitude of 1 */
} modes[] = {
    [MODE_AM] = {FILTER_FULL, 0, 0.9F},          [MODE_NFM] = {FILTER_VOICE, 5e3, 0.7F},
    [MODE_WFM] = {FILTER_BROADCAST, 75e3, 0.7F}, [MODE_USB] = {FILTER_FULL, 0, 0.5F},
    [MODE_LSB] = {FILTER_FULL, 0, 0.5F},         [MODE_CW] = {FILTER_FULL, 0, 0.5F},
};

static const double cw_pitch_hz = 700;
/* FM's is low enough for two-level data; AM's soon follows a carrier that comes or fades. */
static const double fm_dc_corner_hz = 5, dc_corner_hz = 30;

struct demodulator {
    struct demodulator_shared *shared;
    enum mode mode;
    double rate_hz;
    struct squelch squelch;
    struct agc agc;
    freqdem discriminator; /* NULL unless FM */
    double dc, deemphasised;
    struct resampler resampler;
};

void demodulator_shared_clear(struct demodulator_shared *shared)
{
    for (size_t i = 0; i < DEMODULATOR_FILTERS; i++)
        g_clear_pointer(&shared->designs[i], g_free);
}

enum channel_width demodulator_width(enum mode mode)
{
    return mode == MODE_WFM ? CHANNEL_WIDE : CHANNEL_NARROW;
}

double demodulator_bfo_hz(enum mode mode)
{
    return mode == MODE_CW ? cw_pitch_hz : 0;
}

struct demodulator *demodulator_create(struct demodulator_shared *shared, enum mode mode,
                                       double channel_rate_hz)
{
    const struct lowpass *lowpass = &lowpasses[modes[mode].filter];
    float **design = &shared->designs[modes[mode].filter];
    if (!*design)
        *design = resampler_design(lowpass, channel_rate_hz);
    struct demodulator *demodulator = g_new(struct demodulator, 1);
    *demodulator =
        (struct demodulator){.shared = shared,
                             .mode = mode,
                             .rate_hz = channel_rate_hz,
                             .resampler = resampler_create(lowpass, *design, channel_rate_hz)};
    if (modes[mode].deviation_hz > 0)
        demodulator->discriminator =
            freqdem_create((float)(modes[mode].deviation_hz / channel_rate_hz));
    return demodulator;
}

void demodulator_destroy(struct demodulator *demodulator)
{
    if (!demodulator)
        return;
    if (demodulator->discriminator)
        freqdem_destroy(demodulator->discriminator);
    resampler_clear(&demodulator->resampler);
    g_free(demodulator);
}

/* AM takes the envelope, which unlike liquid-dsp's carrier loop does not mind mistuning. For the
 * other modes the passband has already chosen the sideband. */
static void detect(struct demodulator *demodulator, const struct tuning *tuning,
                   float complex *samples, size_t count, float *detected)
{
    if (demodulator->discriminator) {
        freqdem_demodulate_block(demodulator->discriminator, samples, (unsigned)count, detected);
        return;
    }
    agc_apply(&demodulator->agc, tuning, samples, count);
    for (size_t i = 0; i < count; i++) {
        float real = crealf(samples[i]), imaginary = cimagf(samples[i]);
        detected[i] =
            demodulator->mode == MODE_AM ? sqrtf(real * real + imaginary * imaginary) : real;
    }
}

static double mean_of(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

/* Takes out AM's carrier or FM's mistuning, and de-emphasises so that 1 kHz keeps its level. */
static void filter_audio(struct demodulator *demodulator, double deemphasis_s, float *values,
                         size_t count)
{
    /* Without this, silence would decay into denormal numbers, which are slow. */
    const double bias = 1e-20;
    double corner_hz = demodulator->discriminator ? fm_dc_corner_hz : dc_corner_hz;
    double dc_rate = 2 * G_PI * corner_hz / demodulator->rate_hz;
    double rate = deemphasis_s > 0 ? -expm1(-1 / (deemphasis_s * demodulator->rate_hz)) : 1;
    double scale = modes[demodulator->mode].scale * hypot(1, 2 * G_PI * 1e3 * deemphasis_s);
    double dc = demodulator->dc, smooth = demodulator->deemphasised;
    for (size_t i = 0; i < count; i++) {
        dc += dc_rate * (values[i] + bias - dc);
        smooth += rate * (values[i] - dc - smooth);
        values[i] = (float)(scale * smooth);
    }
    demodulator->dc = dc;
    demodulator->deemphasised = smooth;
}

void demodulator_run(struct demodulator *demodulator, const struct tuning *tuning,
                     float complex *samples, size_t count, bool is_muted, struct sound *sound)
{
    struct squelch *squelch = &demodulator->squelch;
    bool was_closed = squelch_is_closed(squelch);
    sound->level_dbfs = squelch_update(squelch, tuning, samples, count, is_muted);
    sound->is_open = squelch->is_open;
    sound->is_silent = squelch_is_closed(squelch);
    if (sound->is_silent) {
        sound->count = resampler_skip(&demodulator->resampler, count);
        memset(sound->samples, 0, sizeof sound->samples);
        return;
    }

    float *detected = demodulator->shared->detected, *resampled = demodulator->shared->resampled;
    detect(demodulator, tuning, samples, count, detected);
    if (was_closed)
        demodulator->dc = mean_of(detected + count / 2, count / 2);
    filter_audio(demodulator, demodulator->discriminator ? tuning->deemphasis_us * 1e-6 : 0,
                 detected, count);
    bool is_ready =
        modes[demodulator->mode].filter == FILTER_FULL && demodulator->rate_hz == SOUND_RATE_HZ;
    sound->count =
        is_ready ? count : resampler_run(&demodulator->resampler, detected, count, resampled);
    squelch_apply(squelch, is_ready ? detected : resampled, sound);
}

#include "features/audio/demod/demodulator_bank.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/level.h"
#include "features/audio/demod/demodulator.h"

enum {
    BLOCKS_IN_A_WINDOW = 2
};

struct tuner {
    struct demodulator_bank *demodulator_bank;
    struct tuning tuning;
    sound_callback *on_sound;
    void *context;
    struct demodulator *demodulator;
    struct cut cut;
    bool is_aimed, is_in_band;
};

struct demodulator_bank {
    double sample_rate_hz;
    struct channelizer *channelizer;
    struct baseband baseband;
    GPtrArray *cuts;  /* each has its tuner for context */
    double centre_hz; /* of the samples that the next block begins with; NAN before any */
    double newest_centre_hz;
    unsigned muted_blocks; /* still to come */
    double unheard_s;      /* of the input, for which no sound has been given yet */
    struct demodulator_commons commons;
    struct sound sound;
};

static void free_tuner(void *cut)
{
    struct tuner *tuner = ((struct cut *)cut)->context;
    cut_clear(&tuner->cut);
    demodulator_destroy(tuner->demodulator);
    g_free(tuner);
}

struct demodulator_bank *demodulator_bank_create(const struct opencl_context *opencl,
                                                 double sample_rate_hz, const enum mode *only,
                                                 struct error *err)
{
    unsigned widths = only ? 1U << demodulator_width(*only) : ~0U;
    struct channelizer *channelizer = channelizer_create(opencl, sample_rate_hz, widths, err);
    if (!channelizer)
        return NULL;
    struct demodulator_bank *demodulator_bank = g_new0(struct demodulator_bank, 1);
    demodulator_bank->sample_rate_hz = sample_rate_hz;
    demodulator_bank->channelizer = channelizer;
    demodulator_bank->cuts = g_ptr_array_new_with_free_func(free_tuner);
    demodulator_bank->centre_hz = NAN;
    return demodulator_bank;
}

void demodulator_bank_destroy(struct demodulator_bank *demodulator_bank)
{
    if (!demodulator_bank)
        return;
    g_ptr_array_unref(demodulator_bank->cuts);
    demodulator_commons_clear(&demodulator_bank->commons);
    channelizer_destroy(demodulator_bank->channelizer);
    g_free(demodulator_bank);
}

static void on_samples(void *context, float complex *samples, size_t count)
{
    struct tuner *tuner = context;
    struct demodulator_bank *demodulator_bank = tuner->demodulator_bank;
    struct sound *sound = &demodulator_bank->sound;
    bool is_muted = demodulator_bank->muted_blocks > 0 || !tuner->is_in_band;
    demodulator_run(tuner->demodulator, &tuner->tuning, samples, count, is_muted, sound);
    if (is_muted)
        sound->level_dbfs = (float)level_dbfs(0);
    sound->count = MIN(sound->count, (size_t)llround(demodulator_bank->unheard_s * SOUND_RATE_HZ));
    tuner->on_sound(tuner->context, sound);
}

struct tuner *demodulator_bank_add(struct demodulator_bank *demodulator_bank,
                                   const struct tuning *tuning, sound_callback *on_sound,
                                   void *context)
{
    struct tuner *tuner = g_new(struct tuner, 1);
    *tuner = (struct tuner){.demodulator_bank = demodulator_bank,
                            .on_sound = on_sound,
                            .context = context,
                            .cut = {.on_samples = on_samples, .context = tuner}};
    tuner_retune(tuner, tuning);
    g_ptr_array_add(demodulator_bank->cuts, &tuner->cut);
    return tuner;
}

void demodulator_bank_remove(struct tuner *tuner)
{
    g_ptr_array_remove_fast(tuner->demodulator_bank->cuts, &tuner->cut);
}

void tuner_retune(struct tuner *tuner, const struct tuning *tuning)
{
    struct demodulator_bank *demodulator_bank = tuner->demodulator_bank;
    if (!tuner->demodulator || tuning->mode != tuner->tuning.mode) {
        double rate_hz =
            channelizer_rate_hz(demodulator_bank->channelizer, demodulator_width(tuning->mode));
        demodulator_destroy(tuner->demodulator);
        tuner->demodulator = demodulator_create(&demodulator_bank->commons, tuning->mode, rate_hz);
        /* What it was aimed at no longer suits, even for fading out. */
        tuner->cut.width = demodulator_width(tuning->mode);
        tuner->cut.bins = 0;
    }
    tuner->tuning = *tuning;
    tuner->is_aimed = false;
}

static void aim(struct tuner *tuner)
{
    const struct demodulator_bank *demodulator_bank = tuner->demodulator_bank;
    const struct tuning *tuning = &tuner->tuning;
    struct error ignored;
    tuner->is_aimed = true;
    tuner->is_in_band = tuning_check_band(tuning, demodulator_bank->centre_hz,
                                          demodulator_bank->sample_rate_hz, &ignored);
    double beat_hz = demodulator_beat_hz(tuning->mode);
    if (tuner->is_in_band)
        channelizer_aim(demodulator_bank->channelizer, &tuner->cut, demodulator_width(tuning->mode),
                        tuning->frequency_hz - demodulator_bank->centre_hz - beat_hz,
                        tuning->low_hz + beat_hz, tuning->high_hz + beat_hz);
}

static struct tuner *tuner_at(const struct demodulator_bank *demodulator_bank, size_t index)
{
    return ((struct cut *)demodulator_bank->cuts->pdata[index])->context;
}

static bool run_block(struct demodulator_bank *demodulator_bank, struct error *err)
{
    for (size_t i = 0; i < demodulator_bank->cuts->len; i++)
        if (!tuner_at(demodulator_bank, i)->is_aimed)
            aim(tuner_at(demodulator_bank, i));
    bool ok = channelizer_run(demodulator_bank->channelizer,
                              (struct cut *const *)demodulator_bank->cuts->pdata,
                              demodulator_bank->cuts->len, err);
    demodulator_bank->unheard_s -= channelizer_block_s(demodulator_bank->channelizer);
    demodulator_bank->muted_blocks -= demodulator_bank->muted_blocks > 0;
    return ok;
}

static void follow_centre(struct demodulator_bank *demodulator_bank, double centre_hz)
{
    if (centre_hz == demodulator_bank->centre_hz)
        return;
    demodulator_bank->centre_hz = centre_hz;
    for (size_t i = 0; i < demodulator_bank->cuts->len; i++)
        tuner_at(demodulator_bank, i)->is_aimed = false;
}

bool demodulator_bank_push(struct demodulator_bank *demodulator_bank,
                           const struct baseband_labels *labels, const void *raw, size_t count,
                           struct error *err)
{
    if (isnan(demodulator_bank->centre_hz))
        follow_centre(demodulator_bank, labels->frequency_hz);
    else if (labels->frequency_hz != demodulator_bank->newest_centre_hz)
        demodulator_bank_mark_gap(demodulator_bank);
    demodulator_bank->newest_centre_hz = labels->frequency_hz;
    for (const char *next = raw; count > 0;) {
        size_t room = 0;
        float complex *samples = channelizer_reserve(demodulator_bank->channelizer, &room);
        size_t taken = MIN(room, count);
        baseband_convert(&demodulator_bank->baseband, labels, demodulator_bank->sample_rate_hz,
                         next, taken, samples);
        next += taken * iq_sample_bytes(labels->format);
        count -= taken;
        demodulator_bank->unheard_s += (double)taken / demodulator_bank->sample_rate_hz;
        if (!channelizer_commit(demodulator_bank->channelizer, taken))
            continue;
        if (!run_block(demodulator_bank, err))
            return false;
        /* Only now: that block faded out on samples from before a retune. */
        follow_centre(demodulator_bank, labels->frequency_hz);
    }
    return true;
}

void demodulator_bank_mark_gap(struct demodulator_bank *demodulator_bank)
{
    demodulator_bank->muted_blocks = BLOCKS_IN_A_WINDOW;
}

bool demodulator_bank_flush(struct demodulator_bank *demodulator_bank, struct error *err)
{
    while (demodulator_bank->unheard_s * SOUND_RATE_HZ >= 0.5) {
        size_t room = 0;
        float complex *samples = channelizer_reserve(demodulator_bank->channelizer, &room);
        memset(samples, 0, room * sizeof *samples);
        channelizer_commit(demodulator_bank->channelizer, room);
        if (!run_block(demodulator_bank, err))
            return false;
    }
    return true;
}

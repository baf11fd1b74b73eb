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
    struct tuners *tuners;
    struct tuning tuning;
    sound_callback *on_sound;
    void *context;
    struct demodulator *demodulator;
    struct cut cut;
    bool is_aimed, is_in_band;
};

struct tuners {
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

struct tuners *tuners_create(const struct compute *compute, double sample_rate_hz,
                             const enum mode *only, struct error *err)
{
    unsigned widths = only ? 1U << demodulator_width(*only) : ~0U;
    struct channelizer *channelizer = channelizer_create(compute, sample_rate_hz, widths, err);
    if (!channelizer)
        return NULL;
    struct tuners *tuners = g_new0(struct tuners, 1);
    tuners->sample_rate_hz = sample_rate_hz;
    tuners->channelizer = channelizer;
    tuners->cuts = g_ptr_array_new_with_free_func(free_tuner);
    tuners->centre_hz = NAN;
    return tuners;
}

void tuners_destroy(struct tuners *tuners)
{
    if (!tuners)
        return;
    g_ptr_array_unref(tuners->cuts);
    demodulator_commons_clear(&tuners->commons);
    channelizer_destroy(tuners->channelizer);
    g_free(tuners);
}

static void on_samples(void *context, float complex *samples, size_t count)
{
    struct tuner *tuner = context;
    struct tuners *tuners = tuner->tuners;
    struct sound *sound = &tuners->sound;
    bool is_muted = tuners->muted_blocks > 0 || !tuner->is_in_band;
    demodulator_run(tuner->demodulator, &tuner->tuning, samples, count, is_muted, sound);
    if (is_muted)
        sound->level_dbfs = (float)level_dbfs(0);
    sound->count = MIN(sound->count, (size_t)llround(tuners->unheard_s * SOUND_RATE_HZ));
    tuner->on_sound(tuner->context, sound);
}

struct tuner *tuners_add(struct tuners *tuners, const struct tuning *tuning,
                         sound_callback *on_sound, void *context)
{
    struct tuner *tuner = g_new(struct tuner, 1);
    *tuner = (struct tuner){.tuners = tuners,
                            .on_sound = on_sound,
                            .context = context,
                            .cut = {.on_samples = on_samples, .context = tuner}};
    tuner_retune(tuner, tuning);
    g_ptr_array_add(tuners->cuts, &tuner->cut);
    return tuner;
}

void tuners_remove(struct tuner *tuner)
{
    g_ptr_array_remove_fast(tuner->tuners->cuts, &tuner->cut);
}

void tuner_retune(struct tuner *tuner, const struct tuning *tuning)
{
    struct tuners *tuners = tuner->tuners;
    if (!tuner->demodulator || tuning->mode != tuner->tuning.mode) {
        double rate_hz = channelizer_rate_hz(tuners->channelizer, demodulator_width(tuning->mode));
        demodulator_destroy(tuner->demodulator);
        tuner->demodulator = demodulator_create(&tuners->commons, tuning->mode, rate_hz);
        /* What it was aimed at no longer suits, even for fading out. */
        tuner->cut.width = demodulator_width(tuning->mode);
        tuner->cut.bins = 0;
    }
    tuner->tuning = *tuning;
    tuner->is_aimed = false;
}

static void aim(struct tuner *tuner)
{
    const struct tuners *tuners = tuner->tuners;
    const struct tuning *tuning = &tuner->tuning;
    struct error ignored;
    tuner->is_aimed = true;
    tuner->is_in_band =
        tuning_check_band(tuning, tuners->centre_hz, tuners->sample_rate_hz, &ignored);
    double beat_hz = demodulator_beat_hz(tuning->mode);
    if (tuner->is_in_band)
        channelizer_aim(tuners->channelizer, &tuner->cut, demodulator_width(tuning->mode),
                        tuning->frequency_hz - tuners->centre_hz - beat_hz,
                        tuning->low_hz + beat_hz, tuning->high_hz + beat_hz);
}

static struct tuner *tuner_at(const struct tuners *tuners, size_t index)
{
    return ((struct cut *)tuners->cuts->pdata[index])->context;
}

static bool run_block(struct tuners *tuners, struct error *err)
{
    for (size_t i = 0; i < tuners->cuts->len; i++)
        if (!tuner_at(tuners, i)->is_aimed)
            aim(tuner_at(tuners, i));
    bool ok = channelizer_run(tuners->channelizer, (struct cut *const *)tuners->cuts->pdata,
                              tuners->cuts->len, err);
    tuners->unheard_s -= channelizer_block_s(tuners->channelizer);
    tuners->muted_blocks -= tuners->muted_blocks > 0;
    return ok;
}

static void follow_centre(struct tuners *tuners, double centre_hz)
{
    if (centre_hz == tuners->centre_hz)
        return;
    tuners->centre_hz = centre_hz;
    for (size_t i = 0; i < tuners->cuts->len; i++)
        tuner_at(tuners, i)->is_aimed = false;
}

bool tuners_push(struct tuners *tuners, const struct baseband_labels *labels, const void *raw,
                 size_t count, struct error *err)
{
    if (isnan(tuners->centre_hz))
        follow_centre(tuners, labels->frequency_hz);
    else if (labels->frequency_hz != tuners->newest_centre_hz)
        tuners_mark_gap(tuners);
    tuners->newest_centre_hz = labels->frequency_hz;
    for (const char *next = raw; count > 0;) {
        size_t room = 0;
        float complex *samples = channelizer_reserve(tuners->channelizer, &room);
        size_t taken = MIN(room, count);
        baseband_convert(&tuners->baseband, labels, tuners->sample_rate_hz, next, taken, samples);
        next += taken * iq_sample_bytes(labels->format);
        count -= taken;
        tuners->unheard_s += (double)taken / tuners->sample_rate_hz;
        if (!channelizer_commit(tuners->channelizer, taken))
            continue;
        if (!run_block(tuners, err))
            return false;
        /* Only now: that block faded out on samples from before a retune. */
        follow_centre(tuners, labels->frequency_hz);
    }
    return true;
}

void tuners_mark_gap(struct tuners *tuners)
{
    tuners->muted_blocks = BLOCKS_IN_A_WINDOW;
}

bool tuners_flush(struct tuners *tuners, struct error *err)
{
    while (tuners->unheard_s * SOUND_RATE_HZ >= 0.5) {
        size_t room = 0;
        float complex *samples = channelizer_reserve(tuners->channelizer, &room);
        memset(samples, 0, room * sizeof *samples);
        channelizer_commit(tuners->channelizer, room);
        if (!run_block(tuners, err))
            return false;
    }
    return true;
}

#include "features/audio/demod/demodulator_bank.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/iq_convert.h"
#include "base/level.h"
#include "dsp/dc.h"
#include "features/audio/demod/dc_canceller.h"
#include "features/audio/demod/demodulator.h"

enum {
    BLOCKS_PER_WINDOW = 2
};

static const double dc_memory_s = 1;
/* Its square must be finite even after 120 dB of gain. */
static const float max_sample_value = 1e12F;

struct bank_slot {
    struct demodulator_bank *bank;
    struct tuning tuning;
    sound_callback *on_sound;
    void *context;
    struct demodulator *demodulator;
    struct channel channel;
    struct dc_canceller dc_canceller;
    bool is_tuned, is_in_band;
};

struct demodulator_bank {
    double sample_rate_hz;
    struct channelizer *channelizer;
    struct dc_estimator dc;
    double complex offset; /* to take out of the channels */
    GPtrArray *channels;   /* each has its slot for context */
    double centre_hz;      /* of the samples that the next block begins with; NAN before any */
    double newest_centre_hz;
    unsigned muted_blocks; /* still to come */
    double pending_s;      /* of the input, for which no audio has been delivered yet */
    struct demodulator_shared shared;
    struct sound sound;
};

static void free_slot(void *channel)
{
    struct bank_slot *slot = ((struct channel *)channel)->context;
    channel_clear(&slot->channel);
    demodulator_destroy(slot->demodulator);
    g_free(slot);
}

struct demodulator_bank *demodulator_bank_create(const struct opencl_context *opencl,
                                                 double sample_rate_hz, const enum mode *only,
                                                 struct error *err)
{
    unsigned widths = only ? 1U << demodulator_width(*only) : ~0U;
    struct channelizer *channelizer = channelizer_create(opencl, sample_rate_hz, widths, err);
    if (!channelizer)
        return NULL;
    struct demodulator_bank *bank = g_new0(struct demodulator_bank, 1);
    bank->sample_rate_hz = sample_rate_hz;
    bank->channelizer = channelizer;
    bank->channels = g_ptr_array_new_with_free_func(free_slot);
    bank->centre_hz = NAN;
    return bank;
}

void demodulator_bank_destroy(struct demodulator_bank *bank)
{
    if (!bank)
        return;
    g_ptr_array_unref(bank->channels);
    demodulator_shared_clear(&bank->shared);
    channelizer_destroy(bank->channelizer);
    g_free(bank);
}

static void on_samples(void *context, float complex *samples, size_t count)
{
    struct bank_slot *slot = context;
    struct demodulator_bank *bank = slot->bank;
    struct sound *sound = &bank->sound;
    bool is_muted = bank->muted_blocks > 0 || !slot->is_in_band;
    dc_cancel(&slot->dc_canceller, bank->channelizer, &slot->channel, slot->tuning.mode,
              bank->offset, samples, count);
    demodulator_run(slot->demodulator, &slot->tuning, samples, count, is_muted, sound);
    if (is_muted)
        sound->level_dbfs = (float)level_dbfs(0);
    sound->count = MIN(sound->count, (size_t)llround(bank->pending_s * SOUND_RATE_HZ));
    slot->on_sound(slot->context, sound);
}

struct bank_slot *demodulator_bank_add(struct demodulator_bank *bank, const struct tuning *tuning,
                                       sound_callback *on_sound, void *context)
{
    struct bank_slot *slot = g_new(struct bank_slot, 1);
    *slot = (struct bank_slot){.bank = bank,
                               .on_sound = on_sound,
                               .context = context,
                               .channel = {.on_samples = on_samples, .context = slot}};
    demodulator_bank_retune(slot, tuning);
    g_ptr_array_add(bank->channels, &slot->channel);
    return slot;
}

void demodulator_bank_remove(struct bank_slot *slot)
{
    g_ptr_array_remove_fast(slot->bank->channels, &slot->channel);
}

void demodulator_bank_retune(struct bank_slot *slot, const struct tuning *tuning)
{
    struct demodulator_bank *bank = slot->bank;
    if (!slot->demodulator || tuning->mode != slot->tuning.mode) {
        double rate_hz = channelizer_rate_hz(bank->channelizer, demodulator_width(tuning->mode));
        demodulator_destroy(slot->demodulator);
        slot->demodulator = demodulator_create(&bank->shared, tuning->mode, rate_hz);
        /* Its old passband does not suit the new mode, even for fading out. */
        slot->channel.width = demodulator_width(tuning->mode);
        slot->channel.bins = 0;
    }
    slot->tuning = *tuning;
    slot->is_tuned = false;
}

static void tune(struct bank_slot *slot)
{
    const struct demodulator_bank *bank = slot->bank;
    const struct tuning *tuning = &slot->tuning;
    struct error ignored;
    slot->is_tuned = true;
    slot->dc_canceller = (struct dc_canceller){0};
    slot->is_in_band = tuning_check_band(tuning, bank->centre_hz, bank->sample_rate_hz, &ignored);
    double bfo_hz = demodulator_bfo_hz(tuning->mode);
    if (slot->is_in_band)
        channelizer_tune(bank->channelizer, &slot->channel, demodulator_width(tuning->mode),
                         tuning->frequency_hz - bank->centre_hz - bfo_hz, tuning->low_hz + bfo_hz,
                         tuning->high_hz + bfo_hz);
}

static struct bank_slot *slot_at(const struct demodulator_bank *bank, size_t index)
{
    return ((struct channel *)bank->channels->pdata[index])->context;
}

static bool run_block(struct demodulator_bank *bank, struct error *err)
{
    for (size_t i = 0; i < bank->channels->len; i++)
        if (!slot_at(bank, i)->is_tuned)
            tune(slot_at(bank, i));
    bool ok = channelizer_run(bank->channelizer, (struct channel *const *)bank->channels->pdata,
                              bank->channels->len, err);
    bank->pending_s -= channelizer_block_s(bank->channelizer);
    bank->muted_blocks -= bank->muted_blocks > 0;
    return ok;
}

static void follow_centre(struct demodulator_bank *bank, double centre_hz)
{
    if (centre_hz == bank->centre_hz)
        return;
    bank->centre_hz = centre_hz;
    for (size_t i = 0; i < bank->channels->len; i++)
        slot_at(bank, i)->is_tuned = false;
}

static void convert(struct demodulator_bank *bank, const struct baseband_labels *labels,
                    const void *raw, size_t count, float complex *samples)
{
    float *values = (float *)samples;
    iq_to_float(labels->format, raw, count, max_sample_value, values);
    float dc[2] = {0};
    if (labels->remove_dc) {
        if (bank->dc.format != labels->format)
            bank->dc = dc_start(labels->format, dc_memory_s * bank->sample_rate_hz);
        dc_add(&bank->dc, raw, count);
        dc_estimate(&bank->dc, dc);
    }
    bank->offset = dc[labels->swap_iq] + I * dc[!labels->swap_iq];
    if (labels->swap_iq)
        iq_swap(IQ_CF32, values, count);
}

bool demodulator_bank_push(struct demodulator_bank *bank, const struct baseband_labels *labels,
                           const void *raw, size_t count, struct error *err)
{
    if (isnan(bank->centre_hz))
        follow_centre(bank, labels->frequency_hz);
    else if (labels->frequency_hz != bank->newest_centre_hz)
        demodulator_bank_mark_gap(bank);
    bank->newest_centre_hz = labels->frequency_hz;
    for (const char *next = raw; count > 0;) {
        size_t room = 0;
        float complex *samples = channelizer_reserve(bank->channelizer, &room);
        size_t taken = MIN(room, count);
        convert(bank, labels, next, taken, samples);
        next += taken * iq_sample_bytes(labels->format);
        count -= taken;
        bank->pending_s += (double)taken / bank->sample_rate_hz;
        if (!channelizer_commit(bank->channelizer, taken))
            continue;
        if (!run_block(bank, err))
            return false;
        /* Only now: that block faded out on samples from before a retune. */
        follow_centre(bank, labels->frequency_hz);
    }
    return true;
}

void demodulator_bank_mark_gap(struct demodulator_bank *bank)
{
    bank->muted_blocks = BLOCKS_PER_WINDOW;
}

bool demodulator_bank_flush(struct demodulator_bank *bank, struct error *err)
{
    while (bank->pending_s * SOUND_RATE_HZ >= 0.5) {
        size_t room = 0;
        float complex *samples = channelizer_reserve(bank->channelizer, &room);
        memset(samples, 0, room * sizeof *samples);
        channelizer_commit(bank->channelizer, room);
        if (!run_block(bank, err))
            return false;
    }
    return true;
}

double demodulator_bank_channels_cpu_s(const struct demodulator_bank *bank)
{
    return channelizer_channels_cpu_s(bank->channelizer);
}

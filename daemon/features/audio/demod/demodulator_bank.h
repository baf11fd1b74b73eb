/* Raw IQ of one sample rate in; sound out, for any number of demodulators that each go their own
 * way. One thread for each instance. */
#pragma once

#include "base/iq.h"
#include "dsp/opencl_context.h"
#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

/* What raw samples mean. */
struct baseband_labels {
    enum iq_format format;
    double frequency_hz;
    bool swap_iq, remove_dc;
};

struct demodulator_bank;
struct bank_slot;

/* The sound is borrowed. The callback must not add, retune or remove a demodulator. */
typedef void sound_callback(void *context, const struct sound *sound);

/* `only` is the one mode that will be asked for, or NULL for any. Blocks while it builds kernels.
 * Borrows `opencl`. The caller owns the result. */
struct demodulator_bank *demodulator_bank_create(const struct opencl_context *opencl,
                                                 double sample_rate_hz, const enum mode *only,
                                                 struct error *err);
/* Removes every demodulator. Accepts NULL. */
void demodulator_bank_destroy(struct demodulator_bank *bank);

/* A demodulator that is outside the band gives silence. */
struct bank_slot *demodulator_bank_add(struct demodulator_bank *bank, const struct tuning *tuning,
                                       sound_callback *on_sound, void *context);
void demodulator_bank_remove(struct bank_slot *slot);
void demodulator_bank_retune(struct bank_slot *slot, const struct tuning *tuning);

/* Calls each demodulator's callback for every block that these samples complete. A new centre
 * frequency is a gap. After a failure the demodulators can only be destroyed. */
bool demodulator_bank_push(struct demodulator_bank *bank, const struct baseband_labels *labels,
                           const void *raw, size_t count, struct error *err);
/* The next samples do not continue the last. The blocks that would hold the joint are silent. */
void demodulator_bank_mark_gap(struct demodulator_bank *bank);
/* At the end of the input: gives the rest of the sound. */
bool demodulator_bank_flush(struct demodulator_bank *bank, struct error *err);

/* As channelizer_channels_cpu_s. */
double demodulator_bank_channels_cpu_s(const struct demodulator_bank *bank);

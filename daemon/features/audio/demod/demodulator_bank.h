/* Raw IQ of one sample rate in; sound out, for any number of tuners that each go their own way.
 * One thread for each instance. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/audio/demod/baseband.h"
#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

struct tuners;
struct tuner;

/* The sound is borrowed. The callback must not add, retune or remove a tuner. */
typedef void sound_callback(void *context, const struct sound *sound);

/* `only` is the one mode that will be asked for, or NULL for any. Blocks while it builds kernels.
 * Borrows `compute`. The caller owns the result. */
struct tuners *tuners_create(const struct compute *compute, double sample_rate_hz,
                             const enum mode *only, struct error *err);
/* Removes every tuner. Accepts NULL. */
void tuners_destroy(struct tuners *tuners);

/* A tuner that is outside the band gives silence. */
struct tuner *tuners_add(struct tuners *tuners, const struct tuning *tuning,
                         sound_callback *on_sound, void *context);
void tuners_remove(struct tuner *tuner);
void tuner_retune(struct tuner *tuner, const struct tuning *tuning);

/* Calls each tuner's callback for every block that these samples complete. A new centre frequency
 * is a gap. After a failure the tuners can only be destroyed. */
bool tuners_push(struct tuners *tuners, const struct baseband_labels *labels, const void *raw,
                 size_t count, struct error *err);
/* The next samples do not continue the last. The blocks that would hold the joint are silent. */
void tuners_mark_gap(struct tuners *tuners);
/* At the end of the input: gives the rest of the sound. */
bool tuners_flush(struct tuners *tuners, struct error *err);

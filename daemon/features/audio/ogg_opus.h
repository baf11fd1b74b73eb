/* Encodes sound as an Ogg Opus stream. One thread at a time for each instance. */
#pragma once

#include <glib.h>
#include <opusenc.h>

#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

/* The caller frees these with ope_encoder_destroy. The second is for a file of speech, and takes 3
 * to 4 kB a second. */
OggOpusEnc *ogg_opus_create(const struct tuning *tuning, struct error *err);
OggOpusEnc *ogg_opus_create_compact(const struct tuning *tuning, struct error *err);

/* Each returns whole pages, or no bytes at all. The caller owns the result. A stream is the head,
 * then any of the pieces that follow it: one that is left out is a gap that players get over. */
GBytes *ogg_opus_head(OggOpusEnc *opus);
GBytes *ogg_opus_encode(OggOpusEnc *opus, const struct sound *sound);
/* Gathers half a second into each page, which saves space in a file. */
GBytes *ogg_opus_append(OggOpusEnc *opus, const int16_t *samples, size_t count);
GBytes *ogg_opus_finish(OggOpusEnc *opus);

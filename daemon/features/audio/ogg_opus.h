/* Encodes sound as a live Ogg Opus stream. One thread at a time for each instance. */
#pragma once

#include <glib.h>
#include <opusenc.h>

#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

/* The caller frees the result with ope_encoder_destroy. */
OggOpusEnc *ogg_opus_create(const struct tuning *tuning, struct error *err);

/* Each returns whole pages, or no bytes at all. The caller owns the result. A stream is the head,
 * then any of the pieces that follow it: one that is left out is a gap that players get over. */
GBytes *ogg_opus_head(OggOpusEnc *opus);
GBytes *ogg_opus_encode(OggOpusEnc *opus, const struct sound *sound);
GBytes *ogg_opus_finish(OggOpusEnc *opus);

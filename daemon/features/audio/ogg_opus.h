/* Encodes sound as a live Ogg Opus stream. One thread at a time for each instance. */
#pragma once

#include <glib.h>

#include "features/audio/demod/sound.h"
#include "features/audio/demod/tuning.h"

struct ogg_opus;

/* The caller owns the result. */
struct ogg_opus *ogg_opus_create(const struct tuning *tuning, struct error *err);
/* Accepts NULL. */
void ogg_opus_destroy(struct ogg_opus *opus);

/* Each returns whole pages, or no bytes at all. The caller owns the result. A stream is the head,
 * then any of the pieces that follow it: one that is left out is a gap that players get over. */
GBytes *ogg_opus_head(struct ogg_opus *opus);
GBytes *ogg_opus_encode(struct ogg_opus *opus, const struct sound *sound);
GBytes *ogg_opus_finish(struct ogg_opus *opus);

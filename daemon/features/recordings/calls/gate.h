/* The squelch of a recording. It works on the channel, a block behind, and puts a silent carrier
 * where the station is off, so that the demodulator gives neither noise nor a thump. It also sets
 * the level, since an AGC would raise the noise before the first word. One thread for each
 * instance. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "features/audio/demod/tuning.h"

enum {
    GATE_CHUNKS = 8 /* in a block */
};

struct gated_block {
    float complex *samples; /* the gate's, which the caller may change */
    /* The first chunk in which the station is heard, and the one after the last. Equal for none. */
    size_t first_chunk, end_chunk;
    double turns, turn_samples; /* how far the carrier has turned, over that many samples */
};

struct gate;

/* `noise` and `level` are powers in the channel. The caller owns the result. */
struct gate *gate_create(enum mode mode, size_t block_samples, double noise, double level);
/* Accepts NULL. */
void gate_destroy(struct gate *gate);

/* Takes a block, with whether the station was on in some of it, and gives the one before. */
struct gated_block gate_push(struct gate *gate, const float complex *samples, bool is_on);

/* Keeps a tuner for each tap, across changes of sample rate. The studio's thread. */
#pragma once

#include "features/audio/audio_queue.h"
#include "features/audio/demod/demodulator_bank.h"

/* Starts zeroed but for `compute`. */
struct desk {
    const struct compute *compute;
    struct tuners *tuners; /* NULL until there are samples */
    double sample_rate_hz;
    GQueue lines;
    uint64_t blocks_made, blocks_dropped;
};

/* Takes the reference. */
void desk_add(struct desk *desk, struct tap *tap);
/* Follows the taps that were retuned, and lets go of those that were closed. */
void desk_update(struct desk *desk);
/* Finishes and lets go of every tap. */
void desk_finish(struct desk *desk, const struct error *why);

/* Builds kernels, which blocks. */
bool desk_set_up(struct desk *desk, double sample_rate_hz, struct error *err);
/* Frees the tuners. The taps stay. */
void desk_tear_down(struct desk *desk);

/* Gives every tap a block of silence. */
void desk_send_silence(struct desk *desk);

/* Keeps a tuner for each tap, across changes of sample rate. The studio's thread. */
#pragma once

#include "features/audio/audio_queue.h"
#include "features/audio/demod/demodulator_bank.h"

/* Starts zeroed but for `compute`. */
struct channel_list {
    const struct opencl_context *opencl;
    struct demodulator_bank *demodulator_bank; /* NULL until there are samples */
    double sample_rate_hz;
    GQueue lines;
    uint64_t blocks_made, blocks_dropped;
};

/* Takes the reference. */
void channel_list_add(struct channel_list *channel_list, struct audio_queue *audio_queue);
/* Follows the taps that were retuned, and lets go of those that were closed. */
void channel_list_update(struct channel_list *channel_list);
/* Finishes and lets go of every tap. */
void channel_list_finish(struct channel_list *channel_list, const struct error *why);

/* Builds kernels, which blocks. */
bool channel_list_set_up(struct channel_list *channel_list, double sample_rate_hz,
                         struct error *err);
/* Frees the tuners. The taps stay. */
void channel_list_tear_down(struct channel_list *channel_list);

/* Gives every tap a block of silence. */
void channel_list_send_silence(struct channel_list *channel_list);

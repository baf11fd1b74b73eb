/* Keeps a demodulator for each audio queue, across changes of sample rate. The audio worker's
 * thread. */
#pragma once

#include "features/audio/audio_queue.h"
#include "features/audio/demod/demodulator_bank.h"

/* Starts zeroed but for `opencl`. */
struct channel_list {
    const struct opencl_context *opencl;
    struct demodulator_bank *bank; /* NULL until there are samples */
    double sample_rate_hz;
    GQueue channels;
    uint64_t blocks_made, blocks_dropped;
};

/* Takes the reference. */
void channel_list_add(struct channel_list *list, struct audio_queue *queue);
/* Follows the queues that were retuned, and releases those that were closed. */
void channel_list_update(struct channel_list *list);
/* Finishes and releases every queue. */
void channel_list_finish(struct channel_list *list, const struct error *why);

/* Builds kernels, which blocks. */
bool channel_list_set_up(struct channel_list *list, double sample_rate_hz, struct error *err);
/* Frees the demodulators. The queues stay. */
void channel_list_tear_down(struct channel_list *list);

/* Gives every queue a block of silence. */
void channel_list_send_silence(struct channel_list *list);

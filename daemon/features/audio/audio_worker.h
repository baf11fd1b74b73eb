/* The ring reader that makes the sound of one receiver. It reads only while somebody listens. The
 * loop's thread makes all the calls, and only audio_worker_destroy blocks. */
#pragma once

#include <uv.h>

#include "dsp/opencl_context.h"
#include "features/audio/audio_queue.h"
#include "features/audio/load_meter.h"
#include "receiver/ring_reader.h"

struct audio_worker_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    bool is_paced;      /* by a clock, so that time without samples is filled with silence */
    uv_async_t *wakeup; /* sent when a queue has something new */
};

struct audio_worker_status {
    uint64_t samples_dropped; /* of IQ, because the worker fell behind */
    uint64_t blocks_dropped;  /* of sound, because the loop did */
    double stuck_s;
    struct audio_load load; /* unknown for a source without a clock */
};

struct audio_worker;

/* Borrows what the config points at. The caller owns the result. */
struct audio_worker *audio_worker_create(const struct audio_worker_config *config);
/* No wake-up comes after this. */
void audio_worker_stop(struct audio_worker *worker);
/* After audio_worker_stop. Waits for the thread, which may be building kernels. */
void audio_worker_destroy(struct audio_worker *worker);

/* Fills the queue, until it is closed, from the next sample to arrive. */
bool audio_worker_serve(struct audio_worker *worker, struct audio_queue *queue, struct error *err);
/* The total audio_weight of the open queues, against which the load is measured. */
void audio_worker_set_weight(struct audio_worker *worker, double weight);
/* Every queue has been closed. */
void audio_worker_pause(struct audio_worker *worker);
struct audio_worker_status audio_worker_get_status(struct audio_worker *worker);

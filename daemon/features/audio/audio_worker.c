#include "features/audio/audio_worker.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "features/audio/channel_list.h"

enum {
    MAX_DEVICE_FAILURES = 3 /* in a row, before the listeners are given up */
};

static const double block_s = (double)SOUND_USUAL_SAMPLES / SOUND_RATE_HZ;
/* Both are longer than the half second for which rtl_tcp gathers samples at a low rate. Live sound
 * that is later than that would stay late in a player for good. */
static const double silence_after_s = 1.5, max_backlog_s = 1.5;
/* The kernels are kept this long for the next listener. */
static const double linger_s = 30;

struct audio_worker {
    struct audio_worker_config config;
    struct ring_reader *reader;

    /* The reader's own. */
    struct channel_list list;
    double silence_due_s;
    uint64_t blocks_announced;

    pthread_mutex_t mutex;
    GQueue added; /* queues that the reader has not seen yet */
    bool is_stopped;
    uint64_t blocks_dropped;
};

static void announce(struct audio_worker *worker)
{
    worker->blocks_announced = worker->list.blocks_made;
    pthread_mutex_lock(&worker->mutex);
    worker->blocks_dropped = worker->list.blocks_dropped;
    if (!worker->is_stopped)
        worker->config.wake(worker->config.context);
    pthread_mutex_unlock(&worker->mutex);
}

static void announce_new_blocks(struct audio_worker *worker)
{
    if (worker->list.blocks_made != worker->blocks_announced)
        announce(worker);
}

/* Takes in new listeners and their changes. Returns whether there are any listeners. */
static bool update_channels(struct audio_worker *worker)
{
    channel_list_update(&worker->list);
    if (worker->list.channels.length == 0)
        worker->silence_due_s = clock_monotonic_s() + silence_after_s;
    pthread_mutex_lock(&worker->mutex);
    GQueue added = worker->added;
    g_queue_init(&worker->added);
    pthread_mutex_unlock(&worker->mutex);
    while (added.length > 0)
        channel_list_add(&worker->list, g_queue_pop_head(&added));
    return worker->list.channels.length > 0;
}

static void finish_channels(struct audio_worker *worker, const struct error *why)
{
    update_channels(worker);
    channel_list_finish(&worker->list, why);
    announce(worker);
}

static bool wants(void *context, const struct ring_span *span)
{
    return update_channels(context) && !span->params.is_sweeping;
}

static bool on_samples(void *context, const struct ring_span *span, const void *samples,
                       struct error *err)
{
    struct audio_worker *worker = context;
    const struct spectrum_params *params = &span->params;
    bool is_ready =
        worker->list.bank && worker->list.sample_rate_hz == params->tuning.sample_rate_hz;
    if (!is_ready && !channel_list_set_up(&worker->list, params->tuning.sample_rate_hz, err))
        return false;
    worker->silence_due_s = clock_monotonic_s() + silence_after_s;
    if (!is_ready && span->is_paced) {
        ring_reader_seek_present(worker->reader); /* building the kernels took a while */
        return true;
    }
    struct baseband_labels labels = {params->tuning.format, params->tuning.frequency_hz,
                                     params->analysis.swap_iq, params->analysis.remove_dc};
    if (!demodulator_bank_push(worker->list.bank, &labels, samples, span->count, err))
        return false;
    if (worker->list.blocks_made != worker->blocks_announced)
        ring_reader_succeed(worker->reader);
    announce_new_blocks(worker);
    return true;
}

static bool on_break(void *context, enum ring_break reason, struct error *err G_GNUC_UNUSED)
{
    struct audio_worker *worker = context;
    struct error why = {0};
    if (worker->list.bank && reason == BREAK_END)
        demodulator_bank_flush(worker->list.bank, &why);
    else if (worker->list.bank)
        demodulator_bank_mark_gap(worker->list.bank);
    if (reason == BREAK_END)
        finish_channels(worker, &why);
    return true;
}

/* Silence keeps players from giving up while the radio is away or sweeps. */
static bool on_idle(void *context, double read_s G_GNUC_UNUSED, double *deadline_s,
                    struct error *err G_GNUC_UNUSED)
{
    struct audio_worker *worker = context;
    if (!update_channels(worker) || !worker->config.is_paced)
        return true;
    double now_s = clock_monotonic_s();
    worker->silence_due_s = fmax(worker->silence_due_s, now_s - silence_after_s);
    while (worker->silence_due_s <= now_s) {
        channel_list_send_silence(&worker->list);
        worker->silence_due_s += block_s;
    }
    *deadline_s = fmin(*deadline_s, worker->silence_due_s);
    announce_new_blocks(worker);
    return true;
}

static uint64_t on_failure(void *context, const struct error *err, unsigned failures_in_a_row)
{
    struct audio_worker *worker = context;
    channel_list_tear_down(&worker->list);
    /* A pipe's sound would lack the samples that were lost. */
    if (!worker->config.is_paced || err->code != ERROR_DEVICE ||
        failures_in_a_row >= MAX_DEVICE_FAILURES)
        finish_channels(worker, err);
    return 0;
}

static void on_pause(void *context)
{
    channel_list_tear_down(&((struct audio_worker *)context)->list);
}

static const struct ring_consumer consumer = {.wants = wants,
                                              .on_samples = on_samples,
                                              .on_break = on_break,
                                              .on_idle = on_idle,
                                              .on_failure = on_failure,
                                              .on_pause = on_pause};

struct audio_worker *audio_worker_create(const struct audio_worker_config *config)
{
    struct audio_worker *worker = g_new(struct audio_worker, 1);
    *worker = (struct audio_worker){.config = *config, .list.opencl = config->opencl};
    worker->reader =
        ring_reader_create(&(struct ring_reader_config){.name = "audio",
                                                        .ring = config->ring,
                                                        .consumer = &consumer,
                                                        .context = worker,
                                                        .consequence = "there is no sound",
                                                        .retries_at_once = true,
                                                        .linger_s = linger_s,
                                                        .max_backlog_s = max_backlog_s});
    return worker;
}

void audio_worker_stop(struct audio_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->is_stopped = true;
    pthread_mutex_unlock(&worker->mutex);
    ring_reader_stop(worker->reader);
}

void audio_worker_destroy(struct audio_worker *worker)
{
    ring_reader_destroy(worker->reader);
    finish_channels(worker, &(struct error){0});
    channel_list_tear_down(&worker->list);
    g_free(worker);
}

bool audio_worker_serve(struct audio_worker *worker, struct audio_queue *queue, struct error *err)
{
    pthread_mutex_lock(&worker->mutex);
    g_queue_push_tail(&worker->added, audio_queue_ref(queue));
    pthread_mutex_unlock(&worker->mutex);
    return ring_reader_resume(worker->reader, 0, err);
}

void audio_worker_pause(struct audio_worker *worker)
{
    ring_reader_pause(worker->reader);
}

struct audio_worker_status audio_worker_get_status(struct audio_worker *worker)
{
    struct ring_reader_status status = ring_reader_get_status(worker->reader);
    pthread_mutex_lock(&worker->mutex);
    uint64_t blocks_dropped = worker->blocks_dropped;
    pthread_mutex_unlock(&worker->mutex);
    return (struct audio_worker_status){status.samples_skipped, blocks_dropped, status.stuck_s};
}

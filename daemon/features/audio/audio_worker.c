#include "features/audio/audio_worker.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/level.h"
#include "features/audio/demod/demodulator_bank.h"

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
    GQueue channels;
    struct demodulator_bank *bank; /* NULL until there are samples */
    double sample_rate_hz, silence_due_s;
    bool has_new_blocks;
    struct load_meter meter;

    pthread_mutex_t mutex;
    GQueue added; /* queues that the reader has not seen yet */
    bool is_stopped;
    struct audio_load load;

    _Atomic uint64_t blocks_dropped;
    _Atomic double weight;
};

struct audio_channel {
    struct audio_worker *worker;
    struct audio_queue *queue;
    struct bank_slot *slot; /* NULL while there is no bank */
};

static void on_sound(void *context, const struct sound *sound)
{
    struct audio_channel *channel = context;
    channel->worker->has_new_blocks = true;
    channel->worker->blocks_dropped += !audio_queue_put(channel->queue, sound);
}

static void connect_channel(struct audio_channel *channel)
{
    struct tuning tuning;
    audio_queue_get_tuning(channel->queue, &tuning);
    channel->slot = demodulator_bank_add(channel->worker->bank, &tuning, on_sound, channel);
}

static void free_channel(void *data)
{
    struct audio_channel *channel = data;
    if (channel->slot)
        demodulator_bank_remove(channel->slot);
    audio_queue_unref(channel->queue);
    g_free(channel);
}

static void tear_down(void *context)
{
    struct audio_worker *worker = context;
    for (GList *link = worker->channels.head; link; link = link->next)
        ((struct audio_channel *)link->data)->slot = NULL;
    g_clear_pointer(&worker->bank, demodulator_bank_destroy);
}

/* Builds kernels, which blocks. */
static bool set_up(struct audio_worker *worker, double sample_rate_hz, struct error *err)
{
    tear_down(worker);
    worker->sample_rate_hz = sample_rate_hz;
    worker->bank = demodulator_bank_create(worker->config.opencl, sample_rate_hz, NULL, err);
    for (GList *link = worker->channels.head; worker->bank && link; link = link->next)
        connect_channel(link->data);
    return worker->bank != NULL;
}

static void announce_new_blocks(struct audio_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->load = worker->meter.load;
    if (worker->has_new_blocks && !worker->is_stopped)
        uv_async_send(worker->config.wakeup);
    pthread_mutex_unlock(&worker->mutex);
    worker->has_new_blocks = false;
}

/* Follows listeners who come, retune and go. Returns whether there are any. */
static bool update_channels(struct audio_worker *worker)
{
    for (GList *link = worker->channels.head, *next = NULL; link; link = next) {
        struct audio_channel *channel = link->data;
        struct tuning tuning;
        next = link->next;
        if (audio_queue_is_closed(channel->queue)) {
            free_channel(channel);
            g_queue_delete_link(&worker->channels, link);
        } else if (channel->slot && audio_queue_get_tuning(channel->queue, &tuning)) {
            demodulator_bank_retune(channel->slot, &tuning);
        }
    }
    if (worker->channels.length == 0)
        worker->silence_due_s = clock_monotonic_s() + silence_after_s;
    pthread_mutex_lock(&worker->mutex);
    GQueue added = worker->added;
    g_queue_init(&worker->added);
    pthread_mutex_unlock(&worker->mutex);
    while (added.length > 0) {
        struct audio_channel *channel = g_new(struct audio_channel, 1);
        *channel = (struct audio_channel){.worker = worker, .queue = g_queue_pop_head(&added)};
        g_queue_push_tail(&worker->channels, channel);
        if (worker->bank)
            connect_channel(channel);
    }
    return worker->channels.length > 0;
}

static void finish_channels(struct audio_worker *worker, const struct error *why)
{
    update_channels(worker);
    for (GList *link = worker->channels.head; link; link = link->next)
        audio_queue_finish(((struct audio_channel *)link->data)->queue, why);
    g_queue_clear_full(&worker->channels, free_channel);
    worker->has_new_blocks = true;
    announce_new_blocks(worker);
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
    bool is_ready = worker->bank && worker->sample_rate_hz == params->tuning.sample_rate_hz;
    if (!is_ready && !set_up(worker, params->tuning.sample_rate_hz, err))
        return false;
    worker->silence_due_s = clock_monotonic_s() + silence_after_s;
    if (!is_ready && span->is_paced) {
        ring_reader_seek_present(worker->reader); /* building the kernels took a while */
        return true;
    }
    struct baseband_labels labels = {params->tuning.format, params->tuning.frequency_hz,
                                     params->analysis.swap_iq, params->analysis.remove_dc};
    double began_s = clock_thread_cpu_s();
    double channels_began_s = demodulator_bank_channels_cpu_s(worker->bank);
    if (!demodulator_bank_push(worker->bank, &labels, samples, span->count, err))
        return false;
    if (span->is_paced)
        load_meter_add(&worker->meter, (double)span->count / params->tuning.sample_rate_hz,
                       worker->weight, clock_thread_cpu_s() - began_s,
                       demodulator_bank_channels_cpu_s(worker->bank) - channels_began_s);
    if (worker->has_new_blocks)
        ring_reader_succeed(worker->reader);
    announce_new_blocks(worker);
    return true;
}

static bool on_break(void *context, enum ring_break reason, struct error *err G_GNUC_UNUSED)
{
    struct audio_worker *worker = context;
    struct error why = {0};
    if (worker->bank && reason == BREAK_END)
        demodulator_bank_flush(worker->bank, &why);
    else if (worker->bank)
        demodulator_bank_mark_gap(worker->bank);
    if (reason == BREAK_END)
        finish_channels(worker, &why);
    return true;
}

/* Silence keeps players from giving up while the radio is away or sweeps. */
static bool on_idle(void *context, double read_s G_GNUC_UNUSED, double *deadline_s,
                    struct error *err G_GNUC_UNUSED)
{
    static const struct sound silence = {
        .count = SOUND_USUAL_SAMPLES, .level_dbfs = (float)LEVEL_FLOOR_DBFS, .is_silent = true};
    struct audio_worker *worker = context;
    if (!update_channels(worker) || !worker->config.is_paced)
        return true;
    double now_s = clock_monotonic_s();
    worker->silence_due_s = fmax(worker->silence_due_s, now_s - silence_after_s);
    while (worker->silence_due_s <= now_s) {
        for (GList *link = worker->channels.head; link; link = link->next)
            on_sound(link->data, &silence);
        worker->silence_due_s += block_s;
    }
    *deadline_s = fmin(*deadline_s, worker->silence_due_s);
    announce_new_blocks(worker);
    return true;
}

static uint64_t on_failure(void *context, const struct error *err, unsigned failures_in_a_row)
{
    struct audio_worker *worker = context;
    tear_down(worker);
    /* A pipe's sound would lack the samples that were lost. */
    if (!worker->config.is_paced || err->code != ERROR_DEVICE ||
        failures_in_a_row >= MAX_DEVICE_FAILURES)
        finish_channels(worker, err);
    return 0;
}

static const struct ring_consumer consumer = {.wants = wants,
                                              .on_samples = on_samples,
                                              .on_break = on_break,
                                              .on_idle = on_idle,
                                              .on_failure = on_failure,
                                              .on_pause = tear_down};

struct audio_worker *audio_worker_create(const struct audio_worker_config *config)
{
    struct audio_worker *worker = g_new(struct audio_worker, 1);
    *worker = (struct audio_worker){.config = *config};
    worker->reader =
        ring_reader_create(&(struct ring_reader_config){.name = "audio",
                                                        .ring = config->ring,
                                                        .consumer = &consumer,
                                                        .context = worker,
                                                        .consequence = "there is no sound",
                                                        .is_low_priority = true,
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
    tear_down(worker);
    g_free(worker);
}

bool audio_worker_serve(struct audio_worker *worker, struct audio_queue *queue, struct error *err)
{
    pthread_mutex_lock(&worker->mutex);
    g_queue_push_tail(&worker->added, audio_queue_ref(queue));
    pthread_mutex_unlock(&worker->mutex);
    return ring_reader_resume(worker->reader, 0, err);
}

void audio_worker_set_weight(struct audio_worker *worker, double weight)
{
    worker->weight = weight;
}

void audio_worker_pause(struct audio_worker *worker)
{
    ring_reader_pause(worker->reader);
}

struct audio_worker_status audio_worker_get_status(struct audio_worker *worker)
{
    struct ring_reader_status status = ring_reader_get_status(worker->reader);
    pthread_mutex_lock(&worker->mutex);
    struct audio_load load = worker->load;
    pthread_mutex_unlock(&worker->mutex);
    return (struct audio_worker_status){status.samples_skipped, worker->blocks_dropped,
                                        status.stuck_s, load};
}

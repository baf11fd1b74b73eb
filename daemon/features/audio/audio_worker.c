#include "features/audio/audio_worker.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "features/audio/channel_list.h"

enum {
    READ_BYTES = 1 << 18
};

static const double block_s = (double)SOUND_USUAL_SAMPLES / SOUND_RATE_HZ;
/* Both are longer than the half second for which rtl_tcp gathers samples at a low rate. */
static const double outage_s = 1.5, longest_backlog_s = 1.5;
/* The kernels are kept this long for the next listener. */
static const double linger_s = 30;

struct audio_worker {
    struct audio_worker_config config;
    pthread_t thread;
    bool has_thread;

    /* The thread's own. */
    struct channel_list channel_list;
    struct ring_cursor cursor;
    void *raw;
    uint64_t run, next_sample; /* that would continue the last samples */
    double silence_due_s;
    uint64_t samples_dropped, blocks_announced;
    bool has_failed; /* since it last worked */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    GQueue newcomers;
    struct ring_cursor start; /* where the first of the newcomers came in */
    bool has_start, is_stopping;
    struct audio_worker_counts counts;
    double progress_s; /* when the present step began; INFINITY at rest */
};

static void announce(struct audio_worker *audio_worker)
{
    audio_worker->blocks_announced = audio_worker->channel_list.blocks_made;
    pthread_mutex_lock(&audio_worker->mutex);
    audio_worker->counts = (struct audio_worker_counts){audio_worker->samples_dropped,
                                                        audio_worker->channel_list.blocks_dropped};
    if (!audio_worker->is_stopping)
        audio_worker->config.wake(audio_worker->config.context);
    pthread_mutex_unlock(&audio_worker->mutex);
}

/* Takes in newcomers and changes. Returns whether the cursor has moved. */
static bool follow_taps(struct audio_worker *audio_worker)
{
    pthread_mutex_lock(&audio_worker->mutex);
    GQueue newcomers = audio_worker->newcomers;
    g_queue_init(&audio_worker->newcomers);
    bool has_start = audio_worker->has_start;
    audio_worker->has_start = false;
    if (has_start)
        audio_worker->cursor = audio_worker->start;
    pthread_mutex_unlock(&audio_worker->mutex);

    while (newcomers.length > 0)
        channel_list_add(&audio_worker->channel_list, g_queue_pop_head(&newcomers));
    channel_list_update(&audio_worker->channel_list);
    if (has_start)
        audio_worker->silence_due_s = clock_monotonic_s() + outage_s;
    return has_start;
}

static struct ring_cursor present(const struct audio_worker *audio_worker)
{
    struct ring_cursor cursor;
    ring_attach(audio_worker->config.ring, &cursor, 0, false);
    return cursor;
}

/* Live sound that is late would stay late in a player for good. */
static bool skip_backlog(struct audio_worker *audio_worker, double sample_rate_hz)
{
    struct ring_cursor now = present(audio_worker);
    uint64_t backlog = now.position - audio_worker->cursor.position;
    if (!audio_worker->config.is_paced || (double)backlog < longest_backlog_s * sample_rate_hz)
        return false;
    audio_worker->samples_dropped += backlog;
    audio_worker->cursor = now;
    return true;
}

static bool set_up(struct audio_worker *audio_worker, const struct ring_span *span,
                   struct error *err)
{
    if (!channel_list_set_up(&audio_worker->channel_list, span->params.tuning.sample_rate_hz, err))
        return false;
    audio_worker->run = span->run;
    audio_worker->next_sample = span->first_sample;
    audio_worker->silence_due_s = clock_monotonic_s() + outage_s;
    if (audio_worker->config.is_paced)
        audio_worker->cursor = present(audio_worker);
    return true;
}

static bool consume(struct audio_worker *audio_worker, const struct ring_span *span,
                    struct error *err)
{
    const struct spectrum_params *params = &span->params;
    if (params->is_sweeping) {
        ring_read(audio_worker->config.ring, &audio_worker->cursor, NULL, span->count);
        return true;
    }
    if (!audio_worker->channel_list.demodulator_bank ||
        audio_worker->channel_list.sample_rate_hz != params->tuning.sample_rate_hz)
        return set_up(audio_worker, span, err);

    size_t count = MIN(span->count, READ_BYTES / iq_sample_bytes(params->tuning.format));
    if (skip_backlog(audio_worker, params->tuning.sample_rate_hz) ||
        !ring_read(audio_worker->config.ring, &audio_worker->cursor, audio_worker->raw, count))
        return true;
    if (span->run != audio_worker->run || span->first_sample != audio_worker->next_sample)
        demodulator_bank_mark_gap(audio_worker->channel_list.demodulator_bank);
    audio_worker->run = span->run;
    audio_worker->next_sample = span->first_sample + count;
    audio_worker->silence_due_s = clock_monotonic_s() + outage_s;
    struct baseband_labels labels = {params->tuning.format, params->tuning.frequency_hz,
                                     params->analysis.swap_iq, params->analysis.remove_dc};
    return demodulator_bank_push(audio_worker->channel_list.demodulator_bank, &labels,
                                 audio_worker->raw, count, err);
}

/* Keeps players from giving up while the radio is away or sweeps. */
static void fill_outage(struct audio_worker *audio_worker)
{
    double now_s = clock_monotonic_s();
    audio_worker->silence_due_s = MAX(audio_worker->silence_due_s, now_s - outage_s);
    while (audio_worker->config.is_paced && audio_worker->silence_due_s <= now_s) {
        channel_list_send_silence(&audio_worker->channel_list);
        audio_worker->silence_due_s += block_s;
    }
}

static void finish(struct audio_worker *audio_worker, const struct error *why)
{
    if (why->code != ERROR_NONE && !audio_worker->has_failed)
        log_error("no sound: %s", why->text);
    audio_worker->has_failed = why->code != ERROR_NONE;
    channel_list_finish(&audio_worker->channel_list, why);
    channel_list_tear_down(&audio_worker->channel_list);
    announce(audio_worker);
}

static void step(struct audio_worker *audio_worker)
{
    struct ring_span span;
    uint64_t skipped = 0;
    enum ring_result result =
        ring_peek(audio_worker->config.ring, &audio_worker->cursor, block_s, &span, &skipped);
    /* After the wait, so that a tap gets all that arrived after it was opened. */
    if (follow_taps(audio_worker))
        return;
    audio_worker->samples_dropped += skipped;

    struct error err = {0};
    if (result == RING_ENDED && audio_worker->channel_list.demodulator_bank)
        demodulator_bank_flush(audio_worker->channel_list.demodulator_bank, &err);
    if (result == RING_ENDED || (result == RING_SAMPLES && !consume(audio_worker, &span, &err))) {
        finish(audio_worker, &err);
        return;
    }
    if (result == RING_EMPTY || span.params.is_sweeping)
        fill_outage(audio_worker);
    if (audio_worker->channel_list.blocks_made != audio_worker->blocks_announced) {
        audio_worker->has_failed = false;
        announce(audio_worker);
    }
}

static bool is_idle_locked(const struct audio_worker *audio_worker)
{
    return !audio_worker->is_stopping &&
           audio_worker->channel_list.lines.length + audio_worker->newcomers.length == 0;
}

/* Returns false when the thread should exit. */
static bool wait_for_listeners(struct audio_worker *audio_worker)
{
    double deadline_s = clock_monotonic_s() + linger_s;
    pthread_mutex_lock(&audio_worker->mutex);
    while (is_idle_locked(audio_worker)) {
        audio_worker->progress_s = INFINITY;
        if (!audio_worker->channel_list.demodulator_bank) {
            pthread_cond_wait(&audio_worker->changed, &audio_worker->mutex);
        } else if (!clock_wait_until(&audio_worker->changed, &audio_worker->mutex, deadline_s)) {
            pthread_mutex_unlock(&audio_worker->mutex);
            channel_list_tear_down(&audio_worker->channel_list);
            pthread_mutex_lock(&audio_worker->mutex);
        }
    }
    audio_worker->progress_s = clock_monotonic_s();
    bool goes_on = !audio_worker->is_stopping;
    pthread_mutex_unlock(&audio_worker->mutex);
    return goes_on;
}

static void *run(void *context)
{
    struct audio_worker *audio_worker = context;
    audio_worker->raw = g_malloc(READ_BYTES);
    while (wait_for_listeners(audio_worker))
        step(audio_worker);
    channel_list_finish(&audio_worker->channel_list, &(struct error){0});
    channel_list_tear_down(&audio_worker->channel_list);
    g_free(audio_worker->raw);
    return NULL;
}

struct audio_worker *audio_worker_create(const struct audio_worker_config *config)
{
    struct audio_worker *audio_worker = g_new(struct audio_worker, 1);
    *audio_worker = (struct audio_worker){
        .config = *config, .channel_list.opencl = config->opencl, .progress_s = INFINITY};
    audio_worker->cursor = present(audio_worker);
    pthread_mutex_init(&audio_worker->mutex, NULL);
    return audio_worker;
}

void audio_worker_stop(struct audio_worker *audio_worker)
{
    pthread_mutex_lock(&audio_worker->mutex);
    audio_worker->is_stopping = true;
    pthread_cond_signal(&audio_worker->changed);
    pthread_mutex_unlock(&audio_worker->mutex);
}

void audio_worker_destroy(struct audio_worker *audio_worker)
{
    if (audio_worker->has_thread)
        pthread_join(audio_worker->thread, NULL);
    g_queue_clear_full(&audio_worker->newcomers, audio_queue_unref);
    pthread_mutex_destroy(&audio_worker->mutex);
    pthread_cond_destroy(&audio_worker->changed);
    g_free(audio_worker);
}

static bool start_thread(struct audio_worker *audio_worker, struct error *err)
{
    audio_worker->has_thread =
        thread_start(&audio_worker->thread, "studio", run, audio_worker, err);
    return audio_worker->has_thread;
}

bool audio_worker_serve(struct audio_worker *audio_worker, struct audio_queue *audio_queue,
                        bool is_alone, struct error *err)
{
    if (!audio_worker->has_thread && !start_thread(audio_worker, err))
        return false;
    struct ring_cursor now = present(audio_worker);
    pthread_mutex_lock(&audio_worker->mutex);
    g_queue_push_tail(&audio_worker->newcomers, audio_queue_ref(audio_queue));
    if (is_alone) {
        audio_worker->start = now;
        audio_worker->has_start = true;
    }
    pthread_cond_signal(&audio_worker->changed);
    pthread_mutex_unlock(&audio_worker->mutex);
    return true;
}

struct audio_worker_counts audio_worker_get_counts(struct audio_worker *audio_worker)
{
    pthread_mutex_lock(&audio_worker->mutex);
    struct audio_worker_counts counts = audio_worker->counts;
    pthread_mutex_unlock(&audio_worker->mutex);
    return counts;
}

double audio_worker_stuck_s(struct audio_worker *audio_worker)
{
    pthread_mutex_lock(&audio_worker->mutex);
    double stuck_s = fmax(clock_monotonic_s() - audio_worker->progress_s, 0);
    pthread_mutex_unlock(&audio_worker->mutex);
    return stuck_s;
}

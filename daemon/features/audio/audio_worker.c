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

struct studio {
    struct studio_config config;
    pthread_t thread;
    bool has_thread;

    /* The thread's own. */
    struct desk desk;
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
    struct studio_counts counts;
    double progress_s; /* when the present step began; INFINITY at rest */
};

static void announce(struct studio *studio)
{
    studio->blocks_announced = studio->desk.blocks_made;
    pthread_mutex_lock(&studio->mutex);
    studio->counts = (struct studio_counts){studio->samples_dropped, studio->desk.blocks_dropped};
    if (!studio->is_stopping)
        studio->config.wake(studio->config.context);
    pthread_mutex_unlock(&studio->mutex);
}

/* Takes in newcomers and changes. Returns whether the cursor has moved. */
static bool follow_taps(struct studio *studio)
{
    pthread_mutex_lock(&studio->mutex);
    GQueue newcomers = studio->newcomers;
    g_queue_init(&studio->newcomers);
    bool has_start = studio->has_start;
    studio->has_start = false;
    if (has_start)
        studio->cursor = studio->start;
    pthread_mutex_unlock(&studio->mutex);

    while (newcomers.length > 0)
        desk_add(&studio->desk, g_queue_pop_head(&newcomers));
    desk_update(&studio->desk);
    if (has_start)
        studio->silence_due_s = clock_monotonic_s() + outage_s;
    return has_start;
}

static struct ring_cursor present(const struct studio *studio)
{
    struct ring_cursor cursor;
    ring_attach(studio->config.ring, &cursor, 0, false);
    return cursor;
}

/* Live sound that is late would stay late in a player for good. */
static bool skip_backlog(struct studio *studio, double sample_rate_hz)
{
    struct ring_cursor now = present(studio);
    uint64_t backlog = now.position - studio->cursor.position;
    if (!studio->config.is_paced || (double)backlog < longest_backlog_s * sample_rate_hz)
        return false;
    studio->samples_dropped += backlog;
    studio->cursor = now;
    return true;
}

static bool set_up(struct studio *studio, const struct ring_span *span, struct error *err)
{
    if (!desk_set_up(&studio->desk, span->recipe.tuning.sample_rate_hz, err))
        return false;
    studio->run = span->run;
    studio->next_sample = span->first_sample;
    studio->silence_due_s = clock_monotonic_s() + outage_s;
    if (studio->config.is_paced)
        studio->cursor = present(studio);
    return true;
}

static bool consume(struct studio *studio, const struct ring_span *span, struct error *err)
{
    const struct recipe *recipe = &span->recipe;
    if (recipe->is_sweeping) {
        ring_read(studio->config.ring, &studio->cursor, NULL, span->count);
        return true;
    }
    if (!studio->desk.tuners || studio->desk.sample_rate_hz != recipe->tuning.sample_rate_hz)
        return set_up(studio, span, err);

    size_t count = MIN(span->count, READ_BYTES / iq_sample_bytes(recipe->tuning.format));
    if (skip_backlog(studio, recipe->tuning.sample_rate_hz) ||
        !ring_read(studio->config.ring, &studio->cursor, studio->raw, count))
        return true;
    if (span->run != studio->run || span->first_sample != studio->next_sample)
        tuners_mark_gap(studio->desk.tuners);
    studio->run = span->run;
    studio->next_sample = span->first_sample + count;
    studio->silence_due_s = clock_monotonic_s() + outage_s;
    struct baseband_labels labels = {recipe->tuning.format, recipe->tuning.frequency_hz,
                                     recipe->analysis.swap_iq, recipe->analysis.remove_dc};
    return tuners_push(studio->desk.tuners, &labels, studio->raw, count, err);
}

/* Keeps players from giving up while the radio is away or sweeps. */
static void fill_outage(struct studio *studio)
{
    double now_s = clock_monotonic_s();
    studio->silence_due_s = MAX(studio->silence_due_s, now_s - outage_s);
    while (studio->config.is_paced && studio->silence_due_s <= now_s) {
        desk_send_silence(&studio->desk);
        studio->silence_due_s += block_s;
    }
}

static void finish(struct studio *studio, const struct error *why)
{
    if (why->code != ERROR_NONE && !studio->has_failed)
        log_error("no sound: %s", why->text);
    studio->has_failed = why->code != ERROR_NONE;
    desk_finish(&studio->desk, why);
    desk_tear_down(&studio->desk);
    announce(studio);
}

static void step(struct studio *studio)
{
    struct ring_span span;
    uint64_t skipped = 0;
    enum ring_result result =
        ring_peek(studio->config.ring, &studio->cursor, block_s, &span, &skipped);
    /* After the wait, so that a tap gets all that arrived after it was opened. */
    if (follow_taps(studio))
        return;
    studio->samples_dropped += skipped;

    struct error err = {0};
    if (result == RING_ENDED && studio->desk.tuners)
        tuners_flush(studio->desk.tuners, &err);
    if (result == RING_ENDED || (result == RING_SAMPLES && !consume(studio, &span, &err))) {
        finish(studio, &err);
        return;
    }
    if (result == RING_EMPTY || span.recipe.is_sweeping)
        fill_outage(studio);
    if (studio->desk.blocks_made != studio->blocks_announced) {
        studio->has_failed = false;
        announce(studio);
    }
}

static bool is_idle_locked(const struct studio *studio)
{
    return !studio->is_stopping && studio->desk.lines.length + studio->newcomers.length == 0;
}

/* Returns false when the thread should exit. */
static bool wait_for_listeners(struct studio *studio)
{
    double deadline_s = clock_monotonic_s() + linger_s;
    pthread_mutex_lock(&studio->mutex);
    while (is_idle_locked(studio)) {
        studio->progress_s = INFINITY;
        if (!studio->desk.tuners) {
            pthread_cond_wait(&studio->changed, &studio->mutex);
        } else if (!clock_wait_until(&studio->changed, &studio->mutex, deadline_s)) {
            pthread_mutex_unlock(&studio->mutex);
            desk_tear_down(&studio->desk);
            pthread_mutex_lock(&studio->mutex);
        }
    }
    studio->progress_s = clock_monotonic_s();
    bool goes_on = !studio->is_stopping;
    pthread_mutex_unlock(&studio->mutex);
    return goes_on;
}

static void *run(void *context)
{
    struct studio *studio = context;
    studio->raw = g_malloc(READ_BYTES);
    while (wait_for_listeners(studio))
        step(studio);
    desk_finish(&studio->desk, &(struct error){0});
    desk_tear_down(&studio->desk);
    g_free(studio->raw);
    return NULL;
}

struct studio *studio_create(const struct studio_config *config)
{
    struct studio *studio = g_new(struct studio, 1);
    *studio =
        (struct studio){.config = *config, .desk.compute = config->compute, .progress_s = INFINITY};
    studio->cursor = present(studio);
    pthread_mutex_init(&studio->mutex, NULL);
    clock_cond_init(&studio->changed);
    return studio;
}

void studio_stop(struct studio *studio)
{
    pthread_mutex_lock(&studio->mutex);
    studio->is_stopping = true;
    pthread_cond_signal(&studio->changed);
    pthread_mutex_unlock(&studio->mutex);
}

void studio_destroy(struct studio *studio)
{
    if (studio->has_thread)
        pthread_join(studio->thread, NULL);
    g_queue_clear_full(&studio->newcomers, tap_unref);
    pthread_mutex_destroy(&studio->mutex);
    pthread_cond_destroy(&studio->changed);
    g_free(studio);
}

static bool start_thread(struct studio *studio, struct error *err)
{
    studio->has_thread = thread_start(&studio->thread, "studio", run, studio, err);
    return studio->has_thread;
}

bool studio_serve(struct studio *studio, struct tap *tap, bool is_alone, struct error *err)
{
    if (!studio->has_thread && !start_thread(studio, err))
        return false;
    struct ring_cursor now = present(studio);
    pthread_mutex_lock(&studio->mutex);
    g_queue_push_tail(&studio->newcomers, tap_ref(tap));
    if (is_alone) {
        studio->start = now;
        studio->has_start = true;
    }
    pthread_cond_signal(&studio->changed);
    pthread_mutex_unlock(&studio->mutex);
    return true;
}

struct studio_counts studio_get_counts(struct studio *studio)
{
    pthread_mutex_lock(&studio->mutex);
    struct studio_counts counts = studio->counts;
    pthread_mutex_unlock(&studio->mutex);
    return counts;
}

double studio_stuck_s(struct studio *studio)
{
    pthread_mutex_lock(&studio->mutex);
    double stuck_s = fmax(clock_monotonic_s() - studio->progress_s, 0);
    pthread_mutex_unlock(&studio->mutex);
    return stuck_s;
}

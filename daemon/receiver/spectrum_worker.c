#include "receiver/spectrum_worker.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "receiver/frame_builder.h"

static const double linger_s = 2;
static const double retry_s = 1;
static const unsigned failures_of_a_lost_device = 4;
static const double idle_check_s = 0.5;
static const double outage_s = 2;

struct analyser {
    const struct compute *compute;
    enum lane lane;
    struct ring *ring;
    struct outbox *outbox;
    size_t back_samples; /* a zoom lane starts one window ago, to have a frame at once */
    pthread_t thread;

    /* The thread's own. */
    struct framer *framer;
    struct ring_cursor cursor;
    struct recipe proven; /* the last that worked */
    unsigned failures;    /* in a row */
    double retry_at_s;
    double outage_at_s; /* when silence means that the unfinished frame will not go on */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    double wanted_until_s;
    bool is_stopping;
    struct analyser_status status;
};

static void count_samples(struct analyser *analyser, uint64_t processed, uint64_t dropped)
{
    pthread_mutex_lock(&analyser->mutex);
    analyser->status.samples_processed += processed;
    analyser->status.samples_dropped += dropped;
    bool has_recovered = analyser->failures == 0 && analyser->status.error.code != ERROR_NONE;
    if (has_recovered)
        analyser->status.error.code = ERROR_NONE;
    pthread_mutex_unlock(&analyser->mutex);
    if (has_recovered)
        outbox_wake(analyser->outbox);
}

/* The first failure is retried at once, from the ring; after that samples are let go meanwhile. */
static void fail(struct analyser *analyser, const struct error *err)
{
    bool was_proven = framer_was_asked_for(analyser->framer, &analyser->proven);
    uint64_t unframed = framer_abandon(analyser->framer);
    analyser->failures++;
    analyser->retry_at_s = analyser->failures > 1 ? clock_monotonic_s() + retry_s : 0;

    pthread_mutex_lock(&analyser->mutex);
    analyser->status.error = *err;

    analyser->status.samples_dropped += unframed;
    analyser->status.has_lost_device =
        was_proven && analyser->failures >= failures_of_a_lost_device;
    pthread_mutex_unlock(&analyser->mutex);
    if (analyser->failures == 1)
        log_error("%s; building the pipeline again", err->text);
    outbox_wake(analyser->outbox);
}

static bool consume(struct analyser *analyser, const struct ring_span *span, struct error *err)
{
    if (span->recipe.is_sweeping && analyser->lane != LANE_MAIN) {
        ring_read(analyser->ring, &analyser->cursor, NULL, span->count);
        return true;
    }
    if (analyser->retry_at_s > clock_monotonic_s()) {
        if (ring_read(analyser->ring, &analyser->cursor, NULL, span->count))
            count_samples(analyser, 0, span->count);
        return true;
    }

    size_t count = 0;
    void *room = framer_reserve(analyser->framer, span, &count, err);
    if (!room)
        return false;
    if (!ring_read(analyser->ring, &analyser->cursor, room, count))
        return true; /* overrun meanwhile: the next peek counts it */
    count_samples(analyser, count, 0);
    if (!framer_commit(analyser->framer, span, count, err))
        return false;
    if (framer_has_delivered(analyser->framer)) {
        analyser->proven = span->recipe;
        analyser->failures = 0;
    }
    return true;
}

static enum ring_result peek(struct analyser *analyser, double timeout_s, struct ring_span *span)
{
    uint64_t skipped = 0;
    enum ring_result result =
        ring_peek(analyser->ring, &analyser->cursor, timeout_s, span, &skipped);
    if (skipped > 0) {
        count_samples(analyser, 0, skipped);
        framer_note_overrun(analyser->framer);
    }
    return result;
}

static void note_sweep(struct analyser *analyser)
{
    pthread_mutex_lock(&analyser->mutex);
    analyser->status.sweep = framer_sweep_progress(analyser->framer);
    pthread_mutex_unlock(&analyser->mutex);
}

/* Handles one span, or waits a little for one. Returns false at the end of the input. */
static bool step(struct analyser *analyser)
{
    struct error err = {0};
    struct ring_span span;
    enum ring_result result = peek(analyser, 0, &span);
    if (result == RING_EMPTY) {
        /* Only when idle, so that with a backlog the two slots overlap. */
        if (!framer_deliver(analyser->framer, clock_monotonic_s() > analyser->outage_at_s, &err))
            fail(analyser, &err);
        note_sweep(analyser);
        result = peek(analyser, idle_check_s, &span);
    }

    if ((result == RING_SAMPLES && !consume(analyser, &span, &err)) ||
        (result == RING_ENDED && !framer_deliver(analyser->framer, true, &err)))
        fail(analyser, &err);
    if (result == RING_SAMPLES)
        analyser->outage_at_s = span.is_paced ? clock_monotonic_s() + outage_s : INFINITY;
    return result != RING_ENDED;
}

static bool is_wanted_locked(const struct analyser *analyser)
{
    return !analyser->is_stopping && clock_monotonic_s() < analyser->wanted_until_s;
}

/* Notes the progress, and says whether to go on. */
static bool check_in(struct analyser *analyser)
{
    pthread_mutex_lock(&analyser->mutex);
    analyser->status.progress_s = clock_monotonic_s();
    analyser->status.sweep = framer_sweep_progress(analyser->framer);
    bool result = is_wanted_locked(analyser);
    pthread_mutex_unlock(&analyser->mutex);
    return result;
}

/* Returns false when the thread should exit. */
static bool sleep_until_wanted(struct analyser *analyser, bool has_finished)
{
    pthread_mutex_lock(&analyser->mutex);
    analyser->status.is_active = false;
    analyser->status.has_finished = has_finished;
    outbox_wake(analyser->outbox);
    while (!analyser->is_stopping && (analyser->status.has_finished || !is_wanted_locked(analyser)))
        pthread_cond_wait(&analyser->changed, &analyser->mutex);
    bool goes_on = analyser->status.is_active = !analyser->is_stopping;
    analyser->status.progress_s = clock_monotonic_s();
    pthread_mutex_unlock(&analyser->mutex);
    return goes_on;
}

static void take_up(struct analyser *analyser)
{
    analyser->framer = framer_create(analyser->compute, analyser->lane, analyser->outbox);
    ring_attach(analyser->ring, &analyser->cursor, analyser->back_samples,
                analyser->lane == LANE_MAIN);
}

static void put_down(struct analyser *analyser)
{
    ring_detach(analyser->ring, &analyser->cursor);
    g_clear_pointer(&analyser->framer, framer_destroy);
}

static void *run(void *context)
{
    struct analyser *analyser = context;
    for (;;) {
        bool has_input = true;
        while (has_input && check_in(analyser))
            has_input = step(analyser);
        put_down(analyser);
        if (!sleep_until_wanted(analyser, !has_input))
            return NULL;
        take_up(analyser);
    }
}

static void analyser_free(struct analyser *analyser)
{
    pthread_mutex_destroy(&analyser->mutex);
    pthread_cond_destroy(&analyser->changed);
    g_free(analyser);
}

static bool start_thread(struct analyser *analyser, struct error *err)
{
    return thread_start(&analyser->thread, "analyser", run, analyser, err);
}

struct analyser *analyser_start(const struct compute *compute, enum lane lane,
                                const struct recipe *recipe, struct ring *ring,
                                struct outbox *outbox, struct error *err)
{
    struct analyser *analyser = g_new(struct analyser, 1);
    *analyser = (struct analyser){.compute = compute,
                                  .lane = lane,
                                  .ring = ring,
                                  .outbox = outbox,
                                  .back_samples = recipe_for_lane(recipe, lane).analysis.fft_size,
                                  .wanted_until_s = INFINITY,
                                  .status = {.is_active = true, .progress_s = clock_monotonic_s()}};
    pthread_mutex_init(&analyser->mutex, NULL);
    pthread_cond_init(&analyser->changed, NULL);
    take_up(analyser);
    /* A size that does not fit the device is no reason to stay down: the API can change it. */
    if (lane == LANE_MAIN && !framer_prepare(analyser->framer, recipe, err))
        fail(analyser, err);
    if (start_thread(analyser, err))
        return analyser;
    put_down(analyser);
    analyser_free(analyser);
    return NULL;
}

void analyser_destroy(struct analyser *analyser)
{
    if (!analyser)
        return;
    pthread_mutex_lock(&analyser->mutex);
    analyser->is_stopping = true;
    pthread_cond_signal(&analyser->changed);
    pthread_mutex_unlock(&analyser->mutex);
    pthread_join(analyser->thread, NULL);
    analyser_free(analyser);
}

void analyser_set_wanted(struct analyser *analyser, bool is_wanted)
{
    pthread_mutex_lock(&analyser->mutex);
    analyser->wanted_until_s = is_wanted ? INFINITY : clock_monotonic_s() + linger_s;
    if (is_wanted)
        analyser->status.has_finished = false; /* the last window can be looked at again */
    pthread_cond_signal(&analyser->changed);
    pthread_mutex_unlock(&analyser->mutex);
}

struct analyser_status analyser_get_status(struct analyser *analyser)
{
    pthread_mutex_lock(&analyser->mutex);
    struct analyser_status status = analyser->status;
    pthread_mutex_unlock(&analyser->mutex);
    return status;
}

#include "receiver/ring_reader.h"

#include <math.h>

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/worker.h"

enum {
    BUFFER_BYTES = 1 << 16,
    /* Half the share of a busy core that another thread gets. */
    GUEST_NICENESS = 3,
};

static const double outage_s = 2;
static const double retry_s = 1;
/* How long a batch that the consumer asks for may take, and how late any batch may be. */
static const double max_batch_s = 0.1, batch_margin_s = 0.06;

struct ring_reader {
    struct ring_reader_config config;
    struct worker worker;
    struct ring_cursor cursor;

    /* The thread's own. */
    void *buffer;
    struct ring_span last; /* the last samples given */
    bool is_in_run;        /* no break has been reported since */
    double read_s;
    bool has_seen_samples;
    double rate_hz;
    bool may_batch;         /* not once a wait has brought no samples */
    uint64_t batch_samples; /* to wait for */
    struct backoff backoff;

    pthread_mutex_t mutex;
    double active_until_s;
    uint64_t resumes;
    struct ring_reader_status status;
};

static void report_status(const struct ring_reader *reader)
{
    if (reader->config.consumer->on_status)
        reader->config.consumer->on_status(reader->config.context);
}

static void count_samples(struct ring_reader *reader, uint64_t read, uint64_t skipped)
{
    pthread_mutex_lock(&reader->mutex);
    reader->status.samples_read += read;
    reader->status.samples_skipped += skipped;
    pthread_mutex_unlock(&reader->mutex);
}

static void set_error(struct ring_reader *reader, const struct error *err)
{
    pthread_mutex_lock(&reader->mutex);
    reader->status.error = *err;
    pthread_mutex_unlock(&reader->mutex);
    report_status(reader);
}

void ring_reader_succeed(struct ring_reader *reader)
{
    if (reader->backoff.failures == 0)
        return;
    backoff_reset(&reader->backoff);
    set_error(reader, &(struct error){0});
}

void ring_reader_fail(struct ring_reader *reader, const struct error *err)
{
    const struct ring_reader_config *config = &reader->config;
    backoff_fail(&reader->backoff);
    unsigned failures = reader->backoff.failures;
    if (failures == 1)
        log_error("%s; %s", err->text, config->consequence);
    if (failures == 1 && config->retries_at_once)
        reader->backoff.retry_at_s = 0;
    reader->is_in_run = false;
    if (config->consumer->on_failure)
        count_samples(reader, 0, config->consumer->on_failure(config->context, err, failures));
    set_error(reader, err);
}

void ring_reader_wait_for(struct ring_reader *reader, size_t samples)
{
    if (reader->may_batch)
        reader->batch_samples = (uint64_t)fmin((double)samples, max_batch_s * reader->rate_hz);
}

/* An overrun and the end matter to a consumer even between runs. */
static void end_run(struct ring_reader *reader, enum ring_break reason)
{
    const struct ring_consumer *consumer = reader->config.consumer;
    bool is_news = reader->is_in_run || reason == BREAK_OVERRUN || reason == BREAK_END;
    reader->is_in_run = false;
    struct error err;
    if (is_news && consumer->on_break && !consumer->on_break(reader->config.context, reason, &err))
        ring_reader_fail(reader, &err);
}

static void note_overrun(struct ring_reader *reader, uint64_t skipped)
{
    count_samples(reader, 0, skipped);
    end_run(reader, BREAK_OVERRUN);
}

static bool skip_late_samples(struct ring_reader *reader, const struct ring_span *span)
{
    const struct ring_reader_config *config = &reader->config;
    if (!span->is_paced || config->max_backlog_s == 0)
        return false;
    uint64_t backlog = ring_backlog(config->ring, &reader->cursor);
    if ((double)backlog < config->max_backlog_s * span->params.tuning.sample_rate_hz)
        return false;
    ring_reader_seek_present(reader);
    note_overrun(reader, backlog);
    return true;
}

static bool give_samples(struct ring_reader *reader, struct ring_span *span, struct error *err)
{
    const struct ring_reader_config *config = &reader->config;
    size_t room = BUFFER_BYTES / iq_sample_bytes(span->params.tuning.format);
    void *samples = config->consumer->reserve
                        ? config->consumer->reserve(config->context, span, &room, err)
                        : reader->buffer;
    if (!samples)
        return false;
    span->count = MIN(span->count, room);
    if (!ring_read(config->ring, &reader->cursor, span, samples))
        return true; /* the next peek counts an overrun */
    reader->last = *span;
    reader->is_in_run = true;
    bool ok = config->consumer->on_samples(config->context, span, samples, err);
    reader->read_s = clock_monotonic_s();
    count_samples(reader, span->count, 0);
    return ok;
}

static void consume(struct ring_reader *reader, struct ring_span *span)
{
    const struct ring_reader_config *config = &reader->config;
    if (!reader->has_seen_samples && span->is_paced &&
        !worker_sleep(&reader->worker, clock_monotonic_s() + config->start_delay_s))
        return;
    reader->has_seen_samples = true;
    reader->rate_hz = span->params.tuning.sample_rate_hz;
    /* A sweep's hops come with pauses between them. */
    reader->may_batch = span->is_paced && !span->params.is_sweeping;
    reader->batch_samples = reader->may_batch ? (uint64_t)(config->batch_s * reader->rate_hz) : 0;

    bool is_wanted = !config->consumer->wants || config->consumer->wants(config->context, span);
    if (!is_wanted || span->run != reader->last.run ||
        span->first_sample != reader->last.first_sample + reader->last.count)
        end_run(reader, BREAK_GAP);
    struct error err;
    if (!is_wanted || !backoff_is_due(&reader->backoff)) {
        if (ring_read(config->ring, &reader->cursor, span, NULL) && is_wanted)
            count_samples(reader, 0, span->count);
    } else if (!skip_late_samples(reader, span) && !give_samples(reader, span, &err)) {
        ring_reader_fail(reader, &err);
    }
}

static void wait_for_samples(struct ring_reader *reader, double deadline_s)
{
    const struct ring_reader_config *config = &reader->config;
    double now_s = clock_monotonic_s();
    if (reader->last.is_paced && now_s >= reader->read_s + outage_s)
        end_run(reader, BREAK_OUTAGE);
    if (reader->last.is_paced && reader->is_in_run)
        deadline_s = fmin(deadline_s, reader->read_s + outage_s);

    struct error err;
    if (config->consumer->on_idle &&
        !config->consumer->on_idle(config->context, reader->read_s, &deadline_s, &err))
        ring_reader_fail(reader, &err);

    /* A batch that is never completed must not keep its first samples waiting. */
    if (reader->batch_samples > 0)
        deadline_s = fmin(deadline_s,
                          now_s + batch_margin_s + (double)reader->batch_samples / reader->rate_hz);
    ring_request_wake(config->ring, &reader->cursor,
                      CLAMP(reader->batch_samples, 1, ring_capacity(config->ring) / 4 + 1));
    reader->batch_samples = 0;
    reader->may_batch = false;
    worker_wait(&reader->worker, deadline_s);
}

/* Returns false at the end of the input. */
static bool step(struct ring_reader *reader, double active_until_s)
{
    worker_heartbeat(&reader->worker);
    struct ring_span span;
    uint64_t skipped = 0;
    enum ring_result result = ring_peek(reader->config.ring, &reader->cursor, &span, &skipped);
    if (skipped > 0)
        note_overrun(reader, skipped);
    if (result == RING_SAMPLES)
        consume(reader, &span);
    else if (result == RING_EMPTY)
        wait_for_samples(reader, active_until_s);
    else
        end_run(reader, BREAK_END);
    return result != RING_ENDED;
}

/* Reads until it is paused or the input ends. A resume that comes meanwhile keeps it going. */
static void read_while_active(struct ring_reader *reader)
{
    bool has_input = true;
    pthread_mutex_lock(&reader->mutex);
    while (has_input && clock_monotonic_s() < reader->active_until_s &&
           !worker_is_stopping(&reader->worker)) {
        double active_until_s = reader->active_until_s;
        uint64_t resumes = reader->resumes;
        pthread_mutex_unlock(&reader->mutex);
        has_input = step(reader, active_until_s);
        pthread_mutex_lock(&reader->mutex);
        has_input |= resumes != reader->resumes;
    }
    reader->status.is_active = false;
    reader->status.has_finished = !has_input;
    reader->active_until_s = 0;
    pthread_mutex_unlock(&reader->mutex);
}

static void run(void *context)
{
    struct ring_reader *reader = context;
    if (reader->config.is_low_priority)
        worker_lower_priority(&reader->worker, GUEST_NICENESS);
    do {
        if (!ring_reader_get_status(reader).is_active)
            continue;
        read_while_active(reader);
        reader->is_in_run = false;
        if (reader->config.consumer->on_pause)
            reader->config.consumer->on_pause(reader->config.context);
        report_status(reader);
    } while (worker_wait(&reader->worker, INFINITY));
    ring_detach(reader->config.ring, &reader->cursor);
}

struct ring_reader *ring_reader_create(const struct ring_reader_config *config)
{
    struct ring_reader *reader = g_new(struct ring_reader, 1);
    *reader =
        (struct ring_reader){.config = *config,
                             .cursor = {config->sets_pace, worker_wake, .context = &reader->worker},
                             .buffer = config->consumer->reserve ? NULL : g_malloc(BUFFER_BYTES),
                             .backoff = {.first_s = retry_s, .max_s = retry_s}};
    ring_attach(config->ring, &reader->cursor);
    return reader;
}

void ring_reader_stop(struct ring_reader *reader)
{
    worker_stop(&reader->worker);
}

void ring_reader_destroy(struct ring_reader *reader)
{
    if (!reader)
        return;
    worker_join(&reader->worker);
    ring_detach(reader->config.ring, &reader->cursor);
    g_free(reader->buffer);
    g_free(reader);
}

bool ring_reader_resume(struct ring_reader *reader, size_t back_samples, struct error *err)
{
    pthread_mutex_lock(&reader->mutex);
    if (!reader->status.is_active)
        ring_seek(reader->config.ring, &reader->cursor, back_samples);
    bool ok = reader->worker.is_joinable ||
              worker_start(&reader->worker, reader->config.name, run, reader, err);
    reader->status.is_active = ok;
    reader->status.has_finished = false;
    reader->active_until_s = INFINITY;
    reader->resumes++;
    pthread_mutex_unlock(&reader->mutex);
    worker_wake(&reader->worker);
    return ok;
}

void ring_reader_pause(struct ring_reader *reader)
{
    pthread_mutex_lock(&reader->mutex);
    bool was_wanted = isinf(reader->active_until_s);
    reader->active_until_s = clock_monotonic_s() + reader->config.linger_s;
    pthread_mutex_unlock(&reader->mutex);
    if (was_wanted)
        worker_wake(&reader->worker);
}

void ring_reader_seek_present(struct ring_reader *reader)
{
    ring_seek(reader->config.ring, &reader->cursor, 0);
}

struct ring_reader_status ring_reader_get_status(struct ring_reader *reader)
{
    pthread_mutex_lock(&reader->mutex);
    struct ring_reader_status status = reader->status;
    pthread_mutex_unlock(&reader->mutex);
    status.stuck_s = worker_stuck_s(&reader->worker);
    return status;
}

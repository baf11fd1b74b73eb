/* The supervisor thread: opens the device, tunes it, monitors it, and retries when it fails. */
#include "source/supervisor.h"

#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"

#define MONITOR_PERIOD_S 0.2
#define STALL_S 2.0
#define FIRST_RETRY_S 0.25
#define MAX_POLL_PERIOD_S 1.0
#define MAX_RETRY_S 60.0

enum outcome {
    OUTCOME_CONTINUE,
    OUTCOME_RESTART, /* the stream, for new settings or the next hop */
    OUTCOME_STALLED,
    OUTCOME_ABSENT,
    OUTCOME_FAILED,
    OUTCOME_REFUSED, /* the device that was opened cannot take these settings */
    OUTCOME_ENDED,
    OUTCOME_STOPPED,
};

struct supervisor {
    struct source *source;
    struct reader reader;
    struct source_config config; /* the latest request taken */
    uint64_t generation;
    uint32_t hop;              /* of a sweep; its frequency is the config's */
    struct source_config sent; /* to the backend's `tune` */
    bool has_sent;             /* since the device was opened */
    /* Drivers print at every open, so a device that gives no samples is opened ever less often. */
    struct backoff after_failure, after_stall, after_absence;
    double streaming_since_s;
    struct error err;
};

static bool same_stream(const struct source_config *a, const struct source_config *b)
{
    /* Any request restarts a sweep. */
    return a->format == b->format && a->sample_rate_hz == b->sample_rate_hz && !a->is_sweeping &&
           !b->is_sweeping;
}

static bool same_config(const struct source_config *a, const struct source_config *b)
{
    return same_stream(a, b) && a->frequency_hz == b->frequency_hz &&
           same_or_unknown(a->gain_db, b->gain_db) && a->ppm == b->ppm &&
           a->bias_tee == b->bias_tee && a->direct_sampling == b->direct_sampling;
}

/* A request may have been resolved before the device was known, so it is checked again. */
static bool take_request(struct supervisor *self)
{
    struct source *source = self->source;
    pthread_mutex_lock(&source->lock);
    self->config = source->requested;
    self->generation = source->requested_generation;
    if (source->has_request)
        self->hop = 0;
    source->has_request = false;
    pthread_mutex_unlock(&source->lock);
    if (self->config.is_sweeping)
        self->config.frequency_hz = hops_frequency_hz(&self->config.hops, self->hop);
    return capabilities_fit(&source->capabilities, &self->config, &self->err);
}

static bool tune(struct supervisor *self)
{
    struct source *source = self->source;
    if (!source->backend->tune)
        return true;
    bool ok = source->backend->tune(source->device, self->has_sent ? &self->sent : NULL,
                                    &self->config, &self->err);
    self->sent = self->config;
    self->has_sent = true;
    source->reservation.is_confirmed |= ok;
    return ok;
}

static enum outcome retune(struct supervisor *self)
{
    struct source *source = self->source;
    pthread_mutex_lock(&source->lock);
    self->reader.tuned_s = INFINITY;
    pthread_mutex_unlock(&source->lock);
    if (!tune(self))
        return OUTCOME_FAILED;

    pthread_mutex_lock(&source->lock);
    self->reader.tuned_s = clock_monotonic_s();
    reader_set_tuning(&self->reader, &self->config, self->generation);
    self->reader.starts_run = true;
    self->reader.hop_samples = 0;
    pthread_mutex_unlock(&source->lock);
    return OUTCOME_CONTINUE;
}

static enum outcome next_hop(struct supervisor *self)
{
    struct source_config *config = &self->config;
    do {
        self->hop = (self->hop + 1) % config->hops.count;
        config->frequency_hz = hops_frequency_hz(&config->hops, self->hop);
    } while (!capabilities_can_tune(&self->source->capabilities, config));
    return self->source->backend->tune ? retune(self) : OUTCOME_RESTART;
}

static enum outcome apply_request(struct supervisor *self)
{
    struct source *source = self->source;
    struct source_config before = self->config;
    if (!take_request(self))
        return OUTCOME_REFUSED;
    if (!same_config(&before, &self->config))
        return source->backend->tune && same_stream(&before, &self->config) ? retune(self)
                                                                            : OUTCOME_RESTART;
    pthread_mutex_lock(&source->lock);
    self->reader.tuning.generation = self->generation;
    pthread_mutex_unlock(&source->lock);
    return OUTCOME_CONTINUE;
}

/* A device that fails soon after each start has not recovered, but is retried within a second. */
static void note_samples(struct supervisor *self)
{
    bool has_lasted = clock_monotonic_s() - self->streaming_since_s > STALL_S;
    self->after_failure.failures = has_lasted ? 0 : MIN(self->after_failure.failures, 2);
    backoff_reset(&self->after_stall);
}

/* Waits briefly for an event, then checks the running stream once. */
static enum outcome monitor(struct supervisor *self)
{
    struct source *source = self->source;
    struct reader *reader = &self->reader;
    double began_s = clock_monotonic_s();
    if (!worker_wait(&source->supervisor, began_s + MONITOR_PERIOD_S))
        return OUTCOME_STOPPED;

    pthread_mutex_lock(&source->lock);
    /* Time for which the whole process was suspended is not the device's silence. */
    if (!reader->is_in_sink)
        reader->silent_s += fmin(clock_monotonic_s() - began_s, 2 * MONITOR_PERIOD_S);
    if (reader->has_delivered)
        note_samples(self);
    bool is_stalled = reader->silent_s >= STALL_S;
    bool has_finished_hop = reader_has_finished_hop(reader);
    pthread_mutex_unlock(&source->lock);

    if (reader->has_returned) {
        self->err = reader->failure;
        return reader->has_failed ? OUTCOME_FAILED : OUTCOME_ENDED;
    }
    if (is_stalled)
        source_set_state(source, SOURCE_STALLED, source->backend->stall_error);
    if (is_stalled && !source->backend->is_pipe && backoff_is_due(&self->after_stall))
        return OUTCOME_STALLED;
    if (source->has_request)
        return apply_request(self);
    return has_finished_hop ? next_hop(self) : OUTCOME_CONTINUE;
}

static enum outcome run_stream(struct supervisor *self)
{
    if (!take_request(self))
        return OUTCOME_REFUSED;
    if (!tune(self) ||
        !reader_start(&self->reader, self->source, &self->config, self->generation, &self->err))
        return OUTCOME_FAILED;
    self->streaming_since_s = clock_monotonic_s();
    enum outcome outcome;
    do
        outcome = monitor(self);
    while (outcome == OUTCOME_CONTINUE);
    reader_stop(&self->reader);
    return outcome;
}

static enum open_result open_device(struct supervisor *self)
{
    struct source *source = self->source;
    if (!source->backend->open)
        return OPEN_DONE;
    struct capabilities capabilities = source->capabilities;
    enum open_result result = source->backend->open(source->device, &capabilities, &self->err);
    if (result != OPEN_DONE)
        return result;

    if (capabilities.status.warning &&
        capabilities.status.warning != source->capabilities.status.warning)
        log_warning("%s%s", source->log_prefix, capabilities.status.warning);
    pthread_mutex_lock(&source->lock);
    source->capabilities = capabilities;
    pthread_mutex_unlock(&source->lock);
    source_notify(source);
    return OPEN_DONE;
}

static enum outcome run_device(struct supervisor *self)
{
    enum open_result opened = open_device(self);
    if (opened != OPEN_DONE)
        return opened == OPEN_ABSENT ? OUTCOME_ABSENT : OUTCOME_FAILED;
    backoff_reset(&self->after_absence);
    self->has_sent = false;
    self->hop = 0;
    enum outcome outcome;
    do
        outcome = run_stream(self);
    while (outcome == OUTCOME_RESTART);
    if (self->source->backend->close)
        self->source->backend->close(self->source->device, self->has_sent ? &self->sent : NULL);
    return outcome;
}

/* Reports why no samples flow, and waits until the next attempt is due or the source stops. */
static void wait_to_retry(struct supervisor *self, enum outcome outcome)
{
    struct source *source = self->source;
    struct worker *worker = &source->supervisor;
    if (outcome == OUTCOME_STALLED) { /* the wait is spent listening to the reopened device */
        backoff_fail(&self->after_stall);
        return;
    }
    if (outcome == OUTCOME_ENDED) {
        source_set_state(source, SOURCE_ENDED, "the input has ended");
        worker_sleep(worker, INFINITY);
        return;
    }
    source_set_state(source, SOURCE_WAITING, self->err.text);
    if (outcome == OUTCOME_ABSENT) {
        backoff_reset(&self->after_failure);
        backoff_reset(&self->after_stall);
        worker_sleep(worker, backoff_fail(&self->after_absence));
        return;
    }
    /* New settings may cure a refusal, and so may another device in this one's place. */
    bool is_refused = outcome == OUTCOME_REFUSED ||
                      (source->capabilities.status.is_radio && self->err.code == ERROR_INVALID);
    double retry_at_s = backoff_fail(&self->after_failure);
    while (!(is_refused && source->has_request) && !backoff_is_due(&self->after_failure) &&
           worker_wait(worker, retry_at_s)) {
    }
}

void supervisor_run(void *context)
{
    struct source *source = context;
    struct supervisor self = {
        .source = source,
        .after_failure = {.first_s = FIRST_RETRY_S, .max_s = MAX_RETRY_S},
        .after_stall = {.first_s = 2 * STALL_S, .max_s = MAX_RETRY_S},
        .after_absence = {.first_s = FIRST_RETRY_S, .max_s = MAX_POLL_PERIOD_S},
    };
    while (!worker_is_stopping(&source->supervisor)) {
        enum outcome outcome = run_device(&self);
        if (!source->reservation.is_confirmed)
            reservation_cancel(&source->reservation);
        pthread_mutex_lock(&source->lock);
        source->had_outage = true;
        pthread_mutex_unlock(&source->lock);
        /* An open that the stop aborted is no failure to report. */
        if (!worker_is_stopping(&source->supervisor))
            wait_to_retry(&self, outcome);
    }
}

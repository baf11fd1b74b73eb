/* The supervisor thread: opens the device, tunes it, monitors it, and retries when it fails. */
#include "source/supervisor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"

#define MONITOR_PERIOD_S 0.2
#define STALL_S 2.0
#define FIRST_RETRY_S 0.25
#define MAX_POLL_PERIOD_S 1.0
#define MAX_RETRY_S 60.0

/* Drivers take a correction only with the rate, and a radio's blocks are sized at its start. */
static bool same_stream(const struct supervisor *self, const struct source_config *before)
{
    const struct source_config *now = &self->config;
    /* Any request restarts a sweep. */
    return before->format == now->format && before->sample_rate_hz == now->sample_rate_hz &&
           before->ppm == now->ppm && !before->is_sweeping && !now->is_sweeping &&
           (before->block_s == now->block_s || !self->source->backend->tune);
}

static bool same_tuning(const struct source_config *a, const struct source_config *b)
{
    return a->frequency_hz == b->frequency_hz && same_or_unknown(a->gain_db, b->gain_db) &&
           a->bias_tee == b->bias_tee && a->direct_sampling == b->direct_sampling;
}

/* A request may have been resolved before the device was known, so it is checked again. */
static bool take_request(struct supervisor *self)
{
    struct source *source = self->source;
    pthread_mutex_lock(&source->lock);
    self->config = source->requested;
    self->generation = source->requested_generation;
    bool is_new = atomic_exchange(&source->has_request, false);
    if (is_new)
        gain_monitor_restart(&source->monitor, self->config.hops.count, clock_raw_s());
    pthread_mutex_unlock(&source->lock);
    if (is_new || !self->has_sent)
        hopping_restart(self, is_new);
    if (!capabilities_fit(&source->capabilities, &self->config, &self->err))
        return false;
    gain_take_request(self, is_new);
    return true;
}

enum tune_result supervisor_tune(struct supervisor *self)
{
    struct source *source = self->source;
    const struct source_config *sent = self->has_sent ? &self->sent : NULL;
    enum tune_result result =
        source->backend->tune
            ? source->backend->tune(source->device, sent, &self->config, &self->err)
            : TUNE_DONE;
    bool was_powered = sent && sent->bias_tee;
    self->sent = self->config;
    self->has_sent = true;
    if (result == TUNE_NO_LOCK) {
        self->sent.frequency_hz = NAN;
        self->sent.bias_tee &= was_powered;
    } else if (result == TUNE_FAILED) { /* so that `close` switches it off */
        self->sent.bias_tee |= was_powered;
    }
    source->reservation.is_confirmed |= result == TUNE_DONE;
    return result;
}

static enum outcome tune(struct supervisor *self)
{
    if (self->config.is_sweeping)
        return hopping_tune(self);
    enum tune_result result = supervisor_tune(self);
    if (result == TUNE_NO_LOCK)
        error_set(&self->err, ERROR_INVALID,
                  "the tuner does not lock at %s; trying again (many do not when warm: cool it, or "
                  "choose another frequency)",
                  quantity_format(self->config.frequency_hz, "Hz").text);
    return result == TUNE_DONE ? OUTCOME_CONTINUE : OUTCOME_FAILED;
}

enum outcome supervisor_retune(struct supervisor *self)
{
    struct source *source = self->source;
    if (!source->backend->tune)
        return OUTCOME_RESTART;
    pthread_mutex_lock(&source->lock);
    self->reader.tuned_s = INFINITY;
    pthread_mutex_unlock(&source->lock);
    enum outcome outcome = tune(self);
    if (outcome != OUTCOME_CONTINUE)
        return outcome;

    pthread_mutex_lock(&source->lock);
    self->reader.tuned_s = clock_raw_s();
    self->reader.starts_run = true;
    self->reader.hop_samples = 0;
    reader_set_tuning(self);
    pthread_mutex_unlock(&source->lock);
    return OUTCOME_CONTINUE;
}

static enum outcome apply_request(struct supervisor *self)
{
    struct source *source = self->source;
    struct source_config before = self->config;
    if (!take_request(self))
        return OUTCOME_REFUSED;
    if (!same_stream(self, &before))
        return OUTCOME_RESTART;
    if (!same_tuning(&before, &self->config))
        return supervisor_retune(self);
    pthread_mutex_lock(&source->lock);
    reader_set_tuning(self);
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

enum outcome supervisor_wait(struct supervisor *self)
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
    pthread_mutex_unlock(&source->lock);

    if (reader->has_returned) {
        self->err = reader->failure;
        return reader->has_failed ? OUTCOME_FAILED : OUTCOME_ENDED;
    }
    if (is_stalled)
        source_set_state(source, SOURCE_STALLED, source->backend->stall_error);
    if (is_stalled && !source->backend->is_pipe && backoff_is_due(&self->after_stall))
        return OUTCOME_STALLED;
    return OUTCOME_CONTINUE;
}

static enum outcome step(struct supervisor *self)
{
    struct source *source = self->source;
    if (source->has_request)
        return apply_request(self);
    if (self->automatic.needs_search)
        return gain_search(self);
    enum outcome outcome = supervisor_wait(self);
    if (outcome != OUTCOME_CONTINUE || source->has_request)
        return outcome;
    gain_review(self);
    pthread_mutex_lock(&source->lock);
    bool has_finished_hop = reader_has_finished_hop(&self->reader);
    pthread_mutex_unlock(&source->lock);
    if (!has_finished_hop)
        return OUTCOME_CONTINUE;
    hopping_advance(self);
    return supervisor_retune(self);
}

static enum outcome run_stream(struct supervisor *self)
{
    if (!take_request(self))
        return OUTCOME_REFUSED;
    enum outcome outcome = tune(self);
    if (outcome != OUTCOME_CONTINUE)
        return outcome;
    if (!reader_start(self))
        return OUTCOME_FAILED;
    self->streaming_since_s = clock_monotonic_s();
    do
        outcome = step(self);
    while (outcome == OUTCOME_CONTINUE || outcome == OUTCOME_REQUESTED);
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
    const char *refusal = self->source->capabilities.refusal;
    enum outcome outcome = refusal ? OUTCOME_FAILED : OUTCOME_RESTART;
    if (refusal)
        error_set(&self->err, ERROR_DEVICE, "%s", refusal);
    while (outcome == OUTCOME_RESTART)
        outcome = run_stream(self);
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
    g_free(self.hopping.states);
}

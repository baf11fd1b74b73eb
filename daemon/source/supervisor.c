/* The control thread: opens the device, tunes it, watches it, and tries again when it fails. */
#include "source/supervisor.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "source/capabilities.h"

#define WATCH_PERIOD_S 0.2
#define STALL_S 2.0
#define LONGEST_LOOK_PERIOD_S 1.0 /* for an absent device */
#define FIRST_BACK_OFF_S 0.25
#define LONGEST_BACK_OFF_S 60.0

enum outcome {
    OUTCOME_GOES_ON,
    OUTCOME_RESTART, /* the stream, for new settings or the next hop */
    OUTCOME_STALLED,
    OUTCOME_ABSENT,
    OUTCOME_FAILED,
    OUTCOME_REFUSED, /* these settings do not suit the device that turned up */
    OUTCOME_ENDED,
    OUTCOME_STOPPED,
};

struct supervisor {
    struct source *source;
    struct reader reader;
    struct source_config config; /* the latest request taken */
    uint64_t generation;
    uint32_t hop; /* of a sweep; its frequency is the config's */
    /* Both double while the device gives nothing, since drivers print at every open. */
    double back_off_s, patience_s;
    double look_period_s;
    double streaming_since_s;
    struct error err;
};

static void reset_back_off(struct supervisor *self)
{
    self->back_off_s = FIRST_BACK_OFF_S;
    self->patience_s = STALL_S;
}

static bool same_stream(const struct source_config *a, const struct source_config *b)
{
    /* Any request starts a sweep afresh. */
    return a->format == b->format && a->sample_rate_hz == b->sample_rate_hz && !a->is_sweeping &&
           !b->is_sweeping;
}

static bool same_config(const struct source_config *a, const struct source_config *b)
{
    return same_stream(a, b) && a->frequency_hz == b->frequency_hz &&
           backend_same_gain(a->gain_db, b->gain_db) && a->ppm == b->ppm &&
           a->bias_tee == b->bias_tee && a->direct_sampling == b->direct_sampling;
}

/* A request may have been resolved before the device was known, so it is checked again. */
static bool take_request(struct supervisor *self)
{
    struct source *source = self->source;
    pthread_mutex_lock(&source->lock);
    self->config = source->wanted;
    self->generation = source->wanted_generation;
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
    const struct backend *backend = self->source->backend;
    return !backend->tune || backend->tune(self->source->device, &self->config, &self->err);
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
    self->reader.tuning.frequency_hz = self->config.frequency_hz;
    self->reader.tuning.generation = self->generation;
    self->reader.starts_run = true;
    self->reader.hop_samples = 0;
    pthread_mutex_unlock(&source->lock);
    return OUTCOME_GOES_ON;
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

static enum outcome follow_request(struct supervisor *self)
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
    return OUTCOME_GOES_ON;
}

/* One look at a running stream, after a short wait for news. */
static enum outcome watch(struct supervisor *self)
{
    struct source *source = self->source;
    struct reader *reader = &self->reader;
    double began_s = clock_monotonic_s();
    pthread_mutex_lock(&source->lock);
    if (!source->should_stop && !source->has_request && !reader->has_returned &&
        !reader_has_finished_hop(reader))
        clock_wait_until(&source->changed, &source->lock, began_s + WATCH_PERIOD_S);
    /* Time for which the whole process was held up is not the device's silence. */
    if (!reader->is_in_sink)
        reader->silent_s += fmin(clock_monotonic_s() - began_s, 2 * WATCH_PERIOD_S);
    if (reader->has_delivered) {
        /* A device that keeps failing at once has not recovered, but deserves an early try. */
        bool has_lasted = began_s - self->streaming_since_s > STALL_S;
        self->back_off_s =
            has_lasted ? FIRST_BACK_OFF_S : fmin(self->back_off_s, LONGEST_LOOK_PERIOD_S);
        self->patience_s = STALL_S;
    }
    bool should_stop = source->should_stop;
    bool has_request = source->has_request;
    bool has_returned = reader->has_returned;
    bool has_finished_hop = reader_has_finished_hop(reader);
    double silent_s = reader->silent_s;
    pthread_mutex_unlock(&source->lock);

    if (should_stop)
        return OUTCOME_STOPPED;
    if (has_returned) {
        self->err = reader->failure;
        return reader->has_failed ? OUTCOME_FAILED : OUTCOME_ENDED;
    }
    if (silent_s >= STALL_S)
        source_set_state(source, SOURCE_STALLED, source->backend->stall_error);
    if (silent_s >= self->patience_s && !source->backend->is_pipe)
        return OUTCOME_STALLED;
    if (has_request)
        return follow_request(self);
    return has_finished_hop ? next_hop(self) : OUTCOME_GOES_ON;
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
        outcome = watch(self);
    while (outcome == OUTCOME_GOES_ON);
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
    self->look_period_s = 0;
    self->hop = 0;
    enum outcome outcome;
    do
        outcome = run_stream(self);
    while (outcome == OUTCOME_RESTART);
    if (self->source->backend->close)
        self->source->backend->close(self->source->device);
    return outcome;
}

/* Returns false if the source should stop. */
static bool rest(struct source *source, double duration_s, bool until_request)
{
    double deadline_s = clock_monotonic_s() + duration_s;
    pthread_mutex_lock(&source->lock);
    source->had_outage = true;
    while (!source->should_stop && !(until_request && source->has_request)) {
        if (isinf(duration_s))
            pthread_cond_wait(&source->changed, &source->lock);
        else if (!clock_wait_until(&source->changed, &source->lock, deadline_s))
            break;
    }
    bool goes_on = !source->should_stop;
    pthread_mutex_unlock(&source->lock);
    return goes_on;
}

/* Says why no samples flow, and waits until it is time to try again. */
static bool recover(struct supervisor *self, enum outcome outcome)
{
    struct source *source = self->source;
    /* An open that was cut short by the stop is no failure to report. */
    if (outcome == OUTCOME_STOPPED || !rest(source, 0, false))
        return false;
    if (outcome == OUTCOME_ENDED) {
        source_set_state(source, SOURCE_ENDED, "the input has ended");
        return rest(source, INFINITY, false);
    }
    if (outcome == OUTCOME_STALLED) {
        self->patience_s = fmin(2 * self->patience_s, LONGEST_BACK_OFF_S);
        return true;
    }

    source_set_state(source, SOURCE_WAITING, self->err.text);
    if (outcome == OUTCOME_ABSENT) {
        reset_back_off(self);
        self->look_period_s =
            fmin(fmax(2 * self->look_period_s, FIRST_BACK_OFF_S), LONGEST_LOOK_PERIOD_S);
        return rest(source, self->look_period_s, false);
    }
    /* Other settings may cure a refusal, and so may another device in this one's place. */
    bool is_refused = outcome == OUTCOME_REFUSED ||
                      (source->capabilities.status.is_radio && self->err.code == ERROR_INVALID);
    double pause_s = self->back_off_s;
    self->back_off_s = fmin(2 * pause_s, LONGEST_BACK_OFF_S);
    return rest(source, pause_s, is_refused);
}

void *supervisor_run(void *context)
{
    struct source *source = context;
    struct supervisor self = {.source = source};
    reset_back_off(&self);
    while (recover(&self, run_device(&self))) {
    }

    pthread_mutex_lock(&source->lock);
    source->has_stopped = true;
    bool is_abandoned = source->is_abandoned;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    if (is_abandoned)
        source_free(source);
    return NULL;
}

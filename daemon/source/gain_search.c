/* Chooses a radio's gain from samples that nobody else sees, so that each generation has one gain.
 * gain_control.h has the rules. Supervisor thread. */
#include "base/clock.h"
#include "base/log.h"
#include "source/supervisor.h"

#define PROBE_S 0.03
/* Long enough that most bursts fill less than half of it. */
#define CONFIRM_S 0.3

enum {
    MAX_PROBES = 8,
    HOP_PROBE_SAMPLES = 8192,
};

/* Fine tuning, or other bins over the same span, keep the gain. */
static bool hears_the_same(const struct source_config *a, const struct source_config *b)
{
    double near_hz = a->sample_rate_hz / 8;
    if (a->is_sweeping != b->is_sweeping || a->sample_rate_hz != b->sample_rate_hz ||
        a->bias_tee != b->bias_tee)
        return false;
    if (!a->is_sweeping)
        return fabs(a->frequency_hz - b->frequency_hz) < near_hz;
    const struct bins *x = &a->hops.bins, *y = &b->hops.bins;
    return fabs(x->start_hz - y->start_hz) < near_hz &&
           fabs(x->count * x->bin_hz - y->count * y->bin_hz) < near_hz;
}

void gain_take_request(struct supervisor *self, bool is_new_request)
{
    struct automatic_gain *automatic = &self->automatic;
    const struct capabilities *radio = &self->source->capabilities;
    struct source_config *config = &self->config;
    bool has_gain = capabilities_has_gain(radio, config);
    if (!has_gain || !isnan(config->gain_db)) {
        *automatic = (struct automatic_gain){0};
        config->gain_db = has_gain ? config->gain_db : NAN;
        return;
    }
    if (!automatic->is_on || !hears_the_same(&automatic->chosen_for, config)) {
        double first_db = gain_first_db(radio);
        *automatic = (struct automatic_gain){
            true, radio->status.is_radio, *config, first_db, INFINITY, first_db};
    } else if (is_new_request && automatic->advised_db != automatic->gain_db) {
        /* A clipped input does not show by how much, so a fall is the start of a search. */
        automatic->needs_search = automatic->advised_db < automatic->gain_db;
        automatic->gain_db = automatic->ceiling_db = automatic->advised_db;
    }
    /* Another radio, with other steps, may have taken this one's place. */
    config->gain_db = gain_step_db(radio, automatic->gain_db);
    automatic->gain_db = automatic->advised_db = config->gain_db;
}

static enum outcome measure(struct supervisor *self, double samples, struct input_level *level)
{
    struct source *source = self->source;
    struct probe *probe = &self->reader.probe;
    pthread_mutex_lock(&source->lock);
    *probe = (struct probe){.samples_left = (uint64_t)samples};
    enum outcome outcome = OUTCOME_CONTINUE;
    while (probe->samples_left > 0 && outcome == OUTCOME_CONTINUE) {
        pthread_mutex_unlock(&source->lock);
        outcome = supervisor_wait(self);
        if (outcome == OUTCOME_CONTINUE && source->has_request)
            outcome = OUTCOME_REQUESTED;
        pthread_mutex_lock(&source->lock);
    }
    probe->samples_left = 0;
    *level = (struct input_level){gain_quantile(probe->peaks_dbfs, probe->pieces, 0.5),
                                  gain_quantile(probe->noises_dbfs, probe->pieces, 0.5)};
    pthread_mutex_unlock(&source->lock);
    return outcome;
}

static void set_gain(struct supervisor *self, double gain_db)
{
    struct automatic_gain *automatic = &self->automatic;
    if (gain_db < automatic->gain_db)
        automatic->ceiling_db = gain_db;
    self->config.gain_db = automatic->gain_db = automatic->advised_db = gain_db;
}

static double next_gain_db(const struct supervisor *self, struct input_level level)
{
    const struct automatic_gain *automatic = &self->automatic;
    return fmin(gain_next_db(&self->source->capabilities, automatic->gain_db, level),
                automatic->ceiling_db);
}

/* Steps until the gain suits the present frequency. `level` is the last that was measured. */
static enum outcome settle(struct supervisor *self, bool may_rise, struct input_level *level)
{
    double rate_hz = self->config.sample_rate_hz;
    for (unsigned probes = 0; probes < MAX_PROBES; probes++) {
        double gain_db = self->automatic.gain_db;
        enum outcome outcome =
            measure(self, may_rise ? PROBE_S * rate_hz : HOP_PROBE_SAMPLES, level);
        if (outcome == OUTCOME_CONTINUE && isinf(self->automatic.ceiling_db) &&
            next_gain_db(self, *level) < gain_db)
            outcome = measure(self, CONFIRM_S * rate_hz, level);
        double next_db = next_gain_db(self, *level);
        if (outcome != OUTCOME_CONTINUE || next_db == gain_db || (next_db > gain_db && !may_rise))
            return outcome;
        set_gain(self, next_db);
        if ((outcome = supervisor_retune(self)) != OUTCOME_CONTINUE)
            return outcome;
    }
    return OUTCOME_CONTINUE;
}

/* One quick pass: any hop can lower the gain, and the noise of most can raise it afterwards. */
static enum outcome search_sweep(struct supervisor *self)
{
    g_autofree double *noises_dbfs = g_new(double, self->config.hops.count);
    size_t visits = 0;
    double peak_dbfs = -INFINITY;
    uint32_t hop;
    do {
        struct input_level level;
        enum outcome outcome = settle(self, false, &level);
        if (outcome != OUTCOME_CONTINUE)
            return outcome;
        if (visits == 0)
            source_clear_error(self->source);
        noises_dbfs[visits++] = level.noise_dbfs;
        peak_dbfs = fmax(peak_dbfs, level.peak_dbfs);
        hop = self->hopping.hop;
        hopping_advance(self);
        if ((outcome = supervisor_retune(self)) != OUTCOME_CONTINUE)
            return outcome;
    } while (self->hopping.hop > hop);
    struct input_level whole = {peak_dbfs, gain_quantile(noises_dbfs, visits, 0.25)};
    set_gain(self, fmax(next_gain_db(self, whole), self->automatic.gain_db));
    self->hopping.hop = 0;
    self->hopping.place = HOP_STARTS_FIRST_SWEEP;
    return OUTCOME_CONTINUE;
}

enum outcome gain_search(struct supervisor *self)
{
    bool is_hopping = backend_is_hopping(&self->config);
    struct input_level level;
    enum outcome outcome = is_hopping ? search_sweep(self) : settle(self, true, &level);
    if (outcome != OUTCOME_CONTINUE)
        return outcome;
    self->automatic.needs_search = false;
    if (is_hopping)
        return supervisor_retune(self);
    pthread_mutex_lock(&self->source->lock);
    reader_set_tuning(self);
    pthread_mutex_unlock(&self->source->lock);
    return OUTCOME_CONTINUE;
}

void gain_review(struct supervisor *self)
{
    struct source *source = self->source;
    struct automatic_gain *automatic = &self->automatic;
    if (!automatic->is_on || !source->capabilities.status.is_radio ||
        automatic->advised_db != automatic->gain_db)
        return;
    pthread_mutex_lock(&source->lock);
    automatic->advised_db =
        gain_monitor_advise(&source->monitor, &source->capabilities, automatic->gain_db,
                            source->gain_holds == 0, clock_raw_s());
    bool should_change = automatic->advised_db != automatic->gain_db;
    source->wants_generation = should_change && !source->has_request;
    pthread_mutex_unlock(&source->lock);
    if (!should_change)
        return;
    log_info("%s%s the gain from %.1f dB", source->log_prefix,
             automatic->advised_db < automatic->gain_db ? "the input keeps clipping; lowering"
                                                        : "there is room again; raising",
             automatic->gain_db);
    source_notify(source);
}

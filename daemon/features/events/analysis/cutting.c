#include "features/events/analysis/cutting.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/log.h"
#include "features/events/identify/identify.h"

enum {
    FEW_DECODING = 8,
    /* The decoders' queue takes this much, if small cuts count as the least. */
    MAX_UNDRAINED_BYTES = 32 << 20,
    LEAST_CUT_BYTES = 1 << 19,
};

/* The share of a core that analysis may take, and the CPU time that it may save up. */
static const double core_share = 0.25, max_credit_s = 1;
/* What must be left of that to look at a click or a spark, and to decode. */
static const double minor_reserve_s = 0.5, decoding_reserve_s = 0.25;
static const double click_s = 0.004, spark_hz = 400e3;
/* What other processes are taken to spend on each cut, and on each second of it. */
static const double decoder_cpu_s = 0.003, decoder_cpu_share = 0.02;
/* How far the decoders may lag when they get another cut, if few wait or many. */
static const double max_lag_s = 0.8, max_crowded_lag_s = 0.25;
static const double first_retry_s = 2, max_retry_s = 60;
/* How well a decoder knows where a message began. */
static const double offset_slack_s = 0.005;

void cutting_clear(struct cutting *cutting)
{
    channel_cutter_destroy(cutting->cutter);
}

struct error cutting_error(struct cutting *cutting)
{
    pthread_mutex_lock(&cutting->mutex);
    struct error error = cutting->error;
    pthread_mutex_unlock(&cutting->mutex);
    return error;
}

/* `err` is NULL after a success. */
static void note_result(struct cutting *cutting, const struct error *err)
{
    if (!err && cutting->backoff.failures == 0)
        return;
    if (err && cutting->backoff.failures == 0)
        log_error("%s; events are not identified or decoded until that works", err->text);
    cutting->backoff.first_s = first_retry_s;
    cutting->backoff.max_s = max_retry_s;
    if (err)
        backoff_fail(&cutting->backoff);
    else
        backoff_reset(&cutting->backoff);
    pthread_mutex_lock(&cutting->mutex);
    cutting->error = err ? *err : (struct error){0};
    pthread_mutex_unlock(&cutting->mutex);
}

uint64_t cutting_reach(const struct cutting *cutting)
{
    return ring_capacity(cutting->config->ring) / 2;
}

static double count_credit_s(struct cutting *cutting)
{
    double now_s = clock_monotonic_s(), cpu_s = clock_thread_cpu_s();
    double earned_s =
        cutting->credited_s ? core_share * (now_s - cutting->credited_s) : max_credit_s;
    cutting->credit_s = fmin(cutting->credit_s + earned_s - (cpu_s - cutting->cpu_s), max_credit_s);
    cutting->credited_s = now_s;
    cutting->cpu_s = cpu_s;
    return cutting->credit_s;
}

bool cutting_has_time(struct cutting *cutting, const struct event *event)
{
    bool is_minor = event->duration_s < click_s || event->bandwidth_hz > spark_hz;
    return cutting->is_lossless || count_credit_s(cutting) > (is_minor ? minor_reserve_s : 0);
}

static bool build_cutter(struct cutting *cutting)
{
    struct error err;
    cutting->ready_s = INFINITY;
    cutting->cutter = channel_cutter_create(cutting->config->opencl, &err);
    malloc_trim(0); /* building a kernel leaves megabytes of free heap behind */
    cutting->cpu_s = clock_thread_cpu_s();
    cutting->ready_s = clock_monotonic_s();
    if (!cutting->cutter)
        note_result(cutting, &err);
    return cutting->cutter != NULL;
}

static bool is_ready(struct cutting *cutting)
{
    return backoff_is_due(&cutting->backoff) && (cutting->cutter || build_cutter(cutting));
}

struct ring_cut *cutting_open(struct cutting *cutting, const struct cut_plan *plan)
{
    struct ring_cut_request request = {plan->first_sample, plan->anchor_sample, plan->centre_hz,
                                       plan->bandwidth_hz, plan->rate_hz};
    struct error ignored;
    struct ring_cut *cut = is_ready(cutting) ? ring_cut_open(cutting->cutter, cutting->config->ring,
                                                             &request, &ignored)
                                             : NULL;
    /* A recording or a pipe may come from a radio too. */
    if (cut)
        ring_cut_remove_dc(cut);
    return cut;
}

bool cutting_advance(struct cutting *cutting, struct ring_cut *cut, uint64_t end_sample,
                     bool is_last, GArray *output)
{
    struct error err;
    bool ok = (is_last ? ring_cut_finish : ring_cut_advance)(cut, end_sample, output, &err);
    note_result(cutting, ok ? NULL : &err);
    return ok;
}

struct event_cut cutting_describe(const struct ring_cut *cut, const struct cut_plan *plan,
                                  const GArray *samples, uint64_t first_sample)
{
    const struct ring_cut_info *info = ring_cut_get_info(cut);
    return (struct event_cut){
        (const float complex *)(void *)samples->data, samples->len, plan->rate_hz, plan->centre_hz,
        ((double)first_sample - (double)info->first_sample) / info->params.tuning.sample_rate_hz};
}

bool cutting_identify(struct cutting *cutting, const struct event *event, struct outcome *outcome)
{
    double rate_hz = event->tuning.sample_rate_hz;
    uint64_t count = MIN(event->sample_count, cutting_reach(cutting) * 3 / 4);
    uint64_t start = event_end_sample(event) - count;
    struct identify_needs needs = identify_needs(event->bandwidth_hz, (double)count / rate_hz);
    struct cut_plan plan = {
        .first_sample = start - MIN(start, (uint64_t)(needs.margin_s * rate_hz)),
        .anchor_sample = start,
        .end_sample = start + (uint64_t)((needs.duration_s + needs.margin_s) * rate_hz),
        .centre_hz = event->frequency_hz,
        .bandwidth_hz = needs.passband_hz,
        .rate_hz = fmin(needs.sample_rate_hz, rate_hz)};
    struct ring_cut *cut = cutting_open(cutting, &plan);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(float complex));
    bool ok = cut && cutting_advance(cutting, cut, plan.end_sample, true, samples);
    if (ok) {
        outcome_clear(outcome);
        outcome->cut = cutting_describe(cut, &plan, samples, event->first_sample);
        outcome->samples = g_steal_pointer(&samples);
        outcome->findings = identify(&(struct identify_input){
            outcome->cut.samples, outcome->cut.count, plan.rate_hz, plan.centre_hz,
            event->frequency_hz, event->bandwidth_hz, outcome->cut.start_s, event->duration_s});
    }
    ring_cut_destroy(cut);
    return ok;
}

/* ---- Decoding ---- */

struct job {
    struct cutting *cutting;
    GArray *bursts;
    double start_sample; /* of the cut */
    double end_s;        /* of the signal */
};

static void burst_clear(void *burst)
{
    analysis_item_unref(((struct burst *)burst)->item);
}

GArray *burst_array_create(void)
{
    GArray *bursts = g_array_new(false, false, sizeof(struct burst));
    g_array_set_clear_func(bursts, burst_clear);
    return bursts;
}

static struct decoder_signal signal_of(const struct burst *burst)
{
    return (struct decoder_signal){.frequency_hz = burst->event.frequency_hz,
                                   .bandwidth_hz = burst->event.bandwidth_hz,
                                   .modulation = modulation_names[burst->modulation],
                                   .duration_s = burst->event.duration_s};
}

bool cutting_is_wanted(const struct cutting *cutting, const struct burst *burst)
{
    struct decoder_signal signal = signal_of(burst);
    return decoders_want(cutting->config->decoders, &signal);
}

bool cutting_may_decode(struct cutting *cutting)
{
    if (cutting->is_lossless)
        return true;
    unsigned waiting = cutting->decoding;
    double oldest_s = cutting->submitted_s[(cutting->submitted - waiting) % MAX_DECODING];
    double lag_s = waiting ? clock_monotonic_s() - oldest_s : 0;
    return waiting < MAX_DECODING &&
           lag_s < (waiting < FEW_DECODING ? max_lag_s : max_crowded_lag_s) &&
           count_credit_s(cutting) > decoding_reserve_s;
}

/* The first that waits and has not ended by then, or else the last that waits. */
static struct analysis_item *item_at(const struct job *job, double offset_s)
{
    struct analysis_item *item = NULL;
    for (guint i = 0; i < job->bursts->len; i++) {
        const struct burst *burst = &g_array_index(job->bursts, struct burst, i);
        double end_s = ((double)event_end_sample(&burst->event) - job->start_sample) /
                       burst->event.tuning.sample_rate_hz;
        item = burst->item ? burst->item : item;
        if (burst->item && (isnan(offset_s) || offset_s < end_s - offset_slack_s))
            break;
    }
    return item;
}

static void finish_bursts(GArray *bursts, bool is_shed)
{
    for (guint i = 0; i < bursts->len; i++)
        if (g_array_index(bursts, struct burst, i).item)
            analysis_item_finish(g_array_index(bursts, struct burst, i).item, is_shed);
    g_array_unref(bursts);
}

static void on_decoded(void *context, const struct decoder_message *messages, size_t count)
{
    g_autofree struct job *job = context;
    for (size_t i = 0; i < count; i++)
        analysis_item_add_message(item_at(job, messages[i].offset_s), messages[i].fields,
                                  job->end_s);
    job->cutting->decoding--;
    finish_bursts(job->bursts, false);
}

/* A receiver's decoders refuse what they have no room for, even if its source could wait. */
static void make_room(struct cutting *cutting, size_t bytes)
{
    bytes = MAX(bytes, LEAST_CUT_BYTES);
    if (cutting->undrained_bytes + bytes > MAX_UNDRAINED_BYTES) {
        decoders_drain(cutting->config->decoders);
        cutting->undrained_bytes = 0;
    }
    cutting->undrained_bytes += bytes;
}

void cutting_decode(struct cutting *cutting, GArray *bursts, const struct burst *signal,
                    const struct event_cut *cut)
{
    if (!cut->samples) {
        finish_bursts(bursts, true);
        return;
    }
    const struct event *whole = &signal->event;
    struct job *job = g_new(struct job, 1);
    *job = (struct job){cutting, bursts,
                        (double)whole->first_sample - cut->start_s * whole->tuning.sample_rate_hz,
                        whole->time_s + whole->duration_s};
    struct decoder_cut input = {signal_of(signal), cut->samples, cut->count, cut->sample_rate_hz,
                                cutting->is_lossless};
    if (cutting->is_lossless)
        make_room(cutting, cut->count * sizeof *cut->samples);
    cutting->decoding++;
    if (decoders_submit(cutting->config->decoders, &input, on_decoded, job)) {
        cutting->submitted_s[cutting->submitted++ % MAX_DECODING] = clock_monotonic_s();
        cutting->credit_s -=
            decoder_cpu_s + decoder_cpu_share * (double)cut->count / cut->sample_rate_hz;
        return;
    }
    cutting->decoding--;
    g_free(job);
    struct burst padded = *signal;
    padded.event.duration_s = (double)cut->count / cut->sample_rate_hz;
    finish_bursts(bursts, cutting_is_wanted(cutting, &padded));
}

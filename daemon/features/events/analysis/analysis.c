#include "features/events/analysis/analysis.h"

#include "base/clock.h"
#include "features/events/analysis/examiner.h"
#include "features/events/analysis/repeats.h"

static const double max_delay_s = 2, max_delay_with_build_s = 6, max_closing_s = 0.5;
static const double watch_s = 1;
/* A smaller ring would stop its writer before the detector's next progress. */
static const double least_held_ring_s = 0.9;
/* The examiner gets this many reports of progress after the last event, to decode its group. */
static const unsigned lingering_reports = 8;

struct analysis_stage {
    struct analysis_config config;
    struct examiner *examiner;
    struct worker worker;
    struct repeats repeats; /* that thread's own */

    /* The detector's side. */
    struct event_watch watch;
    unsigned reports_due;

    pthread_mutex_t mutex;
    GQueue items; /* in order; bounded by the longest delay, or by the ring */
    bool is_holding;
    double closing_s; /* monotonic; INFINITY until the close */
    struct analysis_status status;
};

/* ---- Holding back a source without a clock. Call with the mutex held. ---- */

static void let_go(struct analysis_stage *analysis)
{
    if (analysis->is_holding)
        ring_hold(analysis->config.ring, analysis, RING_NO_HOLD);
    analysis->is_holding = false;
}

/* Keeps what cutting_reach promises. */
static void hold_for(struct analysis_stage *analysis, const struct analysis_item *report)
{
    const struct event_progress *progress = &report->progress;
    size_t capacity = ring_capacity(analysis->config.ring);
    if (!report->is_lossless || progress->settled_sample == UINT64_MAX ||
        (double)capacity < least_held_ring_s * progress->watch.tuning.sample_rate_hz)
        return;
    ring_hold(analysis->config.ring, analysis,
              progress->examined_sample - MIN(progress->examined_sample, capacity / 2));
    analysis->is_holding = true;
}

/* ---- Handing on ---- */

static double deadline_of(const struct analysis_stage *analysis, const struct analysis_item *item)
{
    double ready_s = fmax(item->arrived_s, examiner_ready_s(analysis->examiner));
    double deadline_s = fmin(ready_s + max_delay_s, item->arrived_s + max_delay_with_build_s);
    return fmin(item->is_lossless ? INFINITY : deadline_s, analysis->closing_s);
}

static void hand_on_event(struct analysis_stage *analysis, struct analysis_item *item)
{
    struct outcome outcome = analysis_item_take(item);
    g_autofree char *messages =
        repeats_filter(&analysis->repeats, &item->event, outcome.messages, outcome.repeats_end_s);
    struct analysis_result result = {&outcome.findings, outcome.samples ? &outcome.cut : NULL,
                                     messages};
    analysis->config.on_result(analysis->config.context, item->tag, &result);
    pthread_mutex_lock(&analysis->mutex);
    analysis->status.waiting--;
    ++*(outcome.is_shed ? &analysis->status.shed : &analysis->status.analysed);
    pthread_mutex_unlock(&analysis->mutex);
    outcome_clear(&outcome);
}

static void hand_on_report(struct analysis_stage *analysis, struct analysis_item *item)
{
    if (item->watch.duration_s > 0)
        analysis->config.on_watch(analysis->config.context, &item->watch);
    pthread_mutex_lock(&analysis->mutex);
    hold_for(analysis, item);
    if (!item->is_lossless ||
        (item->progress.settled_sample == UINT64_MAX && analysis->items.length == 0))
        let_go(analysis);
    pthread_mutex_unlock(&analysis->mutex);
}

/* The first item if it is due, or else NULL and when to look again. */
static struct analysis_item *take_due(struct analysis_stage *analysis, double idle_since_s,
                                      double *deadline_s)
{
    double now_s = clock_monotonic_s();
    pthread_mutex_lock(&analysis->mutex);
    struct analysis_item *item = g_queue_peek_head(&analysis->items);
    /* The detector may be waiting for the samples that the hold keeps from it. */
    if (!item && now_s >= idle_since_s + EXAMINER_PAUSE_S)
        let_go(analysis);
    if (item)
        *deadline_s = deadline_of(analysis, item);
    else
        *deadline_s = analysis->is_holding ? idle_since_s + EXAMINER_PAUSE_S : INFINITY;
    item =
        item && (item->is_done || now_s >= *deadline_s) ? g_queue_pop_head(&analysis->items) : NULL;
    pthread_mutex_unlock(&analysis->mutex);
    return item;
}

static void run(void *context)
{
    struct analysis_stage *analysis = context;
    double idle_since_s = 0, deadline_s = INFINITY;
    for (bool is_last = false; !is_last;) {
        is_last = !worker_wait(&analysis->worker, deadline_s);
        for (struct analysis_item *item; (item = take_due(analysis, idle_since_s, &deadline_s));) {
            (item->is_event ? hand_on_event : hand_on_report)(analysis, item);
            analysis_item_unref(item);
            idle_since_s = clock_monotonic_s();
        }
    }
}

/* ---- The detector's side ---- */

static struct analysis_item *create_item(struct analysis_stage *analysis, uint64_t sample)
{
    struct analysis_item *item = analysis_item_create();
    struct ring_span span;
    item->is_lossless = ring_find(analysis->config.ring, sample, &span) && !span.is_real_time;
    item->arrived_s = clock_monotonic_s();
    item->waiter = &analysis->worker;
    return item;
}

/* Takes the item. */
static void enqueue(struct analysis_stage *analysis, struct analysis_item *item, bool is_examined)
{
    item->is_done = !is_examined;
    pthread_mutex_lock(&analysis->mutex);
    if (!item->is_event && !analysis->is_holding)
        hold_for(analysis, item);
    analysis->status.waiting += item->is_event;
    g_queue_push_tail(&analysis->items, analysis_item_ref(item));
    bool is_first = analysis->items.length == 1;
    pthread_mutex_unlock(&analysis->mutex);
    if (is_examined)
        examiner_add(analysis->examiner, item);
    if (is_first)
        worker_wake(&analysis->worker);
    analysis_item_unref(item);
}

void analysis_add(struct analysis_stage *analysis, const struct event *event, void *tag)
{
    struct analysis_item *item = create_item(analysis, event->first_sample);
    item->is_event = true;
    item->event = *event;
    item->tag = tag;
    analysis->reports_due = lingering_reports;
    enqueue(analysis, item, true);
}

/* Adds up the stretches of one tuning, and returns them once they are long enough. */
static struct event_watch add_watch(struct event_watch *sum, const struct event_watch *watch)
{
    bool continues = watch->duration_s > 0 && sum->tuning.generation == watch->tuning.generation;
    struct event_watch due = continues ? (struct event_watch){0} : *sum;
    double earlier_s = continues ? sum->duration_s : 0;
    *sum = *watch;
    sum->duration_s += earlier_s;
    if (continues && sum->duration_s >= watch_s) {
        due = *sum;
        sum->duration_s = 0;
    }
    return due;
}

void analysis_progress(struct analysis_stage *analysis, const struct event_progress *progress)
{
    struct analysis_item *item =
        create_item(analysis, progress->examined_sample - MIN(progress->examined_sample, 1));
    item->progress = *progress;
    item->progress.ongoing = g_memdup2(progress->ongoing, progress->count * sizeof(struct event));
    item->watch = add_watch(&analysis->watch, &progress->watch);
    if (progress->count > 0)
        analysis->reports_due = lingering_reports;
    bool is_examined = analysis->reports_due > 0;
    analysis->reports_due -= is_examined;
    if (is_examined || item->is_lossless || item->watch.duration_s > 0)
        enqueue(analysis, item, is_examined);
    else
        analysis_item_unref(item);
}

/* ---- The owner's side ---- */

struct analysis_stage *analysis_start(const struct analysis_config *config, struct error *err)
{
    struct analysis_stage *analysis = g_new(struct analysis_stage, 1);
    *analysis = (struct analysis_stage){.config = *config, .closing_s = INFINITY};
    analysis->examiner = examiner_start(&analysis->config, err);
    if (!analysis->examiner || !worker_start(&analysis->worker, "events", run, analysis, err))
        g_clear_pointer(&analysis, analysis_destroy);
    return analysis;
}

struct analysis_status analysis_get_status(struct analysis_stage *analysis)
{
    if (!analysis)
        return (struct analysis_status){0};
    pthread_mutex_lock(&analysis->mutex);
    struct analysis_status status = analysis->status;
    pthread_mutex_unlock(&analysis->mutex);
    examiner_describe(analysis->examiner, &status);
    return status;
}

void analysis_close(struct analysis_stage *analysis)
{
    if (!analysis->worker.is_joinable)
        return;
    analysis_progress(analysis, &(struct event_progress){.settled_sample = UINT64_MAX});
    double end_s = clock_monotonic_s() + max_closing_s;
    while (analysis_get_status(analysis).waiting > 0 && clock_monotonic_s() < end_s)
        clock_sleep_s(0.005);
    pthread_mutex_lock(&analysis->mutex);
    analysis->closing_s = 0;
    pthread_mutex_unlock(&analysis->mutex);
    examiner_stop(analysis->examiner);
    worker_join(&analysis->worker);
    let_go(analysis);
}

void analysis_destroy(struct analysis_stage *analysis)
{
    if (!analysis)
        return;
    analysis_close(analysis);
    examiner_destroy(analysis->examiner);
    repeats_clear(&analysis->repeats);
    g_free(analysis);
}

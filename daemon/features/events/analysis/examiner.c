#include "features/events/analysis/examiner.h"

#include "base/clock.h"
#include "base/queue.h"
#include "features/events/analysis/ongoing.h"

enum {
    MAX_WAITING = 4096, /* from a source with a clock; any other is bounded by the ring */
    NICENESS = 5,
};

/* An event that has waited so long would be handed on before its decoding. */
static const double stale_s = 1;

struct examiner {
    struct worker worker;
    struct queue *items;
    struct cutting cutting;
    struct groups groups;
    struct ongoing ongoing;
};

static bool is_stale(const struct examiner *examiner, const struct analysis_item *item)
{
    return item->is_taken ||
           (!item->is_lossless &&
            clock_monotonic_s() > fmax(item->arrived_s, examiner->cutting.ready_s) + stale_s);
}

static void examine_event(struct examiner *examiner, struct analysis_item *item)
{
    const struct event *event = &item->event;
    groups_note(&examiner->groups, event);
    enum modulation_kind modulation = MODULATION_NONE;
    enum ongoing_stage stage = ongoing_end(&examiner->ongoing, item, &modulation);
    if (stage == ONGOING_FINISHED)
        return;
    struct outcome outcome = {0};
    if (is_stale(examiner, item) || !cutting_has_time(&examiner->cutting, event) ||
        (stage == ONGOING_UNIDENTIFIED && !cutting_identify(&examiner->cutting, event, &outcome))) {
        analysis_item_finish(item, true);
        return;
    }
    if (outcome.samples) {
        modulation = outcome.findings.modulation;
        analysis_item_set(item, &outcome);
    }
    groups_add(&examiner->groups, item, modulation);
}

static void examine(struct examiner *examiner, struct analysis_item *item)
{
    examiner->cutting.is_lossless = item->is_lossless;
    if (item->is_event) {
        examine_event(examiner, item);
        return;
    }
    groups_advance(&examiner->groups, &item->progress);
    ongoing_advance(&examiner->ongoing, &item->progress);
    analysis_item_finish(item, false);
}

static void run(void *context)
{
    struct examiner *examiner = context;
    worker_lower_priority(&examiner->worker, NICENESS);
    double pause_s = INFINITY;
    while (worker_wait(&examiner->worker, pause_s)) {
        for (struct analysis_item *item;
             !worker_is_stopping(&examiner->worker) && (item = queue_pop(examiner->items));) {
            worker_heartbeat(&examiner->worker);
            examine(examiner, item);
            analysis_item_unref(item);
            pause_s = clock_monotonic_s() + EXAMINER_PAUSE_S;
        }
        if (clock_monotonic_s() >= pause_s)
            groups_flush(&examiner->groups);
        if (!groups_are_waiting(&examiner->groups))
            pause_s = INFINITY;
    }
}

struct examiner *examiner_start(const struct analysis_config *config, struct error *err)
{
    struct examiner *examiner = g_new0(struct examiner, 1);
    examiner->items = queue_create(
        (struct queue_config){SIZE_MAX, QUEUE_DROP_NEWEST, .free_item = analysis_item_unref});
    examiner->cutting.config = config;
    groups_init(&examiner->groups, &examiner->cutting);
    ongoing_init(&examiner->ongoing, &examiner->groups);
    if (!worker_start(&examiner->worker, "analysis", run, examiner, err))
        g_clear_pointer(&examiner, examiner_destroy);
    return examiner;
}

void examiner_stop(struct examiner *examiner)
{
    worker_stop(&examiner->worker);
}

void examiner_destroy(struct examiner *examiner)
{
    if (!examiner)
        return;
    worker_join(&examiner->worker);
    ongoing_clear(&examiner->ongoing);
    groups_clear(&examiner->groups);
    cutting_clear(&examiner->cutting);
    queue_destroy(examiner->items);
    g_free(examiner);
}

void examiner_add(struct examiner *examiner, struct analysis_item *item)
{
    if (!item->is_lossless && queue_get_counts(examiner->items).items >= MAX_WAITING) {
        analysis_item_finish(item, true);
        return;
    }
    queue_push(examiner->items, analysis_item_ref(item));
    worker_wake(&examiner->worker);
}

double examiner_ready_s(const struct examiner *examiner)
{
    return examiner->cutting.ready_s;
}

void examiner_describe(struct examiner *examiner, struct analysis_status *status)
{
    status->error = cutting_error(&examiner->cutting);
    /* It may be waiting for the decoders, which have time limits of their own. */
    status->stuck_s = examiner->cutting.decoding ? 0 : worker_stuck_s(&examiner->worker);
}

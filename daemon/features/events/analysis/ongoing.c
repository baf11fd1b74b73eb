#include "features/events/analysis/ongoing.h"

#include "features/events/identify/identify.h"

enum {
    MAX_CUT_SAMPLES = 8 << 20,
    /* Of all the cuts that are growing, from a source with a clock. */
    MAX_HELD_SAMPLES = 16 << 20,
};

/* Most packets have ended by then, and are identified only once. */
static const double first_look_s = 1;
static const double max_narrowing = 1.5;

struct followed {
    struct event event; /* as last listed */
    bool is_listed, is_identified, has_begun_cut;
    struct outcome outcome;
    struct cut_plan plan;
    struct ring_cut *cut; /* NULL unless it is being cut */
    GArray *samples;
    struct analysis_item *decoded; /* gets the messages of a cut that was full before the end */
};

static void drop_cut(struct followed *followed)
{
    g_clear_pointer(&followed->cut, ring_cut_destroy);
    g_clear_pointer(&followed->samples, g_array_unref);
}

static void followed_free(void *data)
{
    g_autofree struct followed *followed = data;
    drop_cut(followed);
    outcome_clear(&followed->outcome);
    analysis_item_unref(followed->decoded);
}

void ongoing_init(struct ongoing *ongoing, struct groups *groups)
{
    *ongoing = (struct ongoing){groups, g_ptr_array_new_with_free_func(followed_free)};
}

void ongoing_clear(struct ongoing *ongoing)
{
    g_ptr_array_unref(ongoing->followed);
}

static struct followed *find(const struct ongoing *ongoing, uint64_t key)
{
    for (guint i = 0; key && i < ongoing->followed->len; i++)
        if (((struct followed *)ongoing->followed->pdata[i])->event.key == key)
            return ongoing->followed->pdata[i];
    return NULL;
}

static void look(struct cutting *cutting, struct followed *followed, bool is_old)
{
    const struct event *event = &followed->event;
    bool is_enough =
        is_old || event->duration_s >= identify_needs(event->bandwidth_hz, INFINITY).duration_s;
    if (followed->is_identified || (event->duration_s < first_look_s && !is_old) ||
        (followed->outcome.samples && !is_enough) || !cutting_has_time(cutting, event) ||
        !cutting_identify(cutting, event, &followed->outcome))
        return;
    followed->is_identified = is_enough;
    cutting->config->on_findings(cutting->config->context, event->key, &followed->outcome.findings);
}

static void begin_cut(struct ongoing *ongoing, struct followed *followed)
{
    struct cutting *cutting = ongoing->groups->cutting;
    struct burst burst = {followed->event, followed->outcome.findings.modulation, NULL};
    followed->has_begun_cut = true;
    if (!cutting_is_wanted(cutting, &burst))
        return;
    g_autoptr(GArray) alone = g_array_append_vals(burst_array_create(), &burst, 1);
    struct cut_plan *plan = &followed->plan;
    *plan = groups_plan(ongoing->groups, &followed->event, alone);
    plan->rate_hz = cut_plan_low_rate_hz(plan);
    double longest_s = fmin(DECODERS_MAX_CUT_S, MAX_CUT_SAMPLES / plan->rate_hz);
    plan->end_sample =
        plan->first_sample + (uint64_t)(longest_s * followed->event.tuning.sample_rate_hz);
    followed->cut = cutting_open(cutting, plan);
    followed->samples = g_array_new(false, false, sizeof(float complex));
    followed->outcome.is_shed = !followed->cut;
}

/* Finishes the item. */
static void decode(struct cutting *cutting, struct followed *followed, struct analysis_item *item,
                   enum modulation_kind modulation)
{
    struct burst burst = {followed->event, modulation, analysis_item_ref(item)};
    uint64_t end = MIN(followed->plan.end_sample, cut_plan_for(&burst.event, NULL, 0).end_sample);
    struct event_cut cut = {0};
    if (cutting_may_decode(cutting) &&
        cutting_advance(cutting, followed->cut, end, true, followed->samples))
        cut = cutting_describe(followed->cut, &followed->plan, followed->samples,
                               burst.event.first_sample);
    cutting_decode(cutting, g_array_append_vals(burst_array_create(), &burst, 1), &burst, &cut);
    drop_cut(followed);
}

static size_t held_samples(const struct ongoing *ongoing)
{
    size_t count = 0;
    for (guint i = 0; i < ongoing->followed->len; i++) {
        const struct followed *followed = ongoing->followed->pdata[i];
        count += followed->samples ? followed->samples->len : 0;
    }
    return count;
}

static void extend_cut(struct ongoing *ongoing, struct followed *followed)
{
    struct cutting *cutting = ongoing->groups->cutting;
    uint64_t end = event_end_sample(&followed->event);
    bool has_room = cutting_has_time(cutting, &followed->event) &&
                    (cutting->is_lossless || held_samples(ongoing) < MAX_HELD_SAMPLES);
    if (end >= followed->plan.end_sample || !has_room) {
        /* What there is so far is still decoded. */
        if (!has_room)
            followed->plan.end_sample = ring_cut_get_info(followed->cut)->next_sample;
        followed->outcome.is_shed = !has_room;
        followed->decoded = analysis_item_create();
        decode(cutting, followed, followed->decoded, followed->outcome.findings.modulation);
    } else if (!cutting_advance(cutting, followed->cut, end, false, followed->samples)) {
        followed->outcome.is_shed = true;
        drop_cut(followed);
    }
}

void ongoing_advance(struct ongoing *ongoing, const struct event_progress *progress)
{
    struct cutting *cutting = ongoing->groups->cutting;
    for (const struct event *event = progress->ongoing; event < progress->ongoing + progress->count;
         event++) {
        struct followed *followed = find(ongoing, event->key);
        if (!followed)
            g_ptr_array_add(ongoing->followed, followed = g_new0(struct followed, 1));
        followed->event = *event;
        followed->is_listed = true;
        bool is_old = event->sample_count >= cutting_reach(cutting) / 2;
        look(cutting, followed, is_old);
        if (is_old && followed->is_identified && !followed->has_begun_cut)
            begin_cut(ongoing, followed);
        if (followed->cut)
            extend_cut(ongoing, followed);
    }
    for (guint i = ongoing->followed->len; i-- > 0;) {
        struct followed *followed = ongoing->followed->pdata[i];
        bool is_listed = followed->is_listed;
        followed->is_listed = false;
        if (!is_listed)
            g_ptr_array_remove_index(ongoing->followed, i);
    }
}

static void take_messages(struct cutting *cutting, struct followed *followed)
{
    if (cutting->is_lossless && !followed->decoded->is_done)
        decoders_drain(cutting->config->decoders);
    struct outcome decoded = analysis_item_take(followed->decoded);
    followed->outcome.messages = decoded.messages;
    followed->outcome.repeats_end_s = decoded.repeats_end_s;
    followed->outcome.is_shed |= decoded.is_shed;
}

enum ongoing_stage ongoing_end(struct ongoing *ongoing, struct analysis_item *item,
                               enum modulation_kind *modulation)
{
    struct cutting *cutting = ongoing->groups->cutting;
    struct followed *followed = find(ongoing, item->event.key);
    if (!followed)
        return ONGOING_UNIDENTIFIED;
    /* The detector may have split it in the end. */
    bool is_same = followed->event.bandwidth_hz < max_narrowing * item->event.bandwidth_hz;
    enum ongoing_stage stage =
        followed->is_identified && is_same ? ONGOING_IDENTIFIED : ONGOING_UNIDENTIFIED;
    *modulation = followed->outcome.findings.modulation;
    followed->event = item->event;
    if (followed->decoded)
        take_messages(cutting, followed);
    analysis_item_set(item, &followed->outcome);
    if (followed->cut)
        decode(cutting, followed, item, *modulation);
    else if (followed->has_begun_cut)
        analysis_item_finish(item, false);
    stage = followed->has_begun_cut ? ONGOING_FINISHED : stage;
    g_ptr_array_remove(ongoing->followed, followed);
    return stage;
}

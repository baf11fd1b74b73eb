#include "features/events/analysis/groups.h"

enum {
    MAX_ENDED = 512
};

/* How long the first burst of a train waits for the rest. */
static const double max_wait_s = 0.75;
/* A train that is decoded in pieces has this much of the last piece in each. */
static const double overlap_s = 0.3;
/* The detector needs this much beyond a burst, to report it and then its next progress. */
static const double progress_lag_s = 0.6;

void groups_init(struct groups *groups, struct cutting *cutting)
{
    *groups =
        (struct groups){cutting, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                        g_array_new(false, false, sizeof(struct event)),
                        g_array_new(false, false, sizeof(struct event))};
}

void groups_clear(struct groups *groups)
{
    g_ptr_array_unref(groups->open);
    g_array_unref(groups->ended);
    g_array_unref(groups->ongoing);
}

static struct burst *burst_at(const GArray *group, guint index)
{
    return &g_array_index(group, struct burst, index);
}

static const struct event *last_of(const GArray *group)
{
    return &burst_at(group, group->len - 1)->event;
}

static const struct burst *first_waiting(const GArray *group)
{
    for (guint i = 0; i < group->len; i++)
        if (burst_at(group, i)->item)
            return burst_at(group, i);
    return NULL;
}

void groups_note(struct groups *groups, const struct event *event)
{
    if (groups->ended->len == MAX_ENDED)
        g_array_remove_range(groups->ended, 0, MAX_ENDED / 2);
    g_array_append_val(groups->ended, *event);
}

/* Of those that it may join, the nearest in frequency. */
static GArray *find_group(const struct groups *groups, const struct event *event)
{
    GArray *best = NULL;
    for (guint i = 0; i < groups->open->len; i++) {
        GArray *group = groups->open->pdata[i];
        if (bursts_belong_together(last_of(group), event) &&
            (!best || fabs(last_of(group)->frequency_hz - event->frequency_hz) <
                          fabs(last_of(best)->frequency_hz - event->frequency_hz)))
            best = group;
    }
    return best;
}

void groups_add(struct groups *groups, struct analysis_item *item, enum modulation_kind modulation)
{
    struct burst burst = {item->event, modulation, NULL};
    if (cutting_is_wanted(groups->cutting, &burst))
        burst.item = analysis_item_ref(item);
    else
        analysis_item_finish(item, false);
    GArray *group = find_group(groups, &item->event);
    if (!group)
        g_ptr_array_add(groups->open, group = burst_array_create());
    g_array_append_val(group, burst);
}

static bool is_member(const GArray *bursts, const struct event *event)
{
    for (guint i = 0; i < bursts->len; i++) {
        const struct event *member = &burst_at(bursts, i)->event;
        if ((event->key && member->key == event->key) ||
            (member->first_sample == event->first_sample &&
             member->frequency_hz == event->frequency_hz))
            return true;
    }
    return false;
}

struct cut_plan groups_plan(const struct groups *groups, const struct event *signal,
                            const GArray *bursts)
{
    g_autoptr(GArray) others = g_array_new(false, false, sizeof(struct event));
    const GArray *lists[] = {groups->ended, groups->ongoing};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++) {
            const struct event *event = &g_array_index(lists[list], struct event, i);
            if (!is_member(bursts, event))
                g_array_append_val(others, *event);
        }
    return cut_plan_for(signal, (const struct event *)(void *)others->data, others->len);
}

/* It has the modulation of its longest burst that waits. */
static struct burst whole_of(const GArray *group, uint64_t max_samples)
{
    struct burst whole = {.event = *last_of(group)};
    double longest_s = 0;
    for (guint i = 0; i < group->len; i++) {
        const struct burst *burst = burst_at(group, i);
        burst_absorb(&whole.event, &burst->event);
        if (burst->item && burst->event.duration_s >= longest_s) {
            longest_s = burst->event.duration_s;
            whole.modulation = burst->modulation;
        }
    }
    /* The start of a signal that was not followed while it lasted may have left the ring. */
    uint64_t lost = whole.event.sample_count - MIN(whole.event.sample_count, max_samples);
    whole.event.first_sample += lost;
    whole.event.sample_count -= lost;
    return whole;
}

static void decode(struct groups *groups, GArray *group)
{
    struct cutting *cutting = groups->cutting;
    struct burst whole = whole_of(group, cutting_reach(cutting) * 3 / 4);
    struct cut_plan plan = groups_plan(groups, &whole.event, group);
    struct ring_cut *cut = cutting_may_decode(cutting) ? cutting_open(cutting, &plan) : NULL;
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(float complex));
    struct event_cut result = {0};
    if (cut && cutting_advance(cutting, cut, plan.end_sample, true, samples))
        result = cutting_describe(cut, &plan, samples, whole.event.first_sample);
    ring_cut_destroy(cut);

    GArray *bursts = g_array_append_vals(burst_array_create(), group->data, group->len);
    for (guint i = 0; i < group->len; i++)
        burst_at(group, i)->item = NULL;
    cutting_decode(cutting, bursts, &whole, &result);
}

/* Decodes what waits, and keeps the last bursts as the start of the next piece. */
static void decode_piece(struct groups *groups, GArray *group)
{
    if (first_waiting(group))
        decode(groups, group);
    const struct event last = *last_of(group);
    double from = (double)event_end_sample(&last) - overlap_s * last.tuning.sample_rate_hz;
    while (group->len > 1 && (double)burst_at(group, 0)->event.first_sample < from)
        g_array_remove_index(group, 0);
}

static bool is_complete(const GArray *group, const struct event_progress *progress)
{
    const struct event *last = last_of(group);
    for (size_t i = 0; i < progress->count; i++)
        if (bursts_belong_together(last, &progress->ongoing[i]))
            return false;
    return progress->settled_sample >=
           event_end_sample(last) + (uint64_t)(BURST_MAX_GAP_S * last->tuning.sample_rate_hz);
}

static bool has_waited_enough(const struct groups *groups, const GArray *group, uint64_t now)
{
    const struct burst *first = first_waiting(group);
    if (!first)
        return true;
    double rate_hz = first->event.tuning.sample_rate_hz;
    double reach = (double)cutting_reach(groups->cutting);
    return (double)now >= (double)event_end_sample(&first->event) +
                              fmin(max_wait_s * rate_hz, reach - progress_lag_s * rate_hz) ||
           (double)now >= (double)burst_at(group, 0)->event.first_sample + reach / 2;
}

void groups_advance(struct groups *groups, const struct event_progress *progress)
{
    g_array_append_vals(g_array_set_size(groups->ongoing, 0), progress->ongoing,
                        (guint)progress->count);
    for (guint i = 0; i < groups->open->len;) {
        GArray *group = groups->open->pdata[i];
        bool is_over = is_complete(group, progress);
        if (is_over || has_waited_enough(groups, group, progress->examined_sample))
            decode_piece(groups, group);
        if (is_over)
            g_ptr_array_remove_index(groups->open, i);
        else
            i++;
    }
}

void groups_flush(struct groups *groups)
{
    for (guint i = 0; i < groups->open->len; i++)
        decode_piece(groups, groups->open->pdata[i]);
}

bool groups_are_waiting(const struct groups *groups)
{
    for (guint i = 0; i < groups->open->len; i++)
        if (first_waiting(groups->open->pdata[i]))
            return true;
    return false;
}

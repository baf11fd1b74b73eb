#include "features/history/search/episodes.h"

#include <math.h>
#include <string.h>

#include "base/select.h"

enum {
    MAX_NEIGHBOURS = 4096, /* that one group is compared with, which bounds the work */
    CROSSING_RATIO = 3,
    SIDEBAND_DB = 10,
    LOST_COLUMNS = 12, /* that a drifting signal may cross unseen */
};

/* A set of rises, in a forest of disjoint sets. A root's `whole` describes the set. */
struct group {
    struct rise whole;
    guint parent;
    double start_slack_s, end_slack_s;
    uint32_t widest;  /* rise, in columns */
    double longest_s; /* rise */
    bool has_lines;
};

struct grouping {
    const struct rise *rises;
    struct group *groups;
    guint count;
    uint32_t columns;
    const GArray *signals;
    double join_s;
};

typedef bool group_test(const struct grouping *grouping, const struct group *earlier,
                        const struct group *later);

static guint root_of(struct group *groups, guint index)
{
    while (groups[index].parent != index)
        index = groups[index].parent = groups[groups[index].parent].parent;
    return index;
}

static double length_s(const struct group *group)
{
    return group->whole.end_s - group->whole.start_s;
}

static uint32_t width_of(const struct group *group)
{
    return group->whole.end - group->whole.first;
}

/* Negative where they overlap. */
static int64_t columns_between(const struct group *a, const struct group *b)
{
    return (int64_t)MAX(a->whole.first, b->whole.first) - MIN(a->whole.end, b->whole.end);
}

/* Each end is that of the rise which surely reaches furthest. */
static void unite(struct group *groups, guint first, guint second)
{
    struct group *a = &groups[root_of(groups, first)], *b = &groups[root_of(groups, second)];
    if (a == b)
        return;
    bool starts = b->whole.start_s + b->start_slack_s < a->whole.start_s + a->start_slack_s;
    bool ends = b->whole.end_s - b->end_slack_s > a->whole.end_s - a->end_slack_s;
    struct group both = b->whole.rise_db > a->whole.rise_db ? *b : *a;
    both.whole.start_s = (starts ? b : a)->whole.start_s;
    both.start_slack_s = (starts ? b : a)->start_slack_s;
    both.whole.end_s = (ends ? b : a)->whole.end_s;
    both.end_slack_s = (ends ? b : a)->end_slack_s;
    if (both.whole.end_s <= both.whole.start_s) {
        both.whole.start_s = fmin(a->whole.start_s, b->whole.start_s);
        both.whole.end_s = fmax(a->whole.end_s, b->whole.end_s);
    }
    both.whole.first = MIN(a->whole.first, b->whole.first);
    both.whole.end = MAX(a->whole.end, b->whole.end);
    both.whole.peak_db = fmaxf(a->whole.peak_db, b->whole.peak_db);
    both.whole.sure_db = fmaxf(a->whole.sure_db, b->whole.sure_db);
    both.whole.row_s = fmaxf(a->whole.row_s, b->whole.row_s);
    both.whole.is_cut = a->whole.is_cut || b->whole.is_cut;
    both.longest_s = fmax(a->longest_s, b->longest_s);
    both.widest = MAX(a->widest, b->widest);
    both.has_lines = a->has_lines || b->has_lines || columns_between(a, b) > 0;
    both.parent = b->parent = a->parent;
    *a = both;
}

/* ---- What belongs together ---- */

static bool coincide(const struct grouping *grouping G_GNUC_UNUSED, const struct group *a,
                     const struct group *b)
{
    double shorter_s = fmin(length_s(a), length_s(b));
    double slack_s = 1.5 * fmaxf(a->whole.row_s, b->whole.row_s) + fmin(0.02 * shorter_s, 60);
    return b->whole.start_s < a->whole.end_s &&
           fabs(a->whole.start_s - b->whole.start_s) <=
               slack_s + a->start_slack_s + b->start_slack_s &&
           fabs(a->whole.end_s - b->whole.end_s) <= slack_s + a->end_slack_s + b->end_slack_s;
}

static bool coincide_side_by_side(const struct grouping *grouping, const struct group *a,
                                  const struct group *b)
{
    return columns_between(a, b) <= 0 && coincide(grouping, a, b);
}

static bool is_far_wider(const struct group *wide, const struct group *narrow)
{
    return width_of(wide) > CROSSING_RATIO * width_of(narrow) + 4;
}

static bool crosses(const struct group *wide, const struct group *narrow)
{
    return is_far_wider(wide, narrow) && length_s(narrow) > length_s(wide) + 3 * wide->whole.row_s +
                                                                narrow->start_slack_s +
                                                                narrow->end_slack_s;
}

/* The columns of a steady signal that lies between the two, and beside both. */
static int64_t hidden_columns(const struct grouping *grouping, const struct group *a,
                              const struct group *b)
{
    uint32_t first = MIN(a->whole.end, b->whole.end), end = MAX(a->whole.first, b->whole.first);
    const struct steady_signal *signals = (const struct steady_signal *)grouping->signals->data;
    guint low = 0, high = grouping->signals->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (signals[middle].end <= first)
            low = middle + 1;
        else
            high = middle;
    }
    return first < end && low < grouping->signals->len && signals[low].first <= first + 3 &&
                   signals[low].end + 3 >= end
               ? end - first
               : 0;
}

static bool touch(const struct grouping *grouping, const struct group *a, const struct group *b)
{
    double gap_s = b->whole.start_s - a->whole.end_s, row_s = fmaxf(a->whole.row_s, b->whole.row_s);
    double allowed_s = fmax(grouping->join_s, fmin(a->end_slack_s + b->start_slack_s, 16 * row_s));
    int64_t between = columns_between(a, b);
    if (between > (a->end_slack_s + b->start_slack_s > row_s ? 4 : 1)) {
        /* A signal that drifts skips columns from one row to the next, or passes behind another. */
        if (between <= grouping->columns / 32 && fabs(gap_s) < row_s / 2 &&
            fmax(length_s(a), length_s(b)) <= 2 * row_s &&
            fabsf(a->whole.rise_db - b->whole.rise_db) < 4)
            return true;
        if (hidden_columns(grouping, a, b) == 0)
            return false;
    }
    bool is_unlike = is_far_wider(a, b) || is_far_wider(b, a);
    if (is_unlike && gap_s >= 0 && a->end_slack_s + b->start_slack_s < row_s)
        return false;
    return gap_s <= allowed_s + (between >= 0 ? row_s : 0) && !crosses(a, b) && !crosses(b, a);
}

/* How long it takes to drift by a column; INFINITY if it does not. */
static double drift_s(const struct group *group)
{
    return group->longest_s < 0.7 * length_s(group) && width_of(group) > 3
               ? length_s(group) / width_of(group)
               : INFINITY;
}

/* A drifting signal is lost for a while behind a steady one, or in rough noise. */
static bool drifts_on(const struct grouping *grouping, const struct group *a, const struct group *b)
{
    double column_s = fmin(drift_s(a), drift_s(b)), gap_s = b->whole.start_s - a->whole.end_s;
    int64_t between = columns_between(a, b);
    bool is_alike = fmin(length_s(a), length_s(b)) > column_s / 2 &&
                    fmax(a->longest_s, b->longest_s) < 16 * column_s &&
                    fabsf(a->whole.rise_db - b->whole.rise_db) < 8;
    return is_alike && between > -4 && gap_s > -4 * column_s &&
           between <= MAX(LOST_COLUMNS, hidden_columns(grouping, a, b)) &&
           gap_s < fmin(1.5 * column_s * (double)(between + 6), length_s(a) + length_s(b));
}

/* The weak harmonics of a comb, and the fringes of a wide rise, come and go while it lasts. */
static bool is_fringe_of(const struct group *part, const struct group *whole)
{
    double slack_s = whole->whole.row_s + part->start_slack_s + part->end_slack_s;
    bool is_marginal = part->whole.rise_db < 4 || part->start_slack_s >= part->whole.row_s;
    int64_t between = columns_between(part, whole);
    if (part->whole.start_s < whole->whole.start_s - slack_s ||
        part->whole.end_s > whole->whole.end_s + slack_s)
        return false;
    if (between == -(int64_t)width_of(part) && !whole->has_lines &&
        2 * whole->widest > width_of(whole))
        return true;
    return is_marginal && between < width_of(whole) / 2 &&
           part->whole.rise_db < whole->whole.rise_db + 1;
}

static bool is_fringe(const struct grouping *grouping G_GNUC_UNUSED, const struct group *a,
                      const struct group *b)
{
    return is_fringe_of(a, b) || is_fringe_of(b, a);
}

/* Keying puts far weaker lines beside a signal, for just as long as it lasts. */
static bool is_sideband(const struct grouping *grouping, const struct group *a,
                        const struct group *b)
{
    const struct group *stronger = a->whole.rise_db > b->whole.rise_db ? a : b;
    return fabsf(a->whole.rise_db - b->whole.rise_db) >= SIDEBAND_DB &&
           columns_between(a, b) <= width_of(stronger) && coincide(grouping, a, b);
}

static int compare_starts(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    return (first->whole.start_s > second->whole.start_s) -
           (first->whole.start_s < second->whole.start_s);
}

/* Copies of the sets, by their start. */
static GArray *list_roots(const struct grouping *grouping)
{
    GArray *roots = g_array_new(false, false, sizeof(struct group));
    for (guint i = 0; i < grouping->count; i++)
        if (grouping->groups[i].parent == i)
            g_array_append_val(roots, grouping->groups[i]);
    g_array_sort(roots, compare_starts);
    return roots;
}

/* Tests the sets as they were before the call, so that the order does not matter. */
static void unite_where(const struct grouping *grouping, group_test *belong_together)
{
    g_autoptr(GArray) roots = list_roots(grouping);
    const struct group *sets = (const struct group *)roots->data;
    for (guint i = 0; i < roots->len; i++) {
        double reach_s = sets[i].whole.end_s + grouping->join_s + 32 * sets[i].whole.row_s +
                         (belong_together == drifts_on ? fmin(8 * length_s(&sets[i]), 21600) : 0);
        for (guint j = i + 1;
             j < MIN(roots->len, i + MAX_NEIGHBOURS) && sets[j].whole.start_s <= reach_s; j++)
            if (belong_together(grouping, &sets[i], &sets[j]))
                unite(grouping->groups, sets[i].parent, sets[j].parent);
    }
}

/* ---- Lines that come and go together ---- */

/* Most gaps are the median one, and the others are where a line is missing. */
static double find_spacing(const float *centres, size_t count)
{
    if (count < 3)
        return NAN;
    g_autofree float *gaps = g_new(float, count);
    for (size_t i = 1; i < count; i++)
        gaps[i - 1] = centres[i] - centres[i - 1];
    float median = select_quantile(gaps, count - 1, 0.4), steps = 0;
    size_t even = 0;
    for (size_t i = 1; i < count; i++) {
        float gap = centres[i] - centres[i - 1], multiple = fmaxf(roundf(gap / median), 1);
        even += fabsf(gap - multiple * median) <= fmaxf(1.5F, 0.05F * median);
        steps += multiple;
    }
    bool is_even = 5 * even >= 4 * (count - 1) && median >= 3 && steps < 1.5F * (float)count;
    return is_even ? (centres[count - 1] - centres[0]) / steps : NAN;
}

/* Some of the sets, listed through `next`, that coincide with the first. */
struct cluster {
    guint first;
    double length_s, slack_s;
};

static int compare_clusters(const void *a, const void *b)
{
    const struct cluster *first = a, *second = b;
    return (first->length_s > second->length_s) - (first->length_s < second->length_s);
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static GArray *find_clusters(const struct grouping *grouping, const GArray *roots, guint *next)
{
    const struct group *sets = (const struct group *)roots->data;
    GArray *clusters = g_array_new(false, false, sizeof(struct cluster));
    g_autofree bool *is_taken = g_new0(bool, roots->len + 1);
    for (guint i = 0; i < roots->len; i++) {
        if (is_taken[i])
            continue;
        guint last = i, end = MIN(roots->len, i + MAX_NEIGHBOURS);
        for (guint j = i + 1; j < end && sets[j].whole.start_s < sets[i].whole.end_s; j++) {
            if (!is_taken[j] && coincide(grouping, &sets[i], &sets[j])) {
                is_taken[j] = true;
                last = next[last] = j;
            }
        }
        next[last] = G_MAXUINT;
        struct cluster cluster = {i, length_s(&sets[i]), 1.5 * sets[i].whole.row_s};
        g_array_append_val(clusters, cluster);
    }
    g_array_sort(clusters, compare_clusters);
    return clusters;
}

static bool is_comb(const struct group *sets, guint first, const guint *next)
{
    g_autoptr(GArray) centres = g_array_new(false, false, sizeof(float));
    for (guint i = first; i != G_MAXUINT; i = next[i])
        g_array_append_vals(centres, &(float){(float)(sets[i].whole.first + sets[i].whole.end) / 2},
                            1);
    g_array_sort(centres, compare_floats);
    return centres->len > 3 && !isnan(find_spacing((const float *)centres->data, centres->len));
}

/* The chance that so many join the first, where `expected` do on average. Where most rows have a
 * cluster, their number no longer tells how busy the band is. */
static double chance_of(guint first, const guint *next, double expected)
{
    const double max_expected = 2;
    if (expected > max_expected)
        return 1;
    double chance = 1, term = exp(-expected);
    for (guint i = next[first], count = 1; i != G_MAXUINT; i = next[i], count++) {
        chance -= term;
        term *= expected / count;
    }
    return chance;
}

/* In a busy band short signals coincide by chance, and there only many or even lines are
 * believed. */
static void unite_coinciding(const struct grouping *grouping, double searched_s)
{
    const double max_chance = 0.03;
    g_autoptr(GArray) roots = list_roots(grouping);
    const struct group *sets = (const struct group *)roots->data;
    g_autofree guint *next = g_new(guint, roots->len + 1);
    g_autoptr(GArray) list = find_clusters(grouping, roots, next);
    const struct cluster *clusters = (const struct cluster *)list->data;
    for (guint i = 0, low = 0, high = 0; i < list->len; i++) {
        const struct cluster *cluster = &clusters[i];
        while (clusters[low].length_s < cluster->length_s - cluster->slack_s)
            low++;
        while (high < list->len && clusters[high].length_s <= cluster->length_s + cluster->slack_s)
            high++;
        double expected = (high - low - 1) * 2 * cluster->slack_s / searched_s;
        if (chance_of(cluster->first, next, expected) > max_chance &&
            !is_comb(sets, cluster->first, next))
            continue;
        for (guint j = next[cluster->first]; j != G_MAXUINT; j = next[j])
            unite(grouping->groups, sets[cluster->first].parent, sets[j].parent);
    }
}

/* ---- Describing ---- */

/* From the members that are on at its middle. Columns of steady signals part no lines. */
static void describe_lines(const struct grouping *grouping, const struct group *group,
                           const guint *next_member, struct episode *episode)
{
    const struct rise *whole = &group->whole;
    uint32_t width = width_of(group), low = whole->end, high = whole->first;
    double middle_s = (whole->start_s + whole->end_s) / 2;
    g_autofree bool *is_on = g_new0(bool, width + 1);
    g_autofree float *centres = g_new(float, width);
    bool is_lasting = false;
    for (guint i = group->parent; i != G_MAXUINT; i = next_member[i]) {
        const struct rise *rise = &grouping->rises[i];
        is_lasting |= rise->end_s - rise->start_s > 0.8 * length_s(group);
        if (rise->strongest == whole->strongest && rise->level_db == whole->level_db)
            episode->strongest_band = (struct frequency_range){rise->first, rise->end};
        if (rise->start_s > middle_s + rise->row_s || rise->end_s < middle_s)
            continue;
        memset(is_on + rise->first - whole->first, true, rise->end - rise->first);
        low = MIN(low, rise->first);
        high = MAX(high, rise->end);
    }
    struct group line = {0}, last = {0};
    for (uint32_t i = 0; i < width; i++) {
        if (!is_on[i])
            continue;
        line.whole.first = whole->first + i;
        while (is_on[i])
            i++;
        line.whole.end = whole->first + i;
        bool is_same = episode->lines > 0 && hidden_columns(grouping, &last, &line) > 0 &&
                       MAX(width_of(&last), width_of(&line)) > columns_between(&last, &line);
        if (!is_same)
            centres[episode->lines++] = (float)(line.whole.first + line.whole.end) / 2;
        last = line;
    }
    episode->spacing_hz = find_spacing(centres, episode->lines) * episode->bin_hz;
    episode->lines = MAX(episode->lines, 1);
    episode->drifts =
        !is_lasting && low < high && width > high - low + 3 && group->start_slack_s < whole->row_s;
}

static struct episode describe(const struct grouping *grouping, const struct group *group,
                               const guint *next_member, const struct bins *columns)
{
    const struct rise *whole = &group->whole;
    double low_hz = columns->start_hz - columns->bin_hz / 2;
    struct episode episode = {.time_s = whole->start_s,
                              .duration_s = length_s(group),
                              .start_hz = low_hz + whole->first * columns->bin_hz,
                              .stop_hz = low_hz + whole->end * columns->bin_hz,
                              .strongest_hz =
                                  columns->start_hz + whole->strongest * columns->bin_hz,
                              .bin_hz = columns->bin_hz,
                              .peak_db = whole->peak_db,
                              .level_db = whole->level_db,
                              .rise_db = whole->rise_db,
                              .gain_db = whole->gain_db,
                              .row_s = whole->row_s,
                              .is_cut = whole->is_cut,
                              .is_bound = whole->is_bound && length_s(group) <= 2 * whole->row_s};
    describe_lines(grouping, group, next_member, &episode);
    struct frequency_range *band = &episode.strongest_band;
    *band = (struct frequency_range){low_hz + band->start_hz * columns->bin_hz,
                                     low_hz + band->stop_hz * columns->bin_hz};
    return episode;
}

void episodes_group(const GArray *rises, const struct bins *columns, const GArray *signals,
                    double join_s, double searched_s, GArray *episodes)
{
    g_autofree struct group *groups = g_new(struct group, rises->len + 1);
    struct grouping grouping = {
        (const struct rise *)rises->data, groups, rises->len, columns->count, signals, join_s};
    for (guint i = 0; i < rises->len; i++) {
        const struct rise *rise = &grouping.rises[i];
        groups[i] = (struct group){*rise,
                                   i,
                                   rise->slack_s,
                                   rise->slack_s,
                                   rise->end - rise->first,
                                   rise->end_s - rise->start_s,
                                   false};
    }
    unite_where(&grouping, coincide_side_by_side);
    unite_where(&grouping, touch);
    unite_where(&grouping, drifts_on);
    /* The second round takes what noise kept out of the first. */
    for (int round = 0; round < 2; round++)
        unite_coinciding(&grouping, searched_s);
    /* Each round reaches further out. */
    for (int round = 0; round < 3; round++)
        unite_where(&grouping, is_sideband);
    unite_where(&grouping, is_fringe);

    /* Each set's members as a list that begins at its root. */
    g_autofree guint *next_member = g_new(guint, rises->len + 1);
    memset(next_member, 0xff, rises->len * sizeof *next_member);
    for (guint i = 0; i < rises->len; i++) {
        guint root = root_of(groups, i);
        if (root != i) {
            next_member[i] = next_member[root];
            next_member[root] = i;
        }
    }
    for (guint i = 0; i < rises->len; i++) {
        if (groups[i].parent == i && groups[i].whole.sure_db >= EPISODE_MIN_RISE_DB) {
            struct episode episode = describe(&grouping, &groups[i], next_member, columns);
            g_array_append_val(episodes, episode);
        }
    }
}

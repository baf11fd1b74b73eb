#include "features/history/search/search.h"

#include <math.h>

#include "base/iq.h"
#include "features/history/search/refine.h"

enum {
    MAX_SETUPS = 64,
    CONTEXT_BINS = 256,
    MAX_CELLS = 160 << 20, /* for all setups, unless that leaves fewer rows than this: */
    LEAST_ROWS = 36000,
    MAX_REFINED = 2000,
    MAX_EPISODES = 100000,
    MAX_COMPARED = 4096, /* with one episode, which bounds the work */
};

static const double retune_s = 3; /* that a radio may take */

struct setup_search {
    struct floor_track *floor;
    struct usual_levels *usual;
    struct rise_finder *finder;
    GArray *signals;   /* found_signal */
    GArray *stretches; /* the result's */
    size_t capacity, rows, rows_again;
    double from_s, to_s, searched_s, unsearched_s, unbroken_from_s;
    float gain_db;
};

static void learn_row(void *context, const struct search_row *row)
{
    struct setup_search *search = context;
    if (search->rows == search->capacity) {
        search->unsearched_s += row->duration_s;
        return;
    }
    if (search->rows == 0 || row->follows_break)
        search->unbroken_from_s = row->start_s;
    if (search->rows == 0 || row->start_s - search->to_s > fmax(2 * row->duration_s, retune_s))
        g_array_append_vals(search->stretches, &(struct history_period){.from_s = row->start_s}, 1);
    if (search->rows++ == 0)
        search->from_s = row->start_s;
    search->gain_db = row->gain_db;
    search->to_s = row->start_s + row->duration_s;
    g_array_index(search->stretches, struct history_period, search->stretches->len - 1).to_s =
        search->to_s;
    search->searched_s += row->duration_s;
    floor_track_add(search->floor, row);
    usual_levels_add(search->usual, row);
}

static void search_row(void *context, const struct search_row *row)
{
    struct setup_search *search = context;
    if (search->rows_again++ >= search->rows)
        return;
    rise_finder_add(search->finder, row);
    for (guint i = 0; i < search->signals->len; i++) {
        struct found_signal *found = &g_array_index(search->signals, struct found_signal, i);
        float gain_db = isnan(row->gain_db - found->gain_db) ? 0 : row->gain_db - found->gain_db;
        if (row->levels_db[found->signal.peak] - gain_db >
            found->signal.level_db - found->signal.snr_db / 2) {
            found->from_s = fmin(found->from_s, row->start_s);
            found->to_s = row->start_s + row->duration_s;
        }
    }
}

static bool touches(struct frequency_range range, double start_hz, double stop_hz)
{
    return !(stop_hz <= range.start_hz || start_hz >= range.stop_hz);
}

static struct frequency_range widen(struct frequency_range range, double bin_hz)
{
    double more_hz = fmax((CONTEXT_BINS * bin_hz - (range.stop_hz - range.start_hz)) / 2, 0);
    return (struct frequency_range){range.start_hz - more_hz, range.stop_hz + more_hz};
}

static void list_signals(struct setup_search *search, double bin_hz, struct frequency_range range)
{
    struct found_signal item = {.from_s = NAN, .to_s = NAN, .bin_hz = bin_hz};
    const GArray *signals = usual_levels_signals(search->usual, &item.gain_db);
    for (guint i = 0; i < signals->len; i++) {
        item.signal = g_array_index(signals, struct steady_signal, i);
        double half_hz = item.signal.bandwidth_hz / 2;
        if (touches(range, item.signal.frequency_hz - half_hz, item.signal.frequency_hz + half_hz))
            g_array_append_val(search->signals, item);
    }
}

struct found_signal episode_as_signal(const struct episode *episode)
{
    struct steady_signal signal = {.frequency_hz = (episode->start_hz + episode->stop_hz) / 2,
                                   .bandwidth_hz = episode->stop_hz - episode->start_hz,
                                   .level_db = episode->level_db,
                                   .snr_db = episode->rise_db};
    return (struct found_signal){signal, episode->time_s, episode->time_s + episode->duration_s,
                                 episode->bin_hz, episode->gain_db};
}

/* A narrow one that lasts throughout is a steady signal that drifts. */
static void keep_episodes(const struct setup_search *search, const GArray *episodes,
                          struct frequency_range range, struct search_result *result)
{
    for (guint i = 0; i < episodes->len; i++) {
        const struct episode *episode = &g_array_index(episodes, struct episode, i);
        if (!touches(range, episode->start_hz, episode->stop_hz))
            continue;
        if (episode->duration_s < 0.95 * (search->to_s - search->from_s) || episode->lines > 1 ||
            episode->stop_hz - episode->start_hz > 64 * episode->bin_hz) {
            g_array_append_vals(result->episodes, episode, 1);
            continue;
        }
        struct found_signal item = episode_as_signal(episode);
        g_array_append_val(result->signals, item);
    }
}

static void search_rows(struct setup_search *search, struct row_reader *reader,
                        const struct search_query *query, struct search_result *result)
{
    floor_track_finish(search->floor, result->steps);
    usual_levels_learn(search->usual, search->floor);
    search->finder = rise_finder_create(search->usual, reader->columns.count,
                                        bins_select(&reader->columns, query->range, UINT32_MAX));
    g_autoptr(GArray) signals = search->signals =
        g_array_new(false, false, sizeof(struct found_signal));
    list_signals(search, reader->columns.bin_hz, query->range);
    row_reader_each(reader, search_row, search);
    g_array_append_vals(result->signals, signals->data, signals->len);
    double left_out_s = 0;
    g_autoptr(GArray) rises = rise_finder_finish(search->finder, &left_out_s);
    g_autoptr(GArray) episodes = g_array_new(false, false, sizeof(struct episode));
    episodes_group(rises, &reader->columns, usual_levels_signals(search->usual, &(float){0}),
                   query->join_s, search->searched_s, episodes);
    keep_episodes(search, episodes, query->range, result);
    result->left_out_s = fmax(result->left_out_s, left_out_s);
    if (result->row_s == 0) {
        result->row_s = search->searched_s / (double)search->rows;
        result->bin_hz = reader->columns.bin_hz;
        result->unbroken_from_s = search->unbroken_from_s;
        result->gain_db = search->gain_db;
    }
}

static double most_rows(const struct bins *columns)
{
    return fmin(fmax((double)MAX_CELLS / columns->count, LEAST_ROWS),
                0.9 * floor_track_capacity(columns));
}

double search_finest_period_s(const struct search_setup *setup, uint32_t max_columns)
{
    struct bins columns =
        row_reader_columns(setup, (struct frequency_range){NAN, NAN}, max_columns);
    return 0.99 * most_rows(&columns) * (double)history_tier_s[setup->grid.tier];
}

/* `share` is the setup's part of all that is stored. */
static bool search_setup(const struct history_source *source, const struct search_query *query,
                         const struct search_setup *setup, double share,
                         struct search_result *result, struct error *err)
{
    struct frequency_range range = widen(query->range, setup->grid.bins.bin_hz);
    struct history_period period = {fmax(query->period.from_s, setup->from_s),
                                    fmin(query->period.to_s, setup->to_s), false};
    struct bins columns = row_reader_columns(setup, range, query->max_columns);
    struct setup_search search = {floor_track_create(&columns), usual_levels_create(&columns),
                                  .stretches = result->stretches,
                                  .capacity = floor_track_capacity(&columns)};
    double rows = most_rows(&columns) * share;
    rows *= CLAMP((setup->to_s - setup->from_s) / setup->stored_s, 1, 1000);

    struct row_reader reader;
    row_reader_open(&reader, source, setup, period, range, (uint32_t)rows, query->max_columns);
    row_reader_each(&reader, learn_row, &search);
    if (search.rows >= SEARCH_MIN_ROWS)
        search_rows(&search, &reader, query, result);
    else
        search.unsearched_s += search.searched_s;
    result->unsearched_s += search.unsearched_s;
    usual_levels_destroy(search.usual);
    floor_track_destroy(search.floor);
    return row_reader_close(&reader, err);
}

static int compare_times(const void *a, const void *b)
{
    const struct episode *first = a, *second = b;
    return (first->time_s > second->time_s) - (first->time_s < second->time_s);
}

/* ---- What two tunings both show ---- */

static bool goes_on_as(const struct episode *a, const struct episode *b)
{
    double shared_hz = fmin(a->stop_hz, b->stop_hz) - fmax(a->start_hz, b->start_hz);
    return a->setup != b->setup && (a->is_cut || b->is_cut) &&
           2 * shared_hz >= fmin(a->stop_hz - a->start_hz, b->stop_hz - b->start_hz);
}

static void join_episode(struct episode *a, const struct episode *b)
{
    struct episode both = b->duration_s > a->duration_s ? *b : *a;
    double a_end_s = a->time_s + a->duration_s, b_end_s = b->time_s + b->duration_s;
    both.time_s = a->time_s;
    both.duration_s = fmax(a_end_s, b_end_s) - a->time_s;
    both.setup = b_end_s > a_end_s ? b->setup : a->setup;
    both.start_hz = fmin(a->start_hz, b->start_hz);
    both.stop_hz = fmax(a->stop_hz, b->stop_hz);
    /* Levels at another gain have another calibration. */
    if (same_or_unknown(a->gain_db, b->gain_db))
        both.peak_db = fmaxf(a->peak_db, b->peak_db);
    both.is_cut = true;
    *a = both;
}

/* They are in order of time. */
static void join_across_retunes(GArray *list, double join_s)
{
    struct episode *episodes = (struct episode *)list->data;
    guint kept = 0;
    for (guint i = 0; i < list->len; i++) {
        struct episode *episode = &episodes[i];
        if (episode->duration_s < 0)
            continue;
        for (guint j = i + 1; j < MIN(list->len, i + MAX_COMPARED); j++) {
            double gap_s = episodes[j].time_s - episode->time_s - episode->duration_s;
            if (gap_s > fmax(join_s, retune_s) + episode->row_s + episodes[j].row_s)
                break;
            if (episodes[j].duration_s >= 0 && goes_on_as(episode, &episodes[j])) {
                join_episode(episode, &episodes[j]);
                episodes[j].duration_s = -1;
            }
        }
        episodes[kept++] = *episode;
    }
    g_array_set_size(list, kept);
}

static int compare_frequencies(const void *a, const void *b)
{
    const struct found_signal *first = a, *second = b;
    return (first->signal.frequency_hz > second->signal.frequency_hz) -
           (first->signal.frequency_hz < second->signal.frequency_hz);
}

static void join_signals(GArray *list)
{
    g_array_sort(list, compare_frequencies);
    struct found_signal *signals = (struct found_signal *)list->data;
    guint kept = MIN(list->len, 1);
    for (guint i = 1; i < list->len; i++) {
        struct found_signal *last = &signals[kept - 1];
        const struct found_signal *next = &signals[i];
        if (next->signal.frequency_hz - last->signal.frequency_hz >
            fmax(last->signal.bandwidth_hz, next->signal.bandwidth_hz) / 2) {
            signals[kept++] = *next;
            continue;
        }
        last->from_s = fmin(last->from_s, next->from_s);
        last->to_s = fmax(last->to_s, next->to_s);
    }
    g_array_set_size(list, kept);
}

/* ---- The whole ---- */

bool history_search(const struct history_source *source, const struct search_query *query,
                    struct search_result *result, struct error *err)
{
    *result = (struct search_result){g_array_new(false, false, sizeof(struct episode)),
                                     g_array_new(false, false, sizeof(struct found_signal)),
                                     g_array_new(false, false, sizeof(struct level_step)),
                                     g_array_new(false, false, sizeof(struct history_period)),
                                     .row_s = 0};
    g_autoptr(GArray) setups =
        query->setup
            ? g_array_append_vals(g_array_new(false, false, sizeof *query->setup), query->setup, 1)
            : search_setups_read(source, query->period, query->range, err);
    if (!setups)
        return false;
    double stored_s = 0;
    for (guint i = 0; i < setups->len; i++)
        stored_s += g_array_index(setups, struct search_setup, i).stored_s;
    for (guint i = 0, refined = 0; i < setups->len; i++) {
        const struct search_setup *setup = &g_array_index(setups, struct search_setup, i);
        guint next = result->episodes->len;
        if (i >= MAX_SETUPS || next >= MAX_EPISODES)
            result->unsearched_s += setup->stored_s;
        else if (!search_setup(source, query, setup, setup->stored_s / stored_s, result, err))
            return false;
        for (; next < result->episodes->len; next++) {
            struct episode *episode = &g_array_index(result->episodes, struct episode, next);
            episode->setup = i;
            if (episode->is_bound && refined++ < MAX_REFINED &&
                !episode_refine(source, setup, episode, err))
                return false;
        }
    }
    g_array_sort(result->episodes, compare_times);
    if (setups->len > 1) {
        join_across_retunes(result->episodes, query->join_s);
        join_signals(result->signals);
    }
    return true;
}

void search_result_clear(struct search_result *result)
{
    g_clear_pointer(&result->episodes, g_array_unref);
    g_clear_pointer(&result->signals, g_array_unref);
    g_clear_pointer(&result->steps, g_array_unref);
    g_clear_pointer(&result->stretches, g_array_unref);
}

#include "features/history/search/plateaus.h"

#include <glib.h>
#include <math.h>

#include "base/select.h"

static const double min_step_db = 1.5;
static const double floor_db_per_s = 3.0 / 3600; /* the most that day and night explain */
static const double max_allowance_db = 6;
static const double tracking_s = 300;
static const double max_plateau_s = 86400;
static const double max_open_plateau_s = 12 * 3600; /* of which one end was not seen */
static const double max_gain_like_s = 3 * 3600;
static const double false_alarm_nepers = 22;
static const double left_over = 0.3; /* of a rise, when the fall that ends it has come */

struct edge {
    size_t row; /* the first after it */
    double before_db, after_db;
    bool is_break;
    double gain_db; /* 0 unless it looks like a change of gain */
    size_t end;     /* of a rise: the edge that takes it back, or 0 */
    bool is_used;
};

struct series {
    struct broad_level *rows;
    size_t count;
    double deviation_db, median_db, step_db;
    size_t window; /* the rows that give a level well enough */
    struct edge *edges;
    size_t edge_count;
};

static double size_db(const struct edge *edge)
{
    return edge->after_db - edge->before_db;
}

static double time_of(const struct series *series, size_t row)
{
    const struct broad_level *last = &series->rows[series->count - 1];
    return row < series->count ? series->rows[row].start_s : last->start_s + last->duration_s;
}

static void measure(struct series *series)
{
    g_autofree float *values = g_new(float, series->count);
    for (size_t i = 1; i < series->count; i++)
        values[i - 1] = fabsf(series->rows[i].level_db - series->rows[i - 1].level_db);
    series->deviation_db = fmax(select_quantile(values, series->count - 1, 0.5) / 0.954, 0.05);
    for (size_t i = 0; i < series->count; i++)
        values[i] = series->rows[i].level_db;
    series->median_db = select_quantile(values, series->count, 0.5);
    series->step_db = fmax(min_step_db, series->deviation_db);
    series->window = (size_t)fmax(2, pow(6 * series->deviation_db / series->step_db, 2));
}

/* ---- Edges ---- */

/* Page's cumulative sum, for one direction. */
struct cusum {
    double sum, reference_db;
    size_t first;
};

static bool cusum_add(struct cusum *cusum, double level_db, double tracked_db, size_t row,
                      double step_db, double variance)
{
    if (cusum->sum <= 0)
        *cusum = (struct cusum){0, tracked_db, row};
    cusum->sum += level_db - cusum->reference_db - step_db;
    return cusum->sum > variance * false_alarm_nepers / (2 * step_db);
}

/* Follows the level from `first` on, until it steps. Leaves what it followed in `floor_db`. */
static struct edge find_next_edge(const struct series *series, size_t first)
{
    struct broad_level *rows = series->rows;
    struct cusum up = {0}, down = {0};
    double tracked_db = rows[first].floor_db = rows[first].level_db;
    for (size_t i = first + 1; i < series->count; i++) {
        if (rows[i].follows_break)
            return (struct edge){i, tracked_db, .is_break = true};
        double apart_s = rows[i].start_s - rows[i - 1].start_s, known = (double)(i - first);
        double step_db = series->step_db + fmin(apart_s * floor_db_per_s, max_allowance_db);
        double variance = pow(series->deviation_db, 2) * (1 + 3 / known);
        if (cusum_add(&up, rows[i].level_db, tracked_db, i, step_db, variance))
            return (struct edge){up.first, up.reference_db, .is_break = false};
        if (cusum_add(&down, -rows[i].level_db, -tracked_db, i, step_db, variance))
            return (struct edge){down.first, -down.reference_db, .is_break = false};
        double weight = fmin(apart_s / tracking_s, 2.0 / (double)series->window);
        tracked_db += fmax(weight, 1 / (known + 1)) * (rows[i].level_db - tracked_db);
        rows[i].floor_db = (float)tracked_db;
    }
    return (struct edge){.row = series->count};
}

static double median_top_db(const struct series *series, size_t first, size_t end)
{
    float values[16];
    size_t count = MIN(end - first, G_N_ELEMENTS(values));
    for (size_t i = 0; i < count; i++)
        values[i] = series->rows[first + i].top_db;
    return select_quantile(values, count, 0.5);
}

/* A change of gain moves the strongest signal as far as the floor. Returns 0 for any other step. */
static double find_gain_db(const struct series *series, const struct edge *edge, float top_min_db)
{
    const struct broad_level *row = &series->rows[edge->row];
    double before_db = median_top_db(series, edge->row - MIN(edge->row, 16), edge->row);
    double gain_db = median_top_db(series, edge->row, series->count) - before_db;
    double tolerance_db = fmin(1.5, fabs(size_db(edge)) / 3) +
                          fmin((row->start_s - row[-1].start_s) * floor_db_per_s, max_allowance_db);
    return before_db > edge->before_db + top_min_db && fabs(gain_db) > min_step_db &&
                   fabs(gain_db - size_db(edge)) < tolerance_db
               ? gain_db
               : 0;
}

static GArray *find_edges(const struct series *series, float top_min_db)
{
    GArray *edges = g_array_new(false, false, sizeof(struct edge));
    for (struct edge edge = find_next_edge(series, 0), next; edge.row < series->count;
         edge = next) {
        next = find_next_edge(series, edge.row);
        size_t end = MIN(next.row, edge.row + series->window);
        for (size_t i = edge.row; i < end; i++)
            edge.after_db += series->rows[i].level_db / (double)(end - edge.row);
        /* A step that falls within a row shows as two. */
        struct edge *last = edges->len ? &g_array_index(edges, struct edge, edges->len - 1) : NULL;
        if (last && !edge.is_break && edge.row - last->row <= 2 &&
            size_db(last) * size_db(&edge) > 0)
            last->after_db = edge.after_db;
        else
            last = &g_array_index(g_array_append_val(edges, edge), struct edge, edges->len - 1);
        last->gain_db = find_gain_db(series, last, top_min_db);
    }
    return edges;
}

/* ---- Pairs ---- */

static double power_of(double level_db)
{
    return pow(10, level_db / 10);
}

static double apart_s(const struct series *series, size_t first_edge, size_t later_edge)
{
    size_t row = later_edge < series->edge_count ? series->edges[later_edge].row : series->count;
    return time_of(series, row) - time_of(series, series->edges[first_edge].row);
}

static double allowance_db(const struct series *series, size_t first_edge, size_t later_edge)
{
    return series->step_db + floor_db_per_s * apart_s(series, first_edge, later_edge);
}

/* Where the floor has moved meanwhile, the fall matches the rise in decibels or in power. Later
 * rises have their ends already, and each counts as one step. */
static size_t find_end(const struct series *series, size_t index)
{
    const struct edge *rise = &series->edges[index];
    double rise_power = power_of(rise->after_db) - power_of(rise->before_db);
    double back_db = rise->before_db + fmax(series->step_db / 2, left_over * size_db(rise));
    double height_db = size_db(rise), height_power = rise_power;
    for (size_t i = index + 1; i < series->edge_count; i++) {
        size_t first = i;
        i = MAX(i, series->edges[i].end);
        double before_db = series->edges[first].before_db, after_db = series->edges[i].after_db;
        if (apart_s(series, index, i) > max_plateau_s)
            break;
        if (i > first && fabs(after_db - before_db) < allowance_db(series, first, i))
            continue;
        height_db += after_db - before_db;
        height_power += power_of(after_db) - power_of(before_db);
        bool stays = i + 1 == series->edge_count || apart_s(series, i, i + 1) > tracking_s;
        const struct broad_level *row = &series->rows[series->edges[i].row];
        double least_db = series->step_db + (row->start_s - row[-1].start_s) * floor_db_per_s;
        if (before_db - after_db > 0.7 * fmin(least_db, size_db(rise)) &&
            ((after_db < back_db && before_db >= back_db) ||
             height_db < left_over * size_db(rise) ||
             (height_power < left_over * rise_power && stays &&
              after_db - rise->before_db < allowance_db(series, index, i))))
            return i;
    }
    return 0;
}

static bool is_above_usual(const struct series *series, double level_db)
{
    return level_db > series->median_db + series->step_db / 2;
}

/* As when an antenna is plugged in again. */
static bool is_recovery(const struct series *series, size_t index)
{
    const struct edge *rise = &series->edges[index], *fall = rise - 1;
    return index > 0 && !fall->is_used && size_db(fall) < -size_db(rise) / 2 &&
           !is_above_usual(series, rise->after_db) &&
           apart_s(series, index - 1, index) < apart_s(series, index, rise->end);
}

static bool is_plateau(const struct series *series, size_t index)
{
    const struct edge *rise = &series->edges[index], *fall = &series->edges[rise->end];
    return rise->end && !(rise->is_break && fall->is_break) && !is_recovery(series, index) &&
           !(rise->gain_db != 0 && apart_s(series, index, rise->end) > max_gain_like_s);
}

/* Whether the step is the only visible end of a plateau that is this long. */
static bool is_open_plateau(const struct series *series, const struct edge *edge, double length_s)
{
    double all_s = time_of(series, series->count) - time_of(series, 0);
    return !edge->is_break && edge->gain_db == 0 && fabs(size_db(edge)) >= series->step_db &&
           length_s < fmin(max_open_plateau_s, all_s / 2) &&
           is_above_usual(series, fmax(edge->before_db, edge->after_db));
}

/* The floor goes straight across, but stays `height_db` under the level. A part of the band that
 * did not rise shows it better. */
static void bridge(const struct series *series, size_t first, size_t end, double from_db,
                   double to_db, double height_db)
{
    double from_s = time_of(series, first), length_s = time_of(series, end) - from_s;
    for (struct broad_level *row = series->rows + first; row < series->rows + end; row++) {
        double line_db = from_db + (to_db - from_db) * (row->start_s - from_s) / length_s;
        double lowest_db = fmin(from_db, to_db) - floor_db_per_s * length_s / 4;
        float floor_db = (float)fmin(line_db, fmax(row->floor_db - height_db, lowest_db));
        bool has_quiet_part = row->lowest_db < (floor_db + row->level_db) / 2;
        row->floor_db = has_quiet_part ? fmaxf(floor_db, row->lowest_db) : floor_db;
    }
}

static void bridge_plateaus(const struct series *series)
{
    struct edge *edges = series->edges;
    size_t free_row = 0;
    for (size_t i = 0; i < series->edge_count; i++) {
        struct edge *edge = &edges[i];
        size_t last = i;
        if (is_plateau(series, i)) {
            last = edge->end;
            /* A fall that shows as two steps ends after the second. */
            size_t end = edges[last].row;
            while (end < MIN(edges[last].row + 2, series->count) &&
                   series->rows[end].level_db > edges[last].after_db + series->step_db)
                end++;
            bridge(series, edge->row, end, edge->before_db, edges[last].after_db,
                   fmin(size_db(edge), -size_db(&edges[last])));
        } else if (size_db(edge) > 0 && !edge->end &&
                   is_open_plateau(series, edge, apart_s(series, i, series->edge_count))) {
            last = series->edge_count - 1;
            bridge(series, edge->row, series->count, edge->before_db, edge->before_db,
                   size_db(edge));
        } else if (size_db(edge) < 0 && free_row == 0 &&
                   is_open_plateau(series, edge, time_of(series, edge->row) - time_of(series, 0))) {
            bridge(series, 0, edge->row, edge->after_db, edge->after_db, -size_db(edge));
        } else {
            continue;
        }
        free_row = edges[last].row;
        for (size_t used = i; used <= last; used++)
            edges[used].is_used = true;
        i = last;
    }
}

static void mark_lasting_steps(const struct series *series)
{
    float gain_db = 0;
    for (size_t row = 0, next = 0; row < series->count; row++) {
        struct broad_level *level = &series->rows[row];
        const struct edge *edge = next < series->edge_count ? &series->edges[next] : NULL;
        if (edge && edge->row == row) {
            double apart_s = level->start_s - level[-1].start_s;
            bool is_step = !edge->is_used && fabs(size_db(edge)) >= series->step_db;
            gain_db += is_step ? (float)edge->gain_db : 0;
            is_step &= edge->gain_db != 0 ||
                       fabs(size_db(edge)) > series->step_db + apart_s * floor_db_per_s;
            level->step_db = is_step ? (float)size_db(edge) : 0;
            next++;
        }
        level->gain_db = gain_db;
    }
}

void plateaus_remove(struct broad_level *rows, size_t count, float top_min_db)
{
    struct series series = {rows, count, .edges = NULL};
    measure(&series);
    g_autoptr(GArray) edges = find_edges(&series, top_min_db);
    series.edges = (struct edge *)edges->data;
    series.edge_count = edges->len;
    for (size_t i = series.edge_count; i-- > 0;)
        if (size_db(&series.edges[i]) >= series.step_db)
            series.edges[i].end = find_end(&series, i);
    for (size_t i = 0; i < count; i++) {
        rows[i].floor_db = fmaxf(rows[i].floor_db, rows[i].level_db);
        rows[i].step_db = 0;
    }
    bridge_plateaus(&series);
    mark_lasting_steps(&series);
}

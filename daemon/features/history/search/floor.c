#include "features/history/search/floor.h"

#include <math.h>

#include "base/select.h"
#include "features/history/search/plateaus.h"

enum {
    MAX_GROUPS = 32,       /* in a segment */
    MAX_VALUES = 10 << 20, /* of all groups and rows */
    SHAPE_ROWS = 1024,     /* that give each group's usual level */
    STEPS_PER_DB = 100,    /* in which a group's level is kept */
    NO_LEVEL = INT16_MIN,
};

/* Day and night change the floor alike over about this much. */
static const double segment_hz = 3e6;

struct row_facts {
    double start_s;
    float duration_s, gain_db, top_db;
    float shown_gain_db; /* beyond the known one */
    bool follows_break;
};

struct floor_track {
    size_t columns, segments, groups; /* groups of columns, in all segments */
    GArray *rows;                     /* row_facts */
    GArray *levels;                   /* int16_t, for each row and group */
    float *floors_db;                 /* for each row and segment */
};

static struct floor_track layout_of(const struct bins *columns)
{
    double segments = fmin(round(columns->count * columns->bin_hz / segment_hz),
                           MIN(FLOOR_MAX_SEGMENTS, columns->count / MAX_GROUPS));
    struct floor_track track = {columns->count, (size_t)fmax(segments, 1), .groups = 0};
    track.groups =
        track.segments == 1 ? MIN(columns->count, MAX_GROUPS) : track.segments * MAX_GROUPS / 2;
    return track;
}

uint32_t floor_track_capacity(const struct bins *columns)
{
    return (uint32_t)(MAX_VALUES / MAX(layout_of(columns).groups, MAX_GROUPS));
}

struct floor_track *floor_track_create(const struct bins *columns)
{
    struct floor_track *track = g_new(struct floor_track, 1);
    *track = layout_of(columns);
    track->rows = g_array_new(false, false, sizeof(struct row_facts));
    track->levels = g_array_new(false, false, sizeof(int16_t));
    return track;
}

void floor_track_destroy(struct floor_track *track)
{
    g_array_unref(track->rows);
    g_array_unref(track->levels);
    g_free(track->floors_db);
    g_free(track);
}

void floor_track_add(struct floor_track *track, const struct search_row *row)
{
    int16_t levels[FLOOR_MAX_SEGMENTS * MAX_GROUPS];
    float gain_db = isnan(row->gain_db) ? 0 : row->gain_db, top_db = -1000;
    for (size_t group = 0; group < track->groups; group++) {
        float sum_db = 0, present = 0;
        size_t end = (group + 1) * track->columns / track->groups;
        for (size_t i = group * track->columns / track->groups; i < end; i++) {
            float level_db = row->levels_db[i];
            sum_db += isnan(level_db) ? 0 : level_db;
            present += isnan(level_db) ? 0 : 1;
            top_db = level_db > top_db ? level_db : top_db;
        }
        levels[group] = present > 0 ? (int16_t)CLAMP((sum_db / present - gain_db) * STEPS_PER_DB,
                                                     -INT16_MAX, INT16_MAX)
                                    : NO_LEVEL;
    }
    struct row_facts facts = {row->start_s, (float)row->duration_s, gain_db, top_db - gain_db,
                              .follows_break = row->follows_break};
    g_array_append_val(track->rows, facts);
    g_array_append_vals(track->levels, levels, (guint)track->groups);
}

static float level_at(const struct floor_track *track, size_t row, size_t group)
{
    int16_t level = g_array_index(track->levels, int16_t, row * track->groups + group);
    return level == NO_LEVEL ? NAN : (float)level / STEPS_PER_DB;
}

/* The mean of the groups between the lowest eighth and three eighths, so that a signal may cover
 * most of a segment. NAN where it has no levels. */
static float segment_level_db(const struct floor_track *track, size_t row, size_t segment,
                              const float *shape_db, float *lowest_db)
{
    size_t groups = track->groups / track->segments, count = 0;
    float sorted[MAX_GROUPS], sum_db = 0;
    for (size_t group = segment * groups; group < (segment + 1) * groups; group++) {
        float level_db = level_at(track, row, group) - shape_db[group];
        if (isnan(level_db))
            continue;
        size_t place = count++;
        for (; place > 0 && sorted[place - 1] > level_db; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = level_db;
    }
    size_t first = count / 8, end = MAX(count * 3 / 8, first + 1);
    for (size_t i = first; count > 0 && i < end; i++)
        sum_db += sorted[i];
    *lowest_db = count > 0 ? sorted[0] : NAN;
    return count > 0 ? sum_db / (float)(end - first) : NAN;
}

/* Each group's level against its segment's, when nothing covers it. */
static void find_shape(const struct floor_track *track, size_t segment, float *shape_db)
{
    size_t groups = track->groups / track->segments, rows = MIN(track->rows->len, SHAPE_ROWS);
    float common_db[SHAPE_ROWS], values[SHAPE_ROWS];
    for (size_t i = 0; i < rows; i++)
        common_db[i] =
            segment_level_db(track, i * track->rows->len / rows, segment, shape_db, &(float){0});
    for (size_t group = segment * groups; group < (segment + 1) * groups; group++) {
        size_t count = 0;
        for (size_t i = 0; i < rows; i++) {
            values[count] = level_at(track, i * track->rows->len / rows, group) - common_db[i];
            count += !isnan(values[count]);
        }
        shape_db[group] = select_quantile(values, count, 0.3);
    }
}

static void fill_series(const struct floor_track *track, size_t segment, const float *shape_db,
                        struct broad_level *series)
{
    float last_db = NAN, lowest_db = NAN;
    for (size_t i = 0; i < track->rows->len && isnan(last_db); i++)
        last_db = segment_level_db(track, i, segment, shape_db, &lowest_db);
    for (size_t i = 0; i < track->rows->len; i++) {
        const struct row_facts *row = &g_array_index(track->rows, struct row_facts, i);
        float level_db = segment_level_db(track, i, segment, shape_db, &lowest_db);
        last_db = !isnan(level_db) ? level_db : !isnan(last_db) ? last_db : 0;
        series[i] = (struct broad_level){row->start_s, row->duration_s,
                                         last_db,      lowest_db,
                                         row->top_db,  .follows_break = row->follows_break};
    }
}

/* Of steps and gains, the middle segment speaks for all. */
static void keep_steps(struct floor_track *track, const struct broad_level *series, GArray *steps)
{
    struct row_facts *rows = (struct row_facts *)track->rows->data;
    for (size_t i = 0; i < track->rows->len; i++) {
        if (series[i].step_db != 0 && rows[i].gain_db == rows[i - 1].gain_db)
            g_array_append_vals(steps, &(struct level_step){rows[i].start_s, series[i].step_db}, 1);
    }
    for (size_t i = 0; i < track->rows->len; i++)
        rows[i].shown_gain_db = series[i].gain_db;
}

void floor_track_finish(struct floor_track *track, GArray *steps)
{
    const float top_min_db = 15;
    size_t count = track->rows->len;
    g_autofree struct broad_level *series = g_new(struct broad_level, count);
    float shape_db[FLOOR_MAX_SEGMENTS * MAX_GROUPS] = {0};
    track->floors_db = g_new(float, count * track->segments);
    for (size_t turn = 1; turn <= track->segments; turn++) {
        size_t segment = (track->segments / 2 + turn) % track->segments;
        find_shape(track, segment, shape_db);
        fill_series(track, segment, shape_db, series);
        plateaus_remove(series, count, top_min_db);
        for (size_t i = 0; i < count; i++)
            track->floors_db[i * track->segments + segment] =
                series[i].floor_db + g_array_index(track->rows, struct row_facts, i).gain_db;
    }
    keep_steps(track, series, steps);
    g_array_set_size(track->levels, 0);
}

static size_t segment_start(const struct floor_track *track, size_t segment)
{
    return segment * track->columns / track->segments;
}

uint32_t floor_track_segment_end(const struct floor_track *track, uint32_t column)
{
    size_t segment = 1;
    while (segment_start(track, segment) <= column)
        segment++;
    return (uint32_t)segment_start(track, segment);
}

float floor_track_at(const struct floor_track *track, size_t row, float *floor_db)
{
    for (size_t segment = 0; segment < track->segments; segment++) {
        float level_db = track->floors_db[row * track->segments + segment];
        size_t end = segment_start(track, segment + 1);
        for (size_t i = segment_start(track, segment); i < end; i++)
            floor_db[i] = level_db;
    }
    const struct row_facts *facts = &g_array_index(track->rows, struct row_facts, row);
    return facts->gain_db + facts->shown_gain_db;
}

#include "features/history/search/rises.h"

#include <math.h>
#include <string.h>

#include "base/select.h"
#include "base/vectorized.h"

enum {
    MAX_SCALES = 5,
    BLOCK = 4,  /* each scale's blocks hold this many of the scale before */
    PARTS = 16, /* of a block, by which its band is trimmed */
    ZONES = 16,
    MAX_RISES = 100000,
    NOISE_VALUES = 32768,
    SCATTER_PAIRS = 128,
};

/* Levels are compared as the cube root of the power ratio, less 1, in which averaged noise is
 * nearly normal (Wilson and Hilferty). */
static const float root_per_db = 0.0767528F;
static const float min_threshold = 0.122F; /* 1.5 dB */
static const float min_deviation = 0.012F;
static const float min_rise_db = 2;
static const float false_alarm_nepers = 26, single_deviations = 6.7F;
static const double bridged_gap_s = 300;
/* The floor may tilt or bend within a segment, slowly and by this much. */
static const double zone_tracking_s = 1200;
static const float max_zone_db = 6;

struct sums {
    float rows, value, excess_db, level_db;
};

struct node {
    float cusum;
    bool is_on;
    struct sums sums, kept; /* up to now, and up to the last row that surely belongs */
    struct rise rise;
    float parts_db[PARTS]; /* sums of the excess */
    /* The first and last rows, which it may fill only in part. */
    float first_excess_db, last_excess_db, first_s, last_s;
    double ended_start_s, ended_end_s; /* of its last rise */
    float ended_rise_db;
};

struct scale {
    uint32_t width, count;
    float deviation;
    float *values;
    struct node *nodes;
};

struct rise_finder {
    const struct usual_levels *usual;
    uint32_t columns;
    struct bins_selection wanted;
    float *excess_db;
    bool *is_covered;
    struct scale scales[MAX_SCALES];
    size_t scale_count;
    float usual_scatter, zones_db[ZONES];

    size_t rows;
    double end_s;
    float usual_observed_s;
    bool follows_gap;
    GArray *rises;
    double left_out_s;
};

/* ---- Noise ---- */

VECTORIZED static void to_roots(const float *excess_db, size_t count, float *values)
{
    for (size_t i = 0; i < count; i++) {
        float t = CLAMP(excess_db[i] * root_per_db, -1.5F, 3.0F);
        values[i] = t * (1 + t * (0.5F + t * (1.0F / 6 + t * (1.0F / 24))));
    }
}

static float threshold_of(float deviation)
{
    return fmaxf(min_threshold, deviation);
}

/* Each part is limited, so that a strong narrow signal does not pass for a weak wide one. */
static void fill_scale(const struct scale *finer, float roughness, const struct scale *scale)
{
    float limit = 2.2F * threshold_of(finer->deviation * roughness);
    for (uint32_t i = 0; i < scale->count; i++) {
        float sum = 0;
        for (uint32_t part = i * BLOCK; part < (i + 1) * BLOCK; part++)
            sum += MIN(finer->values[part], limit);
        scale->values[i] = sum / BLOCK;
    }
}

/* Of columns that are two apart, since a window makes neighbours alike. */
static float measure_scatter(const struct scale *scale)
{
    float differences[SCATTER_PAIRS];
    size_t count = MIN(SCATTER_PAIRS, scale->count - MIN(scale->count, 2));
    for (size_t i = 0; i < count; i++) {
        size_t column = i * (scale->count - 2) / count;
        differences[i] = fabsf(scale->values[column + 2] - scale->values[column]) /
                         (1 + MAX(scale->values[column + 2], scale->values[column]));
    }
    return count < SCATTER_PAIRS / 4 ? 0 : select_quantile(differences, count, 0.5);
}

/* From the low side, which no signal touches. */
static float measure_deviation(struct rise_finder *finder, size_t index)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(float));
    g_autoptr(GArray) scatters = g_array_new(false, false, sizeof(float));
    const struct scale *scale = &finder->scales[index];
    for (size_t sample = 0; values->len < NOISE_VALUES &&
                            usual_levels_sample_excess(finder->usual, sample, finder->excess_db);
         sample++) {
        to_roots(finder->excess_db, finder->columns, finder->scales[0].values);
        for (size_t i = 1; i <= index; i++)
            fill_scale(&finder->scales[i - 1], 1, &finder->scales[i]);
        uint32_t stride = 1 + scale->count / 128;
        for (uint32_t i = (uint32_t)sample % stride; i < scale->count; i += stride)
            if (scale->values[i] < 0)
                g_array_append_val(values, scale->values[i]);
        float scatter = measure_scatter(&finder->scales[0]);
        g_array_append_val(scatters, scatter);
    }
    finder->usual_scatter = select_quantile((float *)scatters->data, scatters->len, 0.5);
    /* A column's usual level is itself uncertain if there are few rows. */
    float doubt = 1 + 4 / (float)scatters->len;
    return fmaxf(-select_quantile((float *)values->data, values->len, 0.32) * doubt, min_deviation);
}

struct rise_finder *rise_finder_create(const struct usual_levels *usual, uint32_t columns,
                                       struct bins_selection wanted)
{
    struct rise_finder *finder = g_new(struct rise_finder, 1);
    *finder = (struct rise_finder){usual,
                                   columns,
                                   wanted,
                                   g_new(float, columns),
                                   g_new0(bool, columns),
                                   .end_s = -INFINITY,
                                   .rises = g_array_new(false, false, sizeof(struct rise))};
    /* Wider blocks are of use until one row of one tells a weak rise from noise. */
    for (uint32_t width = 1; finder->scale_count < MAX_SCALES && width <= columns; width *= BLOCK) {
        struct scale *scale = &finder->scales[finder->scale_count++];
        *scale = (struct scale){width, columns / width, 0, g_new(float, columns / width),
                                g_new0(struct node, columns / width)};
        scale->deviation = measure_deviation(finder, finder->scale_count - 1);
        if (scale->deviation * 4 < min_threshold)
            break;
    }
    return finder;
}

/* ---- Ending a rise ---- */

static int compare_lengths(const void *a, const void *b)
{
    const struct rise *first = a, *second = b;
    double longer_s = (second->end_s - second->start_s) - (first->end_s - first->start_s);
    return (longer_s > 0) - (longer_s < 0);
}

static void drop_shortest(struct rise_finder *finder)
{
    g_array_sort(finder->rises, compare_lengths);
    const struct rise *rises = (const struct rise *)finder->rises->data;
    guint kept = MAX_RISES / 2;
    finder->left_out_s = rises[kept].end_s - rises[kept].start_s;
    while (kept > 0 && rises[kept - 1].end_s - rises[kept - 1].start_s <= finder->left_out_s)
        kept--;
    g_array_set_size(finder->rises, kept);
}

/* Neighbours that begin and end in the same rows are one rise. */
static void keep(struct rise_finder *finder, const struct rise *rise)
{
    GArray *rises = finder->rises;
    struct rise *last = rises->len ? &g_array_index(rises, struct rise, rises->len - 1) : NULL;
    if (last && last->end == rise->first && fabs(last->start_s - rise->start_s) < rise->row_s &&
        fabs(last->end_s - rise->end_s) < rise->row_s) {
        struct rise joined = rise->rise_db > last->rise_db ? *rise : *last;
        joined.first = last->first;
        joined.end = rise->end;
        joined.peak_db = fmaxf(last->peak_db, rise->peak_db);
        joined.sure_db = fmaxf(last->sure_db, rise->sure_db);
        *last = joined;
    } else if (rise->end_s - rise->start_s > finder->left_out_s) {
        g_array_append_vals(rises, rise, 1);
        if (rises->len == MAX_RISES)
            drop_shortest(finder);
    }
}

/* A row that it filled in part has as much less power. Noise must not pass for that. */
static float unfilled_share(float excess_db, float typical_db, float deviation)
{
    float share = (powf(10, excess_db / 10) - 1) / (powf(10, typical_db / 10) - 1);
    return typical_db - excess_db > fmaxf(0.5F, 2 * deviation / root_per_db)
               ? 1 - CLAMP(share, 0, 1)
               : 0;
}

static bool is_told_by_wider_block(const struct rise_finder *finder, const struct scale *scale,
                                   const struct rise *rise)
{
    while (rise->slack_s >= rise->row_s && ++scale < finder->scales + finder->scale_count &&
           rise->first / scale->width < scale->count) {
        const struct node *node = &scale->nodes[rise->first / scale->width];
        double slack_s = 2 * rise->slack_s;
        float least_db = fmaxf(rise->rise_db - 4, 3);
        if ((node->is_on && node->sums.excess_db > least_db * node->sums.rows &&
             node->rise.start_s < rise->start_s + slack_s) ||
            (node->ended_rise_db > least_db && node->ended_start_s < rise->start_s + slack_s &&
             node->ended_end_s > rise->end_s - slack_s))
            return true;
    }
    return false;
}

static void trim_band(const struct node *node, uint32_t width, struct rise *rise)
{
    uint32_t part_width = MAX(width / PARTS, 1), first = rise->first;
    float least_db = node->sums.rows * (float)part_width * fminf(rise->rise_db / 3, 2);
    while (rise->end - rise->first > part_width &&
           node->parts_db[(rise->first - first) * PARTS / width] < least_db)
        rise->first += part_width;
    while (rise->end - rise->first > part_width &&
           node->parts_db[(rise->end - 1 - first) * PARTS / width] < least_db)
        rise->end -= part_width;
}

static void end_rise(struct rise_finder *finder, const struct scale *scale, struct node *node)
{
    struct rise rise = node->rise;
    struct sums sums = node->kept;
    float usual_db = (sums.level_db - sums.excess_db) / sums.rows;
    float value = fmaxf(sums.value / sums.rows, min_threshold);
    rise.rise_db = sums.excess_db / sums.rows;
    if (sums.rows > 2) {
        rise.rise_db =
            (sums.excess_db - node->first_excess_db - node->last_excess_db) / (sums.rows - 2);
        rise.start_s +=
            node->first_s * unfilled_share(node->first_excess_db, rise.rise_db, scale->deviation);
        rise.end_s -=
            node->last_s * unfilled_share(node->last_excess_db, rise.rise_db, scale->deviation);
        rise.is_bound = false;
    }
    /* The mean of rough noise in decibels is under its median. */
    rise.rise_db = fmaxf(rise.rise_db, log1pf(value) / root_per_db);
    rise.level_db = usual_db + rise.rise_db;
    rise.sure_db = rise.rise_db - 2 * scale->deviation / root_per_db / sqrtf(sums.rows);
    rise.slack_s = rise.row_s * 40 * powf(scale->deviation / value, 2);
    trim_band(node, scale->width, &rise);
    node->is_on = false;
    node->cusum = 0;
    node->ended_start_s = rise.start_s;
    node->ended_end_s = rise.end_s;
    /* What single columns show plainly, they show more exactly. */
    bool is_plain =
        scale->width > 1 && expm1f(rise.rise_db * root_per_db) > 8 * finder->scales[0].deviation;
    node->ended_rise_db = is_plain ? 0 : rise.rise_db;
    if (rise.rise_db >= min_rise_db && !is_plain && !is_told_by_wider_block(finder, scale, &rise))
        keep(finder, &rise);
}

static void cut_all(struct rise_finder *finder)
{
    for (size_t index = finder->scale_count; index-- > 0;) {
        const struct scale *scale = &finder->scales[index];
        for (struct node *node = scale->nodes; node < scale->nodes + scale->count; node++) {
            node->rise.is_cut |= node->rise.end_s == finder->end_s;
            if (node->is_on)
                end_rise(finder, scale, node);
            node->cusum = 0;
        }
    }
}

/* ---- Rows ---- */

static void begin_rise(const struct rise_finder *finder, const struct scale *scale, uint32_t index,
                       const struct search_row *row)
{
    struct node *node = &scale->nodes[index];
    node->cusum = 0;
    node->sums = (struct sums){0};
    memset(node->parts_db, 0, sizeof node->parts_db);
    node->rise = (struct rise){.start_s = row->start_s,
                               .first = index * scale->width,
                               .end = (index + 1) * scale->width,
                               .peak_db = -INFINITY,
                               .is_cut = finder->follows_gap,
                               .is_bound = true};
}

/* Returns the row's excess. */
static float extend_rise(const struct rise_finder *finder, struct node *node, float value,
                         const struct search_row *row)
{
    struct rise *rise = &node->rise;
    float excess_db = 0, level_db = 0, present = 0;
    for (uint32_t i = rise->first; i < rise->end; i++) {
        if (isnan(row->levels_db[i]))
            continue;
        present++;
        excess_db += finder->excess_db[i];
        node->parts_db[(i - rise->first) * PARTS / (rise->end - rise->first)] +=
            finder->excess_db[i];
        level_db += row->levels_db[i];
        if (finder->excess_db[i] > 0 && row->levels_db[i] > rise->peak_db) {
            rise->peak_db = row->levels_db[i];
            rise->strongest = i;
            rise->gain_db = row->gain_db;
        }
    }
    if (present == 0)
        return 0;
    if (node->sums.rows++ == 0) {
        node->first_excess_db = excess_db / present;
        node->first_s = (float)row->duration_s;
    }
    node->sums.value += value;
    node->sums.excess_db += excess_db / present;
    node->sums.level_db += level_db / present;
    rise->row_s = MAX(rise->row_s, (float)row->duration_s);
    return excess_db / present;
}

static void follow_scale(struct rise_finder *finder, const struct scale *scale, float roughness,
                         const struct search_row *row)
{
    float deviation = scale->deviation * roughness, threshold = threshold_of(deviation);
    float alarm = deviation * deviation * false_alarm_nepers / (2 * threshold);
    float single = fmaxf(single_deviations * deviation, threshold);
    for (uint32_t i = 0; i < scale->count; i++) {
        struct node *node = &scale->nodes[i];
        float value = scale->values[i];
        if (value <= threshold && node->cusum == 0)
            continue;
        float mean = node->sums.value / node->sums.rows;
        /* Noise that was high just before a strong rise, or is just after it, is no part of it. */
        if (node->cusum == 0 || (!node->is_on && value > 4 * deviation && mean < value / 2))
            begin_rise(finder, scale, i, row);
        /* What a rougher row needed for an alarm must not carry a rise on into noise. */
        node->cusum = fminf(node->cusum, alarm);
        node->cusum +=
            value - (node->is_on ? fmaxf(threshold, fminf(mean / 2, 5 * deviation)) : threshold);
        if (node->cusum <= 0) {
            if (node->is_on)
                end_rise(finder, scale, node);
            node->cusum = 0;
            continue;
        }
        float excess_db = extend_rise(finder, node, value, row);
        if (node->cusum >= alarm || value > single) {
            node->is_on = true;
            node->cusum = alarm;
            node->kept = node->sums;
            node->rise.end_s = row->start_s + row->duration_s;
            node->last_excess_db = excess_db;
            node->last_s = (float)row->duration_s;
        }
        for (uint32_t column = node->rise.first; node->is_on && column < node->rise.end; column++)
            finder->is_covered[column] = true;
    }
}

static size_t zone_start(const struct rise_finder *finder, size_t zone)
{
    size_t zones = CLAMP(finder->columns / ZONES, 1, ZONES);
    return MIN(zone, zones) * finder->columns / zones;
}

static void follow_zones(struct rise_finder *finder, double duration_s)
{
    float weight = (float)fmin(duration_s / zone_tracking_s, 0.5);
    for (size_t zone = 0; zone < ZONES; zone++) {
        size_t first = MAX(zone_start(finder, zone), finder->wanted.first), quiet = 0;
        size_t end = MIN(zone_start(finder, zone + 1), finder->wanted.first + finder->wanted.count);
        float sum = 0;
        for (size_t i = first; i < end; i++) {
            sum += finder->is_covered[i] ? 0 : finder->scales[0].values[i];
            quiet += !finder->is_covered[i];
            finder->is_covered[i] = false;
        }
        if (quiet > 0 && 2 * quiet > end - first)
            finder->zones_db[zone] = CLAMP(
                finder->zones_db[zone] + weight * sum / (float)quiet / root_per_db, 0, max_zone_db);
    }
}

/* How much noisier the row is than most, as one of a finer tier or a short one is. */
static float measure_roughness(struct rise_finder *finder, const struct search_row *row)
{
    float scatter = measure_scatter(&finder->scales[0]);
    float by_scatter = scatter / fmaxf(finder->usual_scatter, min_deviation);
    finder->usual_observed_s +=
        (row->observed_s - finder->usual_observed_s) / (float)MIN(finder->rows, 16);
    float by_time = fminf(sqrtf(finder->usual_observed_s / row->observed_s), 3);
    return fmaxf(by_scatter > 1.35F ? by_scatter : 1, by_time);
}

static void ignore_columns(struct rise_finder *finder, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        finder->excess_db[i] = finder->scales[0].values[i] = 0;
}

void rise_finder_add(struct rise_finder *finder, const struct search_row *row)
{
    finder->follows_gap = row->start_s - finder->end_s > fmax(bridged_gap_s, 2 * row->duration_s);
    if (finder->follows_gap)
        cut_all(finder);
    usual_levels_excess(finder->usual, finder->rows++, row->levels_db, finder->excess_db);
    for (size_t zone = 0; zone < ZONES; zone++)
        for (size_t i = zone_start(finder, zone), end = zone_start(finder, zone + 1); i < end; i++)
            finder->excess_db[i] -= finder->zones_db[zone];
    to_roots(finder->excess_db, finder->columns, finder->scales[0].values);
    float roughness = measure_roughness(finder, row);
    ignore_columns(finder, 0, finder->wanted.first);
    ignore_columns(finder, finder->wanted.first + finder->wanted.count, finder->columns);
    for (size_t i = 1; i < finder->scale_count; i++)
        fill_scale(&finder->scales[i - 1], roughness, &finder->scales[i]);
    for (size_t i = finder->scale_count; i-- > 0;)
        follow_scale(finder, &finder->scales[i], roughness, row);
    follow_zones(finder, row->duration_s);
    finder->end_s = row->start_s + row->duration_s;
}

GArray *rise_finder_finish(struct rise_finder *finder, double *left_out_s)
{
    cut_all(finder);
    GArray *rises = finder->rises;
    *left_out_s = finder->left_out_s;
    for (size_t i = 0; i < finder->scale_count; i++) {
        g_free(finder->scales[i].values);
        g_free(finder->scales[i].nodes);
    }
    g_free(finder->excess_db);
    g_free(finder->is_covered);
    g_free(finder);
    return rises;
}

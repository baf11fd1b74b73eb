#include "features/history/search/usual.h"

#include <math.h>
#include <string.h>

#include "base/select.h"

enum {
    MAX_SAMPLES = 384,
    WANDER_COLUMNS = 8, /* how far a carrier may move and still be itself */
};

static const float margin_deviations = 4;

/* A signal's level is fixed, as the DC spike's is, or follows the gain, or follows the floor. */
enum {
    FOLLOWS_FLOOR,
    FOLLOWS_GAIN,
    FOLLOWS_NOTHING,
    MODELS,
};

struct sample {
    size_t row;
    float known_gain_db, gain_db;
    float floors_db[FLOOR_MAX_SEGMENTS];
    float *levels_db;
};

/* A column that holds a signal at all times. */
struct signal_column {
    uint32_t column;
    float levels_db[MODELS];
    float margin_db;
};

struct hidden_signal {
    uint32_t column;
    float power; /* at a gain of 0 dB */
};

/* Where a narrow signal that does not keep to one column may be. */
struct carrier_range {
    uint32_t first, end, peak;
    uint32_t reach;               /* of its skirt */
    float highest_db, resting_db; /* over the second, it is at `peak` */
};

struct usual_levels {
    struct bins columns;
    GRand *random;
    size_t rows, sample_count;
    struct sample samples[MAX_SAMPLES];

    const struct floor_track *floor;
    uint8_t *segments;    /* of each column */
    float *over_floor_db; /* for each column */
    GArray *signals, *signal_columns, *hidden_signals, *carriers;
    float gain_db;         /* the median of what is known */
    float typical_gain_db; /* and of what the floor gives */
};

struct usual_levels *usual_levels_create(const struct bins *columns)
{
    struct usual_levels *usual = g_new0(struct usual_levels, 1);
    usual->columns = *columns;
    usual->random = g_rand_new_with_seed(1); /* the same rows give the same result */
    usual->segments = g_new(uint8_t, columns->count);
    usual->over_floor_db = g_new(float, columns->count);
    usual->signal_columns = g_array_new(false, false, sizeof(struct signal_column));
    usual->hidden_signals = g_array_new(false, false, sizeof(struct hidden_signal));
    usual->carriers = g_array_new(false, false, sizeof(struct carrier_range));
    return usual;
}

void usual_levels_destroy(struct usual_levels *usual)
{
    for (size_t i = 0; i < usual->sample_count; i++)
        g_free(usual->samples[i].levels_db);
    g_free(usual->segments);
    g_rand_free(usual->random);
    g_free(usual->over_floor_db);
    g_array_unref(usual->signal_columns);
    g_array_unref(usual->hidden_signals);
    g_array_unref(usual->carriers);
    g_clear_pointer(&usual->signals, g_array_unref);
    g_free(usual);
}

void usual_levels_add(struct usual_levels *usual, const struct search_row *row)
{
    size_t index = usual->rows++, place = index;
    if (index < MAX_SAMPLES)
        usual->samples[usual->sample_count++].levels_db = g_new(float, usual->columns.count);
    else
        place = (size_t)g_rand_int_range(usual->random, 0, (gint32)usual->rows);
    if (place >= MAX_SAMPLES)
        return;
    usual->samples[place].row = index;
    usual->samples[place].known_gain_db = row->gain_db;
    memcpy(usual->samples[place].levels_db, row->levels_db, usual->columns.count * sizeof(float));
}

/* ---- Learning ---- */

static float power_of(float level_db)
{
    return expf(level_db * 0.2302585F);
}

/* One column's samples, less what a model says that they follow. */
struct values {
    float db[MAX_SAMPLES];
    size_t count;
};

static void gather(const struct usual_levels *usual, uint32_t column, int model, float max_floor_db,
                   struct values *values)
{
    size_t segment = usual->segments[column];
    values->count = 0;
    for (const struct sample *sample = usual->samples;
         sample < usual->samples + usual->sample_count; sample++) {
        const float followed_db[MODELS] = {sample->floors_db[segment], sample->gain_db, 0};
        values->db[values->count] = sample->levels_db[column] - followed_db[model];
        values->count += !isnan(sample->levels_db[column]) &&
                         sample->floors_db[segment] - sample->gain_db <= max_floor_db;
    }
}

static float quantile_db(const struct values *values, double share)
{
    float copy[MAX_SAMPLES];
    memcpy(copy, values->db, values->count * sizeof *copy);
    return select_quantile(copy, values->count, share);
}

/* From the low samples alone, which no episode touches. */
static float low_deviation_db(const struct values *values)
{
    return (quantile_db(values, 0.25) - quantile_db(values, 0.05)) / 0.97F;
}

/* A column that deviates more than this is not expected to read like noise. */
static float unrest_db(const struct usual_levels *usual, float deviation_db)
{
    return deviation_db * (2 + 8 / sqrtf((float)usual->sample_count));
}

/* A signal with few pauses makes its column too restless for an episode, so it must be steady. */
static float quiet_median_db(const struct values *values, float deviation_db, bool is_restless)
{
    float top_db = quantile_db(values, is_restless ? 0.3 : 0.2) + fmaxf(3.5F * deviation_db, 1);
    float quiet[MAX_SAMPLES + 1];
    size_t count = 0;
    for (size_t i = 0; i < values->count; i++) {
        quiet[count] = values->db[i];
        count += values->db[i] <= top_db;
    }
    return select_quantile(quiet, count, 0.5);
}

/* Sets `over_floor_db`, and each column's own deviation. Returns that of the noise. */
static float learn_noise(struct usual_levels *usual, float *deviations_db)
{
    g_autofree float *known_db = g_new(float, usual->columns.count);
    struct values values;
    size_t count = 0;
    for (uint32_t i = 0; i < usual->columns.count; i++) {
        gather(usual, i, FOLLOWS_FLOOR, INFINITY, &values);
        known_db[count] = deviations_db[i] = low_deviation_db(&values);
        count += values.count > 0;
    }
    float deviation_db = fmaxf(select_quantile(known_db, count, 0.5), 0.25F);
    for (uint32_t i = 0; i < usual->columns.count; i++) {
        gather(usual, i, FOLLOWS_FLOOR, INFINITY, &values);
        usual->over_floor_db[i] = quiet_median_db(
            &values, deviation_db, deviations_db[i] > unrest_db(usual, deviation_db));
    }
    return deviation_db;
}

/* Over the samples, of a weighted sum of a column's floor and the gain. */
static float sample_quantile_db(const struct usual_levels *usual, uint32_t column,
                                float floor_weight, float gain_weight, double share)
{
    struct values values = {.count = usual->sample_count};
    for (size_t i = 0; i < values.count; i++)
        values.db[i] = floor_weight * usual->samples[i].floors_db[usual->segments[column]] +
                       gain_weight * usual->samples[i].gain_db;
    return quantile_db(&values, share);
}

static void find_signals(struct usual_levels *usual, float deviation_db)
{
    g_autofree float *power = g_new(float, usual->columns.count);
    float floor_db = 0;
    for (uint32_t i = 0; i < usual->columns.count; i++) {
        if (i == 0 || usual->segments[i] != usual->segments[i - 1])
            floor_db = sample_quantile_db(usual, i, 1, 0, 0.5);
        power[i] =
            isnan(usual->over_floor_db[i]) ? 0 : power_of(usual->over_floor_db[i] + floor_db);
    }
    usual->typical_gain_db = sample_quantile_db(usual, 0, 0, 1, 0.5);
    double averages = (double)usual->sample_count / 2 * pow(4.34 / deviation_db, 2);
    usual->signals = steady_signals_find(power, &usual->columns, fmax(averages, 1));
    for (guint i = 0; i < usual->signals->len; i++) {
        struct steady_signal *signal = &g_array_index(usual->signals, struct steady_signal, i);
        struct values values;
        gather(usual, signal->peak, FOLLOWS_GAIN, INFINITY, &values);
        signal->level_db = quantile_db(&values, 0.5) + usual->typical_gain_db;
    }
    struct values gains = {.count = 0};
    for (size_t i = 0; i < usual->sample_count; i++)
        if (!isnan(usual->samples[i].known_gain_db))
            gains.db[gains.count++] = usual->samples[i].known_gain_db;
    usual->gain_db = quantile_db(&gains, 0.5);
}

static void learn_signal(struct usual_levels *usual, uint32_t column)
{
    struct signal_column signal = {column, .margin_db = INFINITY};
    for (int model = 0; model < MODELS; model++) {
        struct values values;
        gather(usual, column, model, INFINITY, &values);
        signal.levels_db[model] = quantile_db(&values, 0.5);
        float deviation_db =
            fmaxf(signal.levels_db[model] - quantile_db(&values, 0.16), low_deviation_db(&values));
        signal.margin_db = fminf(signal.margin_db, margin_deviations * deviation_db);
    }
    g_array_append_val(usual->signal_columns, signal);
}

/* The median power over the noise, less the gain, in the samples whose floor is at most this. */
static float median_surplus(const struct usual_levels *usual, uint32_t column, float max_floor_db)
{
    struct values levels, over;
    gather(usual, column, FOLLOWS_GAIN, max_floor_db, &levels);
    gather(usual, column, FOLLOWS_FLOOR, max_floor_db, &over);
    for (size_t i = 0; i < levels.count; i++)
        levels.db[i] =
            power_of(levels.db[i]) * (1 - power_of(usual->over_floor_db[column] - over.db[i]));
    return select_quantile(levels.db, levels.count, 0.5);
}

/* A weak carrier comes out of the noise in the quiet hours. Unlike an episode that keeps to those
 * hours, it has as much power in the others. */
static void learn_hidden_signal(struct usual_levels *usual, uint32_t column, float low_floor_db,
                                float deviation_db)
{
    struct values values;
    gather(usual, column, FOLLOWS_FLOOR, low_floor_db, &values);
    float error_db = 1.25F * deviation_db / sqrtf((float)values.count);
    if (!(quantile_db(&values, 0.5) > usual->over_floor_db[column] + 0.5F + 3 * error_db))
        return;
    struct hidden_signal signal = {column, fminf(median_surplus(usual, column, low_floor_db),
                                                 3 * median_surplus(usual, column, INFINITY))};
    if (signal.power > 0)
        g_array_append_val(usual->hidden_signals, signal);
}

static uint32_t find_strongest(const struct carrier_range *range, const float *levels_db)
{
    uint32_t strongest = range->peak;
    for (uint32_t i = range->first; i < range->end; i++)
        strongest = levels_db[i] > levels_db[strongest] ? i : strongest;
    return strongest;
}

static void learn_carrier(struct usual_levels *usual, const struct steady_signal *signal)
{
    struct carrier_range range = {signal->first - MIN(signal->first, WANDER_COLUMNS),
                                  MIN(signal->end + WANDER_COLUMNS, usual->columns.count),
                                  signal->peak, (signal->end - signal->first) / 2 + 2,
                                  .highest_db = 0};
    struct values values = {.count = 0};
    size_t moved = 0;
    for (size_t i = 0; i < usual->sample_count; i++) {
        const float *levels_db = usual->samples[i].levels_db;
        uint32_t strongest = find_strongest(&range, levels_db);
        values.db[values.count] = levels_db[strongest] - usual->samples[i].gain_db;
        values.count += !isnan(levels_db[strongest]);
        moved += levels_db[range.peak] - usual->samples[i].gain_db + usual->typical_gain_db <
                     signal->level_db - 1 &&
                 strongest != range.peak;
    }
    float median_db = quantile_db(&values, 0.5);
    range.highest_db = median_db + 3 + 5 * (median_db - quantile_db(&values, 0.16));
    range.resting_db = median_db - 2;
    if (moved > 0 && signal->end - signal->first <= 2 * WANDER_COLUMNS)
        g_array_append_val(usual->carriers, range);
}

static void copy_floors(struct usual_levels *usual)
{
    g_autofree float *floor_db = g_new(float, usual->columns.count);
    for (struct sample *sample = usual->samples; sample < usual->samples + usual->sample_count;
         sample++) {
        sample->gain_db = floor_track_at(usual->floor, sample->row, floor_db);
        for (uint32_t first = 0, segment = 0, end = 0; first < usual->columns.count; first = end) {
            end = floor_track_segment_end(usual->floor, first);
            memset(usual->segments + first, (int)segment, end - first);
            sample->floors_db[segment++] = floor_db[first];
        }
    }
}

void usual_levels_learn(struct usual_levels *usual, const struct floor_track *floor)
{
    uint32_t count = usual->columns.count;
    usual->floor = floor;
    copy_floors(usual);
    g_autofree float *deviations_db = g_new(float, count);
    float deviation_db = learn_noise(usual, deviations_db), low_floor_db = 0;
    find_signals(usual, deviation_db);
    const struct steady_signal *signals = (const struct steady_signal *)usual->signals->data;
    for (uint32_t i = 0, next = 0; i < count; i++) {
        while (next < usual->signals->len && signals[next].end < i)
            next++;
        if (i == 0 || usual->segments[i] != usual->segments[i - 1])
            low_floor_db = sample_quantile_db(usual, i, 1, -1, 0.25);
        if ((next < usual->signals->len && i + 1 >= signals[next].first) ||
            deviations_db[i] > unrest_db(usual, deviation_db))
            learn_signal(usual, i);
        else
            learn_hidden_signal(usual, i, low_floor_db, deviation_db);
    }
    for (guint i = 0; i < usual->signals->len; i++)
        learn_carrier(usual, &signals[i]);
}

GArray *usual_levels_signals(const struct usual_levels *usual, float *gain_db)
{
    *gain_db = usual->gain_db;
    return usual->signals;
}

/* ---- Comparing ---- */

static void excuse_carrier(const struct carrier_range *range, const float *levels_db, float gain_db,
                           float *excess_db)
{
    uint32_t strongest = find_strongest(range, levels_db);
    bool is_far = MAX(strongest, range->peak) - MIN(strongest, range->peak) > 3;
    if (is_far && levels_db[range->peak] > range->resting_db + gain_db)
        strongest = range->peak;
    if (levels_db[strongest] > range->highest_db + gain_db)
        return;
    uint32_t end = MIN(strongest + range->reach + 1, range->end);
    for (uint32_t i = MAX(strongest, range->first + range->reach) - range->reach; i < end; i++)
        excess_db[i] = fminf(excess_db[i], 0);
}

void usual_levels_excess(const struct usual_levels *usual, size_t row, const float *levels_db,
                         float *excess_db)
{
    float gain_db = floor_track_at(usual->floor, row, excess_db);
    for (guint i = 0; i < usual->signal_columns->len; i++) {
        const struct signal_column *signal =
            &g_array_index(usual->signal_columns, struct signal_column, i);
        uint32_t column = signal->column;
        float highest_db = fmaxf(
            signal->levels_db[FOLLOWS_FLOOR] + excess_db[column],
            fmaxf(signal->levels_db[FOLLOWS_GAIN] + gain_db, signal->levels_db[FOLLOWS_NOTHING]));
        highest_db = fminf(highest_db + signal->margin_db, levels_db[column]);
        /* As if the floor were that high there. */
        excess_db[column] = fmaxf(excess_db[column], highest_db - usual->over_floor_db[column]);
    }
    for (guint i = 0; i < usual->hidden_signals->len; i++) {
        const struct hidden_signal *signal =
            &g_array_index(usual->hidden_signals, struct hidden_signal, i);
        float noise_db = excess_db[signal->column] + usual->over_floor_db[signal->column];
        excess_db[signal->column] += 10 * log10f(1 + signal->power * power_of(gain_db - noise_db));
    }
    for (uint32_t i = 0; i < usual->columns.count; i++) {
        float over_db = levels_db[i] - excess_db[i] - usual->over_floor_db[i];
        excess_db[i] = isnan(over_db) ? 0 : over_db;
    }
    for (guint i = 0; i < usual->carriers->len; i++)
        excuse_carrier(&g_array_index(usual->carriers, struct carrier_range, i), levels_db, gain_db,
                       excess_db);
}

bool usual_levels_sample_excess(const struct usual_levels *usual, size_t sample, float *excess_db)
{
    if (sample < usual->sample_count)
        usual_levels_excess(usual, usual->samples[sample].row, usual->samples[sample].levels_db,
                            excess_db);
    return sample < usual->sample_count;
}

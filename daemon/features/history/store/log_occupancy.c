#include "features/history/store/log_occupancy.h"

#include "features/history/store/noise_threshold.h"
#include "features/history/store/quantize.h"
#include "features/history/store/shares.h"

/* A log may be no wider than its channel. So where nearly all bins rise for fewer rows than this,
 * that is a signal, and the noise is taken to be at most 3 dB over that of the rows around. */
enum {
    LASTING_ROWS = 9
};
static const float max_brief_rise = 2;

/* The highest level that the noise keeps through any LASTING_ROWS rows which include this one. */
static float find_lasting(const float *quartiles, size_t count, size_t row)
{
    size_t length = MIN(LASTING_ROWS, count);
    float lasting = 0;
    for (size_t first = MAX(row + 1, length) - length; first <= row && first + length <= count;
         first++) {
        float lowest = INFINITY;
        for (size_t i = first; i < first + length; i++)
            lowest = quartiles[i] > 0 ? MIN(lowest, quartiles[i]) : lowest;
        lasting = MAX(lasting, lowest);
    }
    return lasting;
}

/* The rows all have the same bins. */
static void set_shares(struct history_row *const *rows, size_t count)
{
    const struct bins *bins = &rows[0]->grid.bins;
    g_autofree float *power = g_new(float, bins->count), *quartiles = g_new(float, count);
    g_autofree float *nodes = g_new(float, 2 * (size_t)bins->count);
    struct scatter scatter = {0};
    for (size_t i = 0; i < count; i++) {
        scatter_add(&scatter, rows[i]->mean, bins->count);
        dequantize_powers(rows[i]->mean, bins->count, power);
        quartiles[i] = noise_threshold_quartile(power, bins->count);
    }
    struct noise_threshold_config config = {scatter_averages(&scatter),
                                            NOISE_THRESHOLD_SINGLE_DEVIATIONS, 1, NULL};
    for (size_t i = 0; i < count; i++) {
        config.scale = fmin(max_brief_rise * find_lasting(quartiles, count, i) / quartiles[i], 1);
        dequantize_powers(rows[i]->mean, bins->count, power);
        noise_threshold_apply(power, bins, config, nodes, 2);
        shares_sum_windows(nodes, bins->count, power);
        for (size_t node = 0; node < 2 * (size_t)bins->count; node++)
            nodes[node] = (float)(nodes[node] > 0);
        history_row_set_shares(rows[i], nodes, 1);
    }
}

static bool have_same_bins(const struct history_row *a, const struct history_row *b)
{
    return history_grid_compare(&(struct history_grid){.bins = a->grid.bins},
                                &(struct history_grid){.bins = b->grid.bins}) == 0;
}

void log_occupancy_set(const GPtrArray *list)
{
    struct history_row *const *rows = (struct history_row *const *)list->pdata;
    for (size_t first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && have_same_bins(rows[first], rows[end]))
            end++;
        set_shares(rows + first, end - first);
    }
}

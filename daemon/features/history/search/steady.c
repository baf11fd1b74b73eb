#include "features/history/search/steady.h"

#include <math.h>

#include "base/level.h"
#include "features/history/store/noise_threshold.h"

/* Two humps are two signals if the valley between them is this far under the lower one. */
static const float valley_ratio = 10;
/* A weaker hump belongs to a signal, as a sideband or a part of its skirt, if it lies within this
 * many of the signal's widths. */
static const double reach_widths = 0.35;
/* The sidebands of AM reach this far, and stay this much under their carrier. */
static const double sideband_hz = 4.5e3, sideband_ratio = 4;
/* The lines into which quiet broadcast FM falls are at most this far apart. */
static const double broadcast_gap_hz = 20e3, broadcast_width_hz = 30e3, broadcast_reach_hz = 125e3;

static const double max_asymmetry = 0.1;

struct hump {
    uint32_t first, end, peak;
};

struct spectrum {
    const float *power, *excess;
    const struct bins *bins;
};

static struct steady_signal describe(const struct spectrum *spectrum, struct hump hump)
{
    const float *excess = spectrum->excess;
    double total = 0, moment = 0, below = 0;
    for (uint32_t i = hump.first; i < hump.end; i++) {
        total += excess[i];
        moment += (double)excess[i] * i;
    }
    uint32_t inside = 0;
    for (uint32_t i = hump.first; i < hump.end; i++) {
        inside += below + excess[i] > 0.005 * total && below < 0.995 * total;
        below += excess[i];
    }
    float top = spectrum->power[hump.peak];
    return (struct steady_signal){
        hump.first,
        hump.end,
        hump.peak,
        spectrum->bins->start_hz + moment / total * spectrum->bins->bin_hz,
        inside * spectrum->bins->bin_hz,
        (float)level_dbfs(top),
        (float)(level_dbfs(top) - level_dbfs(fmaxf(top - excess[hump.peak], top * 1e-7F)))};
}

/* From a bin with a signal to the end of its hump. */
static struct hump follow_hump(const struct spectrum *spectrum, uint32_t first)
{
    const float *power = spectrum->power;
    struct hump hump = {first, first + 1, first};
    uint32_t valley = first;
    for (; hump.end < spectrum->bins->count && spectrum->excess[hump.end] > 0; hump.end++) {
        uint32_t i = hump.end;
        if (fminf(power[i], power[hump.peak]) > valley_ratio * power[valley]) {
            hump.end = valley + 1;
            break;
        }
        hump.peak = power[i] > power[hump.peak] ? i : hump.peak;
        valley = hump.peak == i || power[i] < power[valley] ? i : valley;
    }
    return hump;
}

static bool belongs_to(const struct spectrum *spectrum, const struct steady_signal *part,
                       const struct steady_signal *whole)
{
    double bin_hz = spectrum->bins->bin_hz;
    double gap_hz = (MAX(part->first, whole->first) - MIN(part->end, whole->end)) * bin_hz;
    double apart_hz = fabs(part->frequency_hz - whole->frequency_hz);
    bool is_weak = spectrum->power[part->peak] * sideband_ratio < spectrum->power[whole->peak];
    if (is_weak && apart_hz < sideband_hz)
        return true;
    if (whole->bandwidth_hz > fmax(broadcast_width_hz, 8 * bin_hz) && gap_hz < broadcast_gap_hz &&
        apart_hz < broadcast_reach_hz && part->bandwidth_hz < whole->bandwidth_hz)
        return true;
    /* Noise frays a signal's edges into scraps that barely pass the threshold. */
    return part->snr_db < NOISE_THRESHOLD_MIN_MARGIN_DB + 3 &&
           gap_hz <= reach_widths * (whole->end - whole->first) * bin_hz;
}

static struct hump join(const struct spectrum *spectrum, const struct steady_signal *low,
                        const struct steady_signal *high)
{
    bool is_low_stronger = spectrum->power[low->peak] > spectrum->power[high->peak];
    return (struct hump){low->first, high->end, is_low_stronger ? low->peak : high->peak};
}

/* In decibels over the threshold, and spread a little, so that lines need not fall on a bin. */
static float height_at(const struct spectrum *spectrum, int64_t bin)
{
    float height = 0;
    for (int64_t i = MAX(bin - 1, 0); i <= MIN(bin + 1, spectrum->bins->count - 1); i++) {
        float noise = fmaxf(spectrum->power[i] - spectrum->excess[i], spectrum->power[i] * 1e-7F);
        if (spectrum->excess[i] > 0)
            height = fmaxf(height, log10f(spectrum->power[i] / noise) * 10 - 3);
    }
    return height;
}

static bool is_symmetric(const struct spectrum *spectrum, const struct steady_signal *whole)
{
    double centre = (whole->frequency_hz - spectrum->bins->start_hz) / spectrum->bins->bin_hz;
    double difference = 0, sum = 0;
    for (int64_t i = whole->first; i < whole->end; i++) {
        float height = height_at(spectrum, i);
        float mirrored = height_at(spectrum, llround(2 * centre - (double)i));
        difference += fabsf(height - mirrored);
        sum += height + mirrored;
    }
    return difference < max_asymmetry * sum;
}

/* A tone modulates a carrier into lines that mirror each other. Equal carriers on a raster do so
 * too, and stay apart. */
static void join_sidebands(const struct spectrum *spectrum, GArray *list)
{
    struct steady_signal *signals = (struct steady_signal *)list->data;
    double bin_hz = spectrum->bins->bin_hz;
    guint count = 0;
    for (guint first = 0, end = 0; first < list->len; first = end) {
        struct steady_signal whole = signals[first];
        float lowest_db = whole.level_db;
        for (end = first + 1;
             end < list->len &&
             (signals[end].first - signals[end - 1].end) * bin_hz <= broadcast_gap_hz;
             end++) {
            struct hump both = join(spectrum, &whole, &signals[end]);
            whole.end = both.end;
            whole.peak = both.peak;
            lowest_db = fminf(lowest_db, signals[end].level_db);
        }
        whole = describe(spectrum, (struct hump){whole.first, whole.end, whole.peak});
        if (end - first >= 3 && whole.bandwidth_hz < 2 * broadcast_reach_hz &&
            whole.level_db > lowest_db + 3 && is_symmetric(spectrum, &whole))
            signals[count++] = whole;
        else
            while (first < end)
                signals[count++] = signals[first++];
    }
    g_array_set_size(list, count);
}

static GArray *find_in_band(const float *power, const struct bins *bins, double averages)
{
    g_autofree float *excess = g_new(float, bins->count);
    noise_threshold_apply(
        power, bins,
        (struct noise_threshold_config){averages, NOISE_THRESHOLD_SINGLE_DEVIATIONS, 1, NULL},
        excess, 1);
    struct spectrum spectrum = {power, excess, bins};
    GArray *signals = g_array_new(false, false, sizeof(struct steady_signal));
    for (uint32_t i = 0; i < bins->count; i++) {
        if (!(excess[i] > 0))
            continue;
        struct steady_signal signal = describe(&spectrum, follow_hump(&spectrum, i));
        i = signal.end - 1;
        while (signals->len > 0) {
            const struct steady_signal *last =
                &g_array_index(signals, struct steady_signal, signals->len - 1);
            if (!belongs_to(&spectrum, &signal, last) && !belongs_to(&spectrum, last, &signal))
                break;
            signal = describe(&spectrum, join(&spectrum, last, &signal));
            g_array_set_size(signals, signals->len - 1);
        }
        g_array_append_val(signals, signal);
    }
    join_sidebands(&spectrum, signals);
    return signals;
}

/* A passband whose edges are empty looks like one signal, and is searched again by itself. */
GArray *steady_signals_find(const float *power, const struct bins *bins, double averages)
{
    GArray *signals = find_in_band(power, bins, averages);
    const struct steady_signal *found = (const struct steady_signal *)signals->data;
    uint32_t covered = 0;
    for (guint i = 0; i < signals->len; i++)
        covered += found[i].end - found[i].first;
    uint32_t first = covered ? found[0].first : 0, end = covered ? found[signals->len - 1].end : 0;
    if (covered < 0.6 * bins->count || covered < 0.98 * (end - first))
        return signals;
    g_array_unref(signals);
    struct bins inner = {bins->start_hz + first * bins->bin_hz, bins->bin_hz, end - first};
    signals = find_in_band(power + first, &inner, averages);
    for (guint i = 0; i < signals->len; i++) {
        struct steady_signal *signal = &g_array_index(signals, struct steady_signal, i);
        signal->first += first;
        signal->end += first;
        signal->peak += first;
    }
    return signals;
}

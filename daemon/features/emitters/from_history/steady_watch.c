#include "features/emitters/from_history/steady_watch.h"

#include "base/level.h"
#include "base/select.h"
#include "dsp/carrier.h"
#include "features/history/search/steady.h"

enum {
    MAX_SAMPLES = 31,
    MIN_SAMPLES = 5,
    MAX_BINS = 16384,
};

static const double window_s = 8, shortest_window_s = 1, lasting_s = 60, longest_gap_s = 5;
/* A signal is on in a frame down to this share of its median power, which allows for fading. */
static const double on_share = 0.1, min_share_on = 0.9;
static const float image_rejection_db = 25; /* of the poorest receivers */

struct track {
    struct frequency_range band;
    double from_s, to_s;
    bool is_sighted;
};

struct steady_watch {
    struct inventory *inventory;
    bool is_live;
    GRand *random;
    struct frame_info info; /* of the last frame */
    struct bins_selection selection;
    float *samples; /* frame after frame */
    size_t frames;
    double from_s, watched_s; /* of this window */
    bool is_first_window;
    GArray *tracks; /* what the window before had, and what was sighted shortly before that */
};

struct steady_watch *steady_watch_create(struct inventory *inventory, bool is_live)
{
    struct steady_watch *watch = g_new(struct steady_watch, 1);
    *watch = (struct steady_watch){inventory, is_live, g_rand_new_with_seed(1),
                                   .tracks = g_array_new(false, false, sizeof(struct track))};
    return watch;
}

void steady_watch_destroy(struct steady_watch *watch)
{
    if (!watch)
        return;
    g_rand_free(watch->random);
    g_free(watch->samples);
    g_array_unref(watch->tracks);
    g_free(watch);
}

static size_t sample_count(const struct steady_watch *watch)
{
    return MIN(watch->frames, MAX_SAMPLES);
}

static void find_medians(const struct steady_watch *watch, float *medians)
{
    size_t bins = watch->selection.merged.count, count = sample_count(watch);
    for (size_t bin = 0; bin < bins; bin++) {
        float values[MAX_SAMPLES];
        for (size_t i = 0; i < count; i++)
            values[i] = watch->samples[i * bins + bin];
        medians[bin] = select_quantile(values, count, 0.5);
    }
}

static bool stays_on(const struct steady_watch *watch, const struct steady_signal *signal)
{
    size_t count = sample_count(watch), on = 0;
    float powers[MAX_SAMPLES] = {0}, copy[MAX_SAMPLES];
    for (size_t i = 0; i < count; i++) {
        for (size_t bin = signal->first; bin < signal->end; bin++)
            powers[i] += watch->samples[i * watch->selection.merged.count + bin];
        copy[i] = powers[i];
    }
    double noise =
        pow(10, (signal->level_db - signal->snr_db) / 10) * (signal->end - signal->first);
    double least = fmax(on_share * select_quantile(copy, count, 0.5), 1.5 * noise);
    for (size_t i = 0; i < count; i++)
        on += powers[i] > least;
    return (double)on >= min_share_on * (double)count;
}

/* The DC spike, and the mirror image that unequal I and Q give of a strong signal. */
static bool is_own_product(const struct steady_watch *watch, const struct steady_signal *signal,
                           const float *medians)
{
    const struct bins *all = &watch->info.bins, *bins = &watch->selection.merged;
    double span_hz = all->count * all->bin_hz, centre_hz = all->start_hz + span_hz / 2;
    double peak_hz = bins->start_hz + signal->peak * bins->bin_hz;
    if (fabs(peak_hz - centre_hz) < 1.5 * bins->bin_hz &&
        signal->bandwidth_hz < fmax(10 * bins->bin_hz, span_hz / 200))
        return true;
    double mirror = round((2 * centre_hz - peak_hz - bins->start_hz) / bins->bin_hz);
    return mirror >= 0 && mirror < bins->count &&
           level_dbfs(medians[(size_t)mirror]) > signal->level_db + image_rejection_db;
}

/* A carrier between two bins is stronger than either. */
static void fit_carrier(const struct steady_watch *watch, const float *medians,
                        struct steady_signal *signal)
{
    if (watch->selection.group > 1)
        return;
    struct carrier carrier = carrier_estimate(&watch->info, medians, signal->peak);
    if (carrier.is_carrier)
        signal->level_db = (float)level_dbfs(carrier.power);
}

static bool overlap(const struct track *a, const struct track *b)
{
    return a->band.start_hz < b->band.stop_hz && a->band.stop_hz > b->band.start_hz;
}

static struct track follow(const struct steady_watch *watch, const struct steady_signal *signal,
                           double to_s)
{
    double half_hz = signal->bandwidth_hz / 2 + watch->selection.merged.bin_hz;
    struct track track = {{signal->frequency_hz - half_hz, signal->frequency_hz + half_hz},
                          watch->from_s,
                          to_s,
                          watch->is_first_window};
    for (guint i = 0; i < watch->tracks->len; i++) {
        const struct track *before = &g_array_index(watch->tracks, struct track, i);
        if (overlap(before, &track)) {
            track.from_s = fmin(track.from_s, before->from_s);
            track.is_sighted |= before->is_sighted;
        }
    }
    return track;
}

/* A signal that has only faded need not last for a minute again, and so go silent meanwhile. */
static void keep_faded(const struct steady_watch *watch, double to_s, GArray *tracks)
{
    guint found = tracks->len;
    for (guint i = 0; i < watch->tracks->len; i++) {
        const struct track *before = &g_array_index(watch->tracks, struct track, i);
        bool is_kept = before->is_sighted && to_s - before->to_s < lasting_s;
        for (guint j = 0; j < found && is_kept; j++)
            is_kept = !overlap(before, &g_array_index(tracks, struct track, j));
        if (is_kept)
            g_array_append_vals(tracks, before, 1);
    }
}

static void sight(const struct steady_watch *watch, const struct steady_signal *signal,
                  double from_s, double to_s)
{
    struct emitter_sighting sighting = {.kind = EMITTER_CONTINUOUS,
                                        .time_s = from_s,
                                        .duration_s = to_s - from_s,
                                        .frequency_hz = signal->frequency_hz,
                                        .bandwidth_hz = signal->bandwidth_hz,
                                        .level_dbfs = signal->level_db,
                                        .gain_db = watch->info.gain_db,
                                        .snr_db = signal->snr_db,
                                        .resolution_s = window_s,
                                        .bin_hz = watch->selection.merged.bin_hz,
                                        .is_from_history = !watch->is_live};
    inventory_add_sighting(watch->inventory, &sighting);
}

static void report_watch(const struct steady_watch *watch, double to_s, double duration_s)
{
    const struct bins *bins = &watch->selection.merged;
    inventory_add_watch(
        watch->inventory,
        &(struct watch){WATCH_SPECTRA,
                        {bins->start_hz, bins->start_hz + (bins->count - 1) * bins->bin_hz},
                        to_s,
                        duration_s,
                        watch->info.gain_db,
                        0});
}

static void judge_window(struct steady_watch *watch)
{
    const struct bins *bins = &watch->selection.merged;
    double to_s = watch->info.time_s + watch->info.duration_s;
    g_autofree float *medians = g_new(float, bins->count);
    find_medians(watch, medians);
    /* Windows overlap, and a median is rougher than a mean. */
    double averages = (double)sample_count(watch) * fmax((double)watch->info.ffts / 2, 1) / 2.5;
    g_autoptr(GArray) signals = steady_signals_find(medians, bins, averages);
    GArray *tracks = g_array_new(false, false, sizeof(struct track));
    /* The inventory must know of a retune before it hears of what that has revealed. */
    if (watch->is_live && watch->is_first_window)
        report_watch(watch, watch->from_s, 1e-3);
    for (guint i = 0; i < signals->len; i++) {
        struct steady_signal *signal = &g_array_index(signals, struct steady_signal, i);
        if (!stays_on(watch, signal) || is_own_product(watch, signal, medians))
            continue;
        fit_carrier(watch, medians, signal);
        struct track track = follow(watch, signal, to_s);
        if (track.is_sighted || to_s - track.from_s >= lasting_s) {
            sight(watch, signal, track.is_sighted ? watch->from_s : track.from_s, to_s);
            track.is_sighted = true;
        }
        g_array_append_val(tracks, track);
    }
    keep_faded(watch, to_s, tracks);
    g_array_unref(watch->tracks);
    watch->tracks = tracks;
    if (watch->is_live)
        report_watch(watch, to_s, watch->watched_s);
    watch->is_first_window = false;
    watch->frames = 0;
}

static bool continues(const struct frame_info *last, const struct frame_info *info)
{
    return last->bins.count == info->bins.count && last->bins.start_hz == info->bins.start_hz &&
           last->bins.bin_hz == info->bins.bin_hz &&
           same_or_unknown(last->gain_db, info->gain_db) &&
           fabs(info->time_s - last->time_s - last->duration_s) < longest_gap_s;
}

static void start_afresh(struct steady_watch *watch, const struct frame_info *info)
{
    watch->selection = bins_select(&info->bins, (struct frequency_range){NAN, NAN}, MAX_BINS);
    watch->samples =
        g_renew(float, watch->samples, (size_t)MAX_SAMPLES * watch->selection.merged.count);
    watch->frames = 0;
    watch->is_first_window = true;
    g_array_set_size(watch->tracks, 0);
}

void steady_watch_add(struct steady_watch *watch, const struct frame_info *info, const float *mean)
{
    if (!continues(&watch->info, info))
        start_afresh(watch, info);
    watch->info = *info;
    if (watch->frames == 0) {
        watch->from_s = info->time_s;
        watch->watched_s = 0;
    }
    watch->watched_s += info->duration_s;
    size_t place = watch->frames++;
    if (place >= MAX_SAMPLES)
        place = (size_t)g_rand_int_range(watch->random, 0, (gint32)watch->frames);
    if (place < MAX_SAMPLES)
        bins_merge(&watch->selection, MERGE_MEAN, mean,
                   watch->samples + place * watch->selection.merged.count);
    if (watch->watched_s >= window_s && watch->frames >= MIN_SAMPLES)
        judge_window(watch);
}

void steady_watch_finish(struct steady_watch *watch)
{
    if (watch->frames >= MIN_SAMPLES && watch->watched_s >= 0.9 * shortest_window_s)
        judge_window(watch);
}

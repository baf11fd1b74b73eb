/* Seeded histories with planted episodes of interference, and how well a search finds them. */
#pragma once

#include <glib/gstdio.h>
#include <math.h>

#include "features/history/search/search.h"
#include "features/history/store/log_occupancy.h"
#include "features/history/store/rollup.h"

enum shape {
    NARROW = 1 << 0,
    WIDE = 1 << 1,
    WHOLE = 1 << 2,
    COMB = 1 << 3,
    DRIFT = 1 << 4,
    OVER_CARRIER = 1 << 5,
    ANY_SHAPE = (1 << 6) - 1,
};

struct scene {
    const char *name;
    unsigned shapes, episodes;
    double min_rise_db, max_rise_db, min_s, max_s;
    double days;
    uint32_t row_s, bins;
    double averages;          /* of the noise */
    double swing_db, tilt_db; /* of the floor by day and night, and more so at the band's top */
    bool has_gaps;
    double gain_step_db; /* up after a third of the time, and back after two */
    bool knows_gain;
    bool is_in_db;      /* a rise keeps its height over a floor that swings */
    int lost_tiers;     /* as under a quota */
    double fading_db;   /* of the steady carrier */
    double wander_bins; /* of the same */
};

struct planted {
    enum shape shape;
    double time_s, duration_s, rise_db;
    double first, width, spacing, drift; /* in bins */
};

#define SCENE_START_S INT64_C(1788483217)
#define SCENE_START_HZ 7.0e6
#define SCENE_BIN_HZ 976.5625

static inline double scene_normal(GRand *random)
{
    double sum = 0;
    for (int i = 0; i < 2; i++)
        sum += sqrt(-log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
    return sum;
}

/* Mean 1. */
static inline double scene_noise(GRand *random, double averages)
{
    if (averages <= 1)
        return -log(1 - g_rand_double(random)) + 1e-9;
    double normal =
        sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
    return pow(fmax(1 - 1 / (9 * averages) + normal / (3 * sqrt(averages)), 0.05), 3);
}

static inline double scene_carrier_bin(const struct scene *scene)
{
    return 0.37 * scene->bins + 0.3;
}

/* Each has a slot of its own, and leaves its last tenth to gaps and changes of gain. */
static inline struct planted scene_plant(const struct scene *scene, GRand *random, unsigned index)
{
    double slot_s = scene->days * 86400 / scene->episodes, bins = scene->bins;
    struct planted it = {
        .duration_s = fmin(exp(g_rand_double_range(random, log(scene->min_s), log(scene->max_s))),
                           0.75 * slot_s),
        .rise_db = g_rand_double_range(random, scene->min_rise_db, scene->max_rise_db),
        .width = g_rand_double_range(random, 1, 4)};
    it.time_s = (double)SCENE_START_S + slot_s * (index + 0.08) +
                g_rand_double_range(random, 0, 0.8 * slot_s - it.duration_s);
    do
        it.shape = 1U << g_rand_int_range(random, 0, 6);
    while (!(it.shape & scene->shapes));
    it.first = bins * g_rand_double_range(random, 0.5, 0.95);
    if (it.shape == WIDE || it.shape == OVER_CARRIER)
        it.width = bins * g_rand_double_range(random, 0.15, it.shape == WIDE ? 0.9 : 0.3);
    if (it.shape == WIDE)
        it.first = g_rand_double(random) * (bins - it.width);
    if (it.shape == OVER_CARRIER)
        it.first = scene_carrier_bin(scene) - it.width * g_rand_double_range(random, 0.1, 0.9);
    if (it.shape == WHOLE)
        it.first = 0, it.width = bins;
    if (it.shape == COMB) {
        it.spacing = g_rand_double_range(random, 9, bins / 4);
        it.first = g_rand_double(random) * it.spacing;
    }
    if (it.shape == DRIFT) {
        it.first = bins * g_rand_double_range(random, 0.25, 0.75);
        it.drift =
            fmin(0.2 * bins, it.duration_s / scene->row_s) * g_rand_double_range(random, -1, 1);
        /* It may cross the carrier, but under it nothing can be seen. */
        while (fmin(fabs(it.first - scene_carrier_bin(scene)),
                    fabs(it.first + it.drift - scene_carrier_bin(scene))) < 9)
            it.first += 5;
    }
    return it;
}

/* The share of the bin that it covers at that time. */
static inline double planted_cover(const struct planted *it, double time_s, uint32_t bin)
{
    double first = it->first + it->drift * CLAMP((time_s - it->time_s) / it->duration_s, 0, 1);
    if (it->spacing > 0)
        first += it->spacing * fmax(floor((bin + 1 - first) / it->spacing), 0);
    return CLAMP(fmin(first + it->width + 1, bin + 1) - fmax(first, bin), 0, 1);
}

static inline void scene_row(const struct scene *scene, const struct planted *it, double time_s,
                             double gain_db, GRand *random, float *power)
{
    double day = (time_s - (double)SCENE_START_S) / 86400, night = sin(2 * G_PI * day + 1) / 2;
    double on =
        it ? fmin(it->time_s + it->duration_s, time_s + scene->row_s) - fmax(it->time_s, time_s)
           : 0;
    double carrier_bin = scene_carrier_bin(scene) + scene->wander_bins * sin(day * 2.3);
    double carrier = pow(10, 3 + scene->fading_db * scene_normal(random) / 10);
    double rise = it ? pow(10, it->rise_db / 10) - 1 : 0, scale = 1e-8 * pow(10, gain_db / 10);
    double noise = pow(10, night * scene->swing_db / 10);
    double tilt = pow(10, night * scene->tilt_db / scene->bins / 10);
    for (uint32_t bin = 0; bin < scene->bins; bin++) {
        noise *= bin > 0 ? tilt : 1;
        double edge = 2.0 * bin / scene->bins - 1, level = noise;
        if (on > 0)
            level += on / scene->row_s * planted_cover(it, time_s, bin) * rise *
                     (scene->is_in_db ? noise : pow(10, scene->swing_db / 20));
        level *= scene_noise(random, scene->averages);
        if (fabs(bin - carrier_bin) < 4)
            level += carrier * exp(-pow(bin - carrier_bin, 2));
        /* A weak carrier, which shows only while the floor is low. */
        level += bin == scene->bins / 10 ? 0.8 : 0;
        power[bin] = (float)(level * scale * (1 - 0.6 * edge * edge * edge * edge));
    }
}

static inline void scene_store(struct database *db, GPtrArray *rows, int64_t now_s)
{
    log_occupancy_set(rows);
    database_begin(db);
    rollup_add_rows(db, rows);
    while (rollup_finished_tiles(db, now_s))
        continue;
    database_commit(db);
    g_ptr_array_set_size(rows, 0);
}

static inline void scene_write(const struct scene *scene, const struct planted *planted,
                               GRand *random, const char *folder)
{
    struct database *db = database_open(&history_schema, folder, 0);
    database_prepare(db, NULL);
    database_exec(db, "PRAGMA synchronous = OFF");
    g_autoptr(GPtrArray) rows = history_rows_new();
    g_autofree float *power = g_new(float, scene->bins);
    double all_s = scene->days * 86400, slots = scene->episodes ? scene->episodes : 20;
    for (int64_t at_s = 0, end_s = (int64_t)ceil(all_s); at_s < end_s; at_s += scene->row_s) {
        double slot = (double)at_s / all_s * slots, late = floor(slot + 0.05);
        bool is_gap = (int)slot % 3 == 1 && slot - floor(slot) > 0.9;
        if (scene->has_gaps && (is_gap || g_rand_int_range(random, 0, 200) == 0))
            continue;
        double gain_db = late > slots / 3 && late < slots * 2 / 3 ? scene->gain_step_db : 0;
        scene_row(scene, scene->episodes ? &planted[(int)slot] : NULL,
                  (double)(SCENE_START_S + at_s), gain_db, random, power);
        struct history_grid grid = {{SCENE_START_HZ, SCENE_BIN_HZ, scene->bins},
                                    SCENE_BIN_HZ,
                                    .is_imported = !scene->knows_gain,
                                    .gain_db = scene->knows_gain ? 20 + gain_db : NAN,
                                    .calibration_db = NAN,
                                    .basis = OCCUPANCY_SAMPLED};
        struct row_time time = {SCENE_START_S + at_s, scene->row_s, (float)scene->row_s};
        g_ptr_array_add(rows, history_row_from_power(&grid, time, power, power));
        if (rows->len == 2000)
            scene_store(db, rows, time.start_s);
    }
    scene_store(db, rows, SCENE_START_S + (int64_t)all_s + 1000 * 86400);
    database_run(db, "DELETE FROM pieces WHERE tier < ?", VALUES(scene->lost_tiers));
    database_close(db);
}

struct scene_score {
    unsigned found, missed, split, spurious; /* episodes */
    unsigned misplaced;                      /* in frequency, by over a tenth and a few bins */
    double worst_day;                        /* error of a day's minutes, as a share of them */
    size_t signals;
};

static inline double scene_day_s(double time_s, double duration_s, int day)
{
    double from_s = (double)SCENE_START_S + day * 86400.0;
    return fmax(fmin(time_s + duration_s, from_s + 86400) - fmax(time_s, from_s), 0);
}

static inline bool is_misplaced(const struct scene *scene, const struct planted *it,
                                const struct episode *found)
{
    double first = it->first + fmin(it->drift, 0);
    double end = fmin(it->first + it->width + 1 + fmax(it->drift, 0), scene->bins);
    double slack = 0.1 * (end - first) + (scene->averages < 10 ? 16 : 5);
    if (it->shape == COMB)
        return fabs(found->spacing_hz / SCENE_BIN_HZ - it->spacing) > 0.05 * it->spacing;
    return fabs((found->start_hz - SCENE_START_HZ) / SCENE_BIN_HZ + 0.5 - first) > slack ||
           fabs((found->stop_hz - SCENE_START_HZ) / SCENE_BIN_HZ + 0.5 - end) > slack;
}

static inline struct scene_score scene_judge(const struct scene *scene,
                                             const struct planted *planted, const GArray *episodes)
{
    const struct episode *found = (const struct episode *)episodes->data;
    struct scene_score score = {episodes->len, .spurious = episodes->len};
    for (const struct planted *it = planted; it < planted + scene->episodes; it++) {
        unsigned matches = 0, misplaced = 0;
        for (guint i = 0; i < episodes->len; i++) {
            if (found[i].time_s < it->time_s + it->duration_s &&
                found[i].time_s + found[i].duration_s > it->time_s) {
                matches++;
                misplaced += is_misplaced(scene, it, &found[i]);
            }
        }
        score.missed += matches == 0;
        score.split += matches > 1;
        score.misplaced += matches == 1 && misplaced;
        score.spurious -= MIN(matches, score.spurious);
        if (g_getenv("SCENE_DETAILS") && (matches != 1 || misplaced))
            printf("  shape %d at %.0f s for %.0f s, %.1f dB, bin %.1f + %.1f, drift %.1f: %u\n",
                   it->shape, it->time_s - (double)SCENE_START_S, it->duration_s, it->rise_db,
                   it->first, it->width, it->drift, matches);
    }
    for (int day = 0; day < scene->days; day++) {
        double true_s = 0, found_s = 0;
        for (unsigned i = 0; i < scene->episodes; i++)
            true_s += scene_day_s(planted[i].time_s, planted[i].duration_s, day);
        for (guint i = 0; i < episodes->len; i++)
            found_s += scene_day_s(found[i].time_s, found[i].duration_s, day);
        score.worst_day = fmax(score.worst_day, fabs(found_s - true_s) / fmax(true_s, 60));
    }
    for (guint i = 0; g_strcmp0(g_getenv("SCENE_DETAILS"), "all") == 0 && i < episodes->len; i++)
        printf("    found at %.0f s for %.0f s, %.1f dB, bins %.0f to %.0f\n",
               found[i].time_s - (double)SCENE_START_S, found[i].duration_s, found[i].rise_db,
               (found[i].start_hz - SCENE_START_HZ) / SCENE_BIN_HZ + 0.5,
               (found[i].stop_hz - SCENE_START_HZ) / SCENE_BIN_HZ + 0.5);
    return score;
}

/* Leaves the history in the folder, which is empty before. */
static inline struct scene_score scene_run(const struct scene *scene, uint32_t seed,
                                           const char *folder)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree struct planted *planted = g_new(struct planted, scene->episodes + 1);
    for (unsigned i = 0; i < scene->episodes; i++)
        planted[i] = scene_plant(scene, random, i);
    scene_write(scene, planted, random, folder);
    struct search_query query = {{NAN, NAN, false}, {NAN, NAN}, 0, ZOOM_MAX_BINS, NULL};
    struct search_result result;
    struct error err;
    if (!history_search(&(struct history_source){.folder = folder}, &query, &result, &err))
        g_error("%s", err.text);
    struct scene_score score = scene_judge(scene, planted, result.episodes);
    score.signals = result.signals->len;
    search_result_clear(&result);
    return score;
}

/* Two weeks each, unless they say otherwise. */
/* clang-format off */
static const struct scene scenes[] = {
    {"plain", ANY_SHAPE, 46, 10, 30, 300, 5400, 14, 60, 256, .averages = 200},
    {"weak", ANY_SHAPE, 46, 3.5, 6, 600, 5400, 14, 60, 256, .averages = 200},
    {"brief", ANY_SHAPE, 20, 8, 40, 60, 180, 2, 5, 128, .averages = 100},
    {"long", ANY_SHAPE, 14, 6, 30, 10800, 43200, 14, 60, 128, 200, .swing_db = 8},
    {"swing", ANY_SHAPE, 46, 6, 30, 300, 14400, 14, 60, 256, 200, 15, .tilt_db = 4},
    {"swing_in_db", ANY_SHAPE, 46, 6, 30, 300, 14400, 14, 60, 256, 200, 12, .is_in_db = true},
    {"gaps", ANY_SHAPE, 46, 6, 30, 300, 7200, 14, 60, 256, 200, 6, .has_gaps = true},
    {"gain", ANY_SHAPE, 46, 6, 30, 300, 7200, 14, 60, 256, 200, 6, .gain_step_db = 9},
    {"known_gain", ANY_SHAPE, 46, 6, 30, 300, 7200, 14, 60, 256, 200, 6, 0, true, -12, .knows_gain = true},
    {"noisy", ANY_SHAPE, 46, 8, 25, 900, 7200, 14, 60, 256, 8, .swing_db = 6},
    {"single_fft", ANY_SHAPE, 46, 12, 25, 1800, 7200, 14, 60, 256, .averages = 1},
    {"coarse", ANY_SHAPE, 46, 10, 30, 600, 7200, 14, 30, 128, 100, 6, .lost_tiers = 4},
    {"restless_carrier", ANY_SHAPE, 46, 8, 20, 300, 7200, 14, 60, 256, 200, 6, .fading_db = 3, .wander_bins = 1.5},
    {"few_bins", WHOLE, 46, 6, 30, 300, 7200, 14, 60, 24, 200, .swing_db = 6},
    {"noise", .days = 14, 60, 256, 200, 15, 4, true, .gain_step_db = 9},
    {"rough_noise", .days = 14, 60, 256, 1, .swing_db = 6},
};
/* clang-format on */

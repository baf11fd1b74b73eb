#include "features/events/detect/burst_search.h"

#include <string.h>
#include <sys/mman.h>

/* Of the whole band to the floor: a step begins outside the first, and ends inside the second. */
static const float step_ratio = 1.6F, step_end_ratio = 1.25F;
/* A click of a strong carrier raises the band too, but adds nothing to its total. */
static const float min_total_rise = 1.15F;
/* A step that lasts this long is a change of gain. */
static const double max_step_up_s = 0.5, max_step_down_s = 0.1;
static const double max_overload_s = EVENT_MAX_DURATION_S + 0.1;

static size_t held_cells(const struct grid *grid)
{
    return (size_t)NOISE_FLOOR_TRAINING_SLICES * SLICE_FFTS * grid->bins;
}

static size_t held_bytes(const struct grid *grid)
{
    return (held_cells(grid) + held_cells(grid) / SLICE_FFTS) * sizeof(float);
}

struct burst_search *burst_search_create(const struct grid *grid, struct event_sink *sink)
{
    struct burst_search *search = g_new0(struct burst_search, 1);
    search->grid = *grid;
    /* Not from malloc, which would keep these megabytes for good. */
    search->held_ffts =
        mmap(NULL, held_bytes(grid), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (search->held_ffts == MAP_FAILED)
        g_error("out of memory");
    search->held_means = search->held_ffts + held_cells(grid);
    noise_floor_init(&search->floor, grid);
    threshold_init(&search->threshold, grid);
    continuous_signals_init(&search->continuous, grid);
    tracker_init(&search->tracker, &search->floor, sink);
    return search;
}

void burst_search_destroy(struct burst_search *search)
{
    if (!search)
        return;
    tracker_clear(&search->tracker);
    continuous_signals_clear(&search->continuous);
    threshold_clear(&search->threshold);
    noise_floor_clear(&search->floor);
    munmap(search->held_ffts, held_bytes(&search->grid));
    g_free(search);
}

static enum level_step find_level_step(const struct burst_search *search)
{
    float wideband_ratio = search->threshold.wideband_ratio;
    if (wideband_ratio > (search->level_step == STEP_UP ? step_end_ratio : step_ratio))
        return STEP_UP;
    if (1 > wideband_ratio * (search->level_step == STEP_DOWN ? step_end_ratio : step_ratio))
        return STEP_DOWN;
    return STEP_NONE;
}

static bool has_total_risen(const struct burst_search *search)
{
    struct band all = {0, search->grid.bins};
    return band_sum(all, search->threshold.mean) >
           min_total_rise * band_sum(all, search->floor.background);
}

static bool has_strong_event(const struct burst_search *search)
{
    return tracker_has_strong_event(&search->tracker, search->continuous.is_continuous);
}

static bool has_gain_changed(const struct burst_search *search, uint64_t slice_number)
{
    uint64_t slices = slice_number - search->step_slice;
    double timeout_s = search->level_step == STEP_DOWN ? max_step_down_s : max_step_up_s;
    /* A strong signal may be the cause of the step, and retraining would end its event. */
    if (has_strong_event(search))
        timeout_s = max_overload_s;
    return search->level_step != STEP_NONE && slices >= grid_slices_in(&search->grid, timeout_s);
}

static void search_slice(struct burst_search *search, const struct slice *slice)
{
    struct threshold *threshold = &search->threshold;
    threshold_apply(threshold, slice, &search->floor);
    enum level_step level_step = threshold->is_silent ? STEP_NONE : find_level_step(search);
    if (level_step != search->level_step)
        search->step_slice = slice->number;
    search->level_step = level_step;

    /* Such a slice says nothing about the other signals. */
    bool is_blocked = threshold->is_silent || (threshold->is_clipped && has_strong_event(search));
    continuous_signals_mask(&search->continuous, &search->floor, threshold, is_blocked);
    threshold_find_clusters(threshold, &search->floor);
    tracker_step(&search->tracker, slice, threshold,
                 level_step == STEP_UP && has_total_risen(search));
    const GArray *new_continuous = search->tracker.new_continuous;
    for (guint i = 0; i < new_continuous->len; i++)
        continuous_signals_add(&search->continuous, &search->floor,
                               g_array_index(new_continuous, struct band, i));
    if (level_step == STEP_NONE && !is_blocked && slice->fft_count == SLICE_FFTS)
        noise_floor_update(&search->floor, threshold->mean, search->tracker.is_in_event);
}

static void hold(struct burst_search *search, const struct slice *slice)
{
    size_t slice_cells = (size_t)SLICE_FFTS * search->grid.bins;
    float *copy = search->held_ffts + search->held_count * slice_cells;
    memcpy(copy, slice->ffts, slice->fft_count * search->grid.bins * sizeof *copy);
    search->held[search->held_count] = *slice;
    search->held[search->held_count++].ffts = copy;
}

static void train_and_search_held(struct burst_search *search)
{
    size_t bins = search->grid.bins;
    size_t whole = search->held_count;
    whole -= search->held[whole - 1].fft_count < SLICE_FFTS;
    if (whole > 0) {
        float *means = search->held_means;
        for (size_t i = 0; i < whole; i++)
            slice_mean(&search->grid, &search->held[i], means + i * bins);
        noise_floor_train(&search->floor, means, whole);
        continuous_signals_reset(&search->continuous);
        search->level_step = STEP_NONE;
        for (size_t i = 0; i < search->held_count; i++)
            search_slice(search, &search->held[i]);
    }
    search->is_trained = whole == NOISE_FLOOR_TRAINING_SLICES;
    search->held_count = 0;
    madvise(search->held_ffts, held_bytes(&search->grid), MADV_DONTNEED);
}

void burst_search_add(struct burst_search *search, const struct slice *slice)
{
    if (!search->is_trained) {
        hold(search, slice);
        if (search->held_count == NOISE_FLOOR_TRAINING_SLICES)
            train_and_search_held(search);
        return;
    }
    search_slice(search, slice);
    if (has_gain_changed(search, slice->number)) {
        tracker_drop_from(&search->tracker, search->step_slice);
        search->is_trained = false;
    }
}

void burst_search_end_run(struct burst_search *search)
{
    if (search->held_count > 0)
        train_and_search_held(search);
    tracker_end_run(&search->tracker);
    search->level_step = STEP_NONE;
}

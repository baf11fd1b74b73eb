#include "features/events/detect/burst_search.h"

#include <string.h>
#include <sys/mman.h>

#include "features/events/detect/continuous_signals.h"

/* Of the whole band over the floor: a shift begins outside the first, and ends inside the second.
 */
static const float shift_ratio = 1.6F, shift_end_ratio = 1.25F;
/* A click of a strong carrier lifts the band too, but adds nothing to its total. */
static const float least_total_rise = 1.15F;
/* A shift that lasts this long is a change of gain. */
static const double longest_lift_s = 0.5, longest_dip_s = 0.1;
static const double longest_overload_s = EVENT_MAX_DURATION_S + 0.1;

enum shift {
    SHIFT_NONE,
    SHIFT_LIFT,
    SHIFT_DIP,
};

struct finder {
    struct grid grid;
    struct floor floor;
    struct scan scan;
    struct stations stations;
    struct tracker *tracker;

    enum shift shift;
    uint64_t shift_slice; /* with which it began */

    bool knows_floor;
    float *held_ffts, *held_means; /* one mapping, whose pages are given back once it does */
    struct slice held[FLOOR_LESSON_SLICES];
    size_t held_count;
};

static size_t held_cells(const struct grid *grid)
{
    return (size_t)FLOOR_LESSON_SLICES * SLICE_FFTS * grid->bins;
}

static size_t held_bytes(const struct grid *grid)
{
    return (held_cells(grid) + held_cells(grid) / SLICE_FFTS) * sizeof(float);
}

struct finder *finder_create(const struct grid *grid, tracker_callback *on_event, void *context)
{
    struct finder *finder = g_new0(struct finder, 1);
    finder->grid = *grid;
    /* Not from malloc, which would keep these megabytes for good. */
    finder->held_ffts =
        mmap(NULL, held_bytes(grid), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (finder->held_ffts == MAP_FAILED)
        g_error("out of memory");
    finder->held_means = finder->held_ffts + held_cells(grid);
    floor_init(&finder->floor, grid);
    scan_init(&finder->scan, grid);
    stations_init(&finder->stations, grid);
    finder->tracker = tracker_create(&finder->floor, on_event, context);
    return finder;
}

void finder_destroy(struct finder *finder)
{
    if (!finder)
        return;
    tracker_destroy(finder->tracker);
    stations_clear(&finder->stations);
    scan_clear(&finder->scan);
    floor_clear(&finder->floor);
    munmap(finder->held_ffts, held_bytes(&finder->grid));
    g_free(finder);
}

static enum shift find_shift(const struct finder *finder)
{
    float lift = finder->scan.lift;
    if (lift > (finder->shift == SHIFT_LIFT ? shift_end_ratio : shift_ratio))
        return SHIFT_LIFT;
    if (1 > lift * (finder->shift == SHIFT_DIP ? shift_end_ratio : shift_ratio))
        return SHIFT_DIP;
    return SHIFT_NONE;
}

static bool has_total_risen(const struct finder *finder)
{
    struct band all = {0, finder->grid.bins};
    return band_sum(all, finder->scan.mean) > least_total_rise * band_sum(all, finder->floor.usual);
}

static bool has_strong_event(const struct finder *finder)
{
    return tracker_has_strong_event(finder->tracker, finder->stations.is_station);
}

static bool has_gain_changed(const struct finder *finder, uint64_t slice_number)
{
    uint64_t slices = slice_number - finder->shift_slice;
    double patience_s = finder->shift == SHIFT_DIP ? longest_dip_s : longest_lift_s;
    /* A strong signal may be what shifts the band, and learning the floor anew would end it. */
    if (has_strong_event(finder))
        patience_s = longest_overload_s;
    return finder->shift != SHIFT_NONE && slices >= grid_slices_in(&finder->grid, patience_s);
}

static void search(struct finder *finder, const struct slice *slice)
{
    struct scan *scan = &finder->scan;
    scan_measure(scan, slice, &finder->floor);
    enum shift shift = scan->is_silent ? SHIFT_NONE : find_shift(finder);
    if (shift != finder->shift)
        finder->shift_slice = slice->number;
    finder->shift = shift;

    /* Such a slice says nothing about the other signals. */
    bool is_deaf = scan->is_silent || (scan->is_clipped && has_strong_event(finder));
    stations_explain(&finder->stations, &finder->floor, scan, is_deaf);
    scan_find_cores(scan, &finder->floor);
    tracker_step(finder->tracker, slice, scan, shift == SHIFT_LIFT && has_total_risen(finder));
    const GArray *settled = tracker_settled(finder->tracker);
    for (guint i = 0; i < settled->len; i++)
        stations_adopt(&finder->stations, &finder->floor, g_array_index(settled, struct band, i));
    if (shift == SHIFT_NONE && !is_deaf && slice->fft_count == SLICE_FFTS)
        floor_follow(&finder->floor, scan->mean, tracker_claims(finder->tracker));
}

static void hold(struct finder *finder, const struct slice *slice)
{
    size_t slice_cells = (size_t)SLICE_FFTS * finder->grid.bins;
    float *copy = finder->held_ffts + finder->held_count * slice_cells;
    memcpy(copy, slice->ffts, slice->fft_count * finder->grid.bins * sizeof *copy);
    finder->held[finder->held_count] = *slice;
    finder->held[finder->held_count++].ffts = copy;
}

static void learn_and_search_held(struct finder *finder)
{
    size_t bins = finder->grid.bins;
    size_t whole = finder->held_count;
    whole -= finder->held[whole - 1].fft_count < SLICE_FFTS;
    if (whole > 0) {
        float *means = finder->held_means;
        for (size_t i = 0; i < whole; i++)
            slice_mean(&finder->grid, &finder->held[i], means + i * bins);
        floor_learn(&finder->floor, means, whole);
        stations_forget(&finder->stations);
        finder->shift = SHIFT_NONE;
        for (size_t i = 0; i < finder->held_count; i++)
            search(finder, &finder->held[i]);
    }
    finder->knows_floor = whole == FLOOR_LESSON_SLICES;
    finder->held_count = 0;
    madvise(finder->held_ffts, held_bytes(&finder->grid), MADV_DONTNEED);
}

void finder_add(struct finder *finder, const struct slice *slice)
{
    if (!finder->knows_floor) {
        hold(finder, slice);
        if (finder->held_count == FLOOR_LESSON_SLICES)
            learn_and_search_held(finder);
        return;
    }
    search(finder, slice);
    if (has_gain_changed(finder, slice->number)) {
        tracker_drop_from(finder->tracker, finder->shift_slice);
        finder_forget(finder);
    }
}

void finder_end_run(struct finder *finder)
{
    if (finder->held_count > 0)
        learn_and_search_held(finder);
    tracker_end_run(finder->tracker);
    finder->shift = SHIFT_NONE;
}

void finder_forget(struct finder *finder)
{
    finder->knows_floor = false;
}

uint64_t finder_dropped(const struct finder *finder)
{
    return tracker_dropped(finder->tracker);
}

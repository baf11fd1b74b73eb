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

struct burst_search {
    struct grid grid;
    struct floor floor;
    struct scan scan;
    struct continuous_signals continuous_signals;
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

struct burst_search *burst_search_create(const struct grid *grid, tracker_callback *on_event,
                                         void *context)
{
    struct burst_search *burst_search = g_new0(struct burst_search, 1);
    burst_search->grid = *grid;
    /* Not from malloc, which would keep these megabytes for good. */
    burst_search->held_ffts =
        mmap(NULL, held_bytes(grid), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (burst_search->held_ffts == MAP_FAILED)
        g_error("out of memory");
    burst_search->held_means = burst_search->held_ffts + held_cells(grid);
    floor_init(&burst_search->floor, grid);
    scan_init(&burst_search->scan, grid);
    continuous_signals_init(&burst_search->continuous_signals, grid);
    burst_search->tracker = tracker_create(&burst_search->floor, on_event, context);
    return burst_search;
}

void burst_search_destroy(struct burst_search *burst_search)
{
    if (!burst_search)
        return;
    tracker_destroy(burst_search->tracker);
    continuous_signals_clear(&burst_search->continuous_signals);
    scan_clear(&burst_search->scan);
    floor_clear(&burst_search->floor);
    munmap(burst_search->held_ffts, held_bytes(&burst_search->grid));
    g_free(burst_search);
}

static enum shift find_shift(const struct burst_search *burst_search)
{
    float lift = burst_search->scan.lift;
    if (lift > (burst_search->shift == SHIFT_LIFT ? shift_end_ratio : shift_ratio))
        return SHIFT_LIFT;
    if (1 > lift * (burst_search->shift == SHIFT_DIP ? shift_end_ratio : shift_ratio))
        return SHIFT_DIP;
    return SHIFT_NONE;
}

static bool has_total_risen(const struct burst_search *burst_search)
{
    struct band all = {0, burst_search->grid.bins};
    return band_sum(all, burst_search->scan.mean) >
           least_total_rise * band_sum(all, burst_search->floor.usual);
}

static bool has_strong_event(const struct burst_search *burst_search)
{
    return tracker_has_strong_event(burst_search->tracker,
                                    burst_search->continuous_signals.is_station);
}

static bool has_gain_changed(const struct burst_search *burst_search, uint64_t slice_number)
{
    uint64_t slices = slice_number - burst_search->shift_slice;
    double patience_s = burst_search->shift == SHIFT_DIP ? longest_dip_s : longest_lift_s;
    /* A strong signal may be what shifts the band, and learning the floor anew would end it. */
    if (has_strong_event(burst_search))
        patience_s = longest_overload_s;
    return burst_search->shift != SHIFT_NONE &&
           slices >= grid_slices_in(&burst_search->grid, patience_s);
}

static void search(struct burst_search *burst_search, const struct slice *slice)
{
    struct scan *scan = &burst_search->scan;
    scan_measure(scan, slice, &burst_search->floor);
    enum shift shift = scan->is_silent ? SHIFT_NONE : find_shift(burst_search);
    if (shift != burst_search->shift)
        burst_search->shift_slice = slice->number;
    burst_search->shift = shift;

    /* Such a slice says nothing about the other signals. */
    bool is_deaf = scan->is_silent || (scan->is_clipped && has_strong_event(burst_search));
    continuous_signals_explain(&burst_search->continuous_signals, &burst_search->floor, scan,
                               is_deaf);
    scan_find_cores(scan, &burst_search->floor);
    tracker_step(burst_search->tracker, slice, scan,
                 shift == SHIFT_LIFT && has_total_risen(burst_search));
    const GArray *settled = tracker_settled(burst_search->tracker);
    for (guint i = 0; i < settled->len; i++)
        continuous_signals_adopt(&burst_search->continuous_signals, &burst_search->floor,
                                 g_array_index(settled, struct band, i));
    if (shift == SHIFT_NONE && !is_deaf && slice->fft_count == SLICE_FFTS)
        floor_follow(&burst_search->floor, scan->mean, tracker_claims(burst_search->tracker));
}

static void hold(struct burst_search *burst_search, const struct slice *slice)
{
    size_t slice_cells = (size_t)SLICE_FFTS * burst_search->grid.bins;
    float *copy = burst_search->held_ffts + burst_search->held_count * slice_cells;
    memcpy(copy, slice->ffts, slice->fft_count * burst_search->grid.bins * sizeof *copy);
    burst_search->held[burst_search->held_count] = *slice;
    burst_search->held[burst_search->held_count++].ffts = copy;
}

static void learn_and_search_held(struct burst_search *burst_search)
{
    size_t bins = burst_search->grid.bins;
    size_t whole = burst_search->held_count;
    whole -= burst_search->held[whole - 1].fft_count < SLICE_FFTS;
    if (whole > 0) {
        float *means = burst_search->held_means;
        for (size_t i = 0; i < whole; i++)
            slice_mean(&burst_search->grid, &burst_search->held[i], means + i * bins);
        floor_learn(&burst_search->floor, means, whole);
        continuous_signals_forget(&burst_search->continuous_signals);
        burst_search->shift = SHIFT_NONE;
        for (size_t i = 0; i < burst_search->held_count; i++)
            search(burst_search, &burst_search->held[i]);
    }
    burst_search->knows_floor = whole == FLOOR_LESSON_SLICES;
    burst_search->held_count = 0;
    madvise(burst_search->held_ffts, held_bytes(&burst_search->grid), MADV_DONTNEED);
}

void burst_search_add(struct burst_search *burst_search, const struct slice *slice)
{
    if (!burst_search->knows_floor) {
        hold(burst_search, slice);
        if (burst_search->held_count == FLOOR_LESSON_SLICES)
            learn_and_search_held(burst_search);
        return;
    }
    search(burst_search, slice);
    if (has_gain_changed(burst_search, slice->number)) {
        tracker_drop_from(burst_search->tracker, burst_search->shift_slice);
        burst_search_forget(burst_search);
    }
}

void burst_search_end_run(struct burst_search *burst_search)
{
    if (burst_search->held_count > 0)
        learn_and_search_held(burst_search);
    tracker_end_run(burst_search->tracker);
    burst_search->shift = SHIFT_NONE;
}

void burst_search_forget(struct burst_search *burst_search)
{
    burst_search->knows_floor = false;
}

uint64_t burst_search_dropped(const struct burst_search *burst_search)
{
    return tracker_dropped(burst_search->tracker);
}

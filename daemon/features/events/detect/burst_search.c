#include "features/events/detect/burst_search.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_CLICK_SLICES = 2
};

/* A click of a strong carrier raises the band too, but adds nothing to its total. */
static const float min_total_rise = 1.15F;
/* After a step of this length, the floor is trained again. */
static const double max_step_up_s = 0.5, max_step_down_s = 0.1;
static const double max_overload_s = NOISE_FLOOR_ABSORBS_S + 0.1;
/* Of the whole band to the floor: a smaller rise that lasts is only drift, as is a smaller fall. */
static const float min_lasting_rise = 2, min_opening_fall = 4;
static const double progress_s = 0.25;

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
    search->run = (struct run){.tuning = {UNKNOWN_GAIN}, .sink = sink};
    /* Not from malloc, which would keep these megabytes for good. */
    search->held_ffts =
        mmap(NULL, held_bytes(grid), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (search->held_ffts == MAP_FAILED)
        g_error("out of memory");
    search->held_means = search->held_ffts + held_cells(grid);
    noise_floor_init(&search->floor, grid);
    threshold_init(&search->threshold, grid);
    continuous_signals_init(&search->continuous, grid);
    search->is_near_event = g_new(uint8_t, grid->bins);
    search->long_events =
        (struct long_events){&search->run, &search->floor, &search->continuous,
                             g_ptr_array_new_with_free_func((GDestroyNotify)long_event_destroy)};
    tracker_init(&search->tracker, &search->long_events);
    return search;
}

void burst_search_destroy(struct burst_search *search)
{
    if (!search)
        return;
    tracker_clear(&search->tracker);
    g_free(search->is_near_event);
    g_ptr_array_unref(search->long_events.list);
    continuous_signals_clear(&search->continuous);
    threshold_clear(&search->threshold);
    noise_floor_clear(&search->floor);
    munmap(search->held_ffts, held_bytes(&search->grid));
    g_free(search);
}

static bool has_risen(const struct burst_search *search, uint64_t slice_number)
{
    struct band all = {0, search->grid.bins};
    return search->step.direction == STEP_UP &&
           ((search->threshold.is_flat &&
             slice_number >= search->step.first_slice + MAX_CLICK_SLICES) ||
            band_sum(all, search->threshold.mean) >
                min_total_rise * band_sum(all, search->floor.background));
}

static bool has_strong_event(const struct burst_search *search)
{
    return tracker_has_strong_event(&search->tracker, search->continuous.is_continuous);
}

static uint64_t sample_of(const struct burst_search *search, uint64_t slice_number)
{
    return search->run.first_sample + slice_number * SLICE_FFTS * grid_hop(&search->grid);
}

static void report_progress(struct burst_search *search, uint64_t slices)
{
    const struct event_sink *sink = search->run.sink;
    if (!sink->on_progress)
        return;
    g_autoptr(GArray) ongoing = g_array_new(false, false, sizeof(struct event));
    long_events_list(&search->long_events, ongoing);
    uint64_t settled = sample_of(search, tracker_list(&search->tracker, ongoing));
    const struct run *run = &search->run;
    double slice_s = SLICE_FFTS * grid_hop(&search->grid) / search->grid.sample_rate_hz;
    double end_s =
        timeline_time_s(&run->timeline, (double)(sample_of(search, slices) - run->first_sample),
                        search->grid.sample_rate_hz);
    struct event_progress progress = {
        (const struct event *)ongoing->data,
        ongoing->len,
        settled,
        sample_of(search, slices),
        {run->tuning, end_s, grid_slices_in(&search->grid, progress_s) * slice_s}};
    sink->on_progress(sink->context, &progress);
}

/* A background that learned an event's skirts would make a station of any spur or DC spike within
 * them, which then hides the next bursts. */
static const uint8_t *add_skirts(struct burst_search *search)
{
    const uint8_t *is_in_event = search->tracker.is_in_event;
    uint32_t bins = search->grid.bins;
    if (search->threshold.clusters->len == 0)
        return is_in_event;
    memcpy(search->is_near_event, is_in_event, bins);
    for (struct band run = {0}; band_next_run(search->threshold.is_active, bins, &run);)
        if (memchr(is_in_event + run.low, 1, band_width(run)))
            memset(search->is_near_event + run.low, 1, band_width(run));
    return search->is_near_event;
}

/* Returns whether a lasting rise of the whole band has ended. */
static bool search_slice(struct burst_search *search, const struct slice *slice)
{
    struct threshold *threshold = &search->threshold;
    threshold_apply(threshold, slice, &search->floor);
    level_step_update(&search->step, slice->number, &search->run, threshold, &search->floor,
                      &search->continuous);

    struct slice_state state = {slice, threshold, search->tracker.is_in_event,
                                .is_overloaded = threshold->is_clipped && has_strong_event(search)};
    /* Such a slice says nothing about the other signals. */
    bool is_blocked = threshold->is_silent || state.is_overloaded;
    continuous_signals_mask(&search->continuous, &search->floor, threshold, is_blocked);
    threshold_find_clusters(threshold, &search->floor);
    tracker_step(&search->tracker, slice, threshold,
                 has_risen(search, slice->number) ? &search->step : NULL);
    bool has_rise_ended = long_events_step(&search->long_events, &state);
    continuous_signals_add_shade(&search->continuous, search->tracker.is_in_event);
    if (search->step.direction == STEP_NONE && !is_blocked && slice->fft_count == SLICE_FFTS)
        noise_floor_update(&search->floor, threshold->mean, search->tracker.is_in_event,
                           add_skirts(search));
    if ((slice->number + 1) % grid_slices_in(&search->grid, progress_s) == 0)
        report_progress(search, slice->number + 1);
    return has_rise_ended;
}

/* ---- Steps that last ---- */

static bool has_step_lasted(const struct burst_search *search, uint64_t slice_number)
{
    if (search->step.direction == STEP_NONE)
        return false;
    double timeout_s = search->step.direction == STEP_DOWN ? max_step_down_s : max_step_up_s;
    /* A strong signal may be the cause of the step, and its products would be learned as floor. */
    if (has_strong_event(search))
        timeout_s = max_overload_s;
    return slice_number - search->step.first_slice >= grid_slices_in(&search->grid, timeout_s);
}

static void note_opening(struct burst_search *search)
{
    struct peak peak = {0};
    uint32_t bins = search->grid.bins;
    struct event *opening = &search->opening;
    *opening = (struct event){
        .time_s = timeline_time_s(&search->run.timeline, 0, search->grid.sample_rate_hz),
        .first_sample = search->run.first_sample,
        .is_truncated = true,
        .tuning = search->run.tuning};
    for (const struct slice *slice = search->held; slice < search->held + search->held_count;
         slice++) {
        opening->clipping |= slice->is_clipped;
        for (size_t i = 0; i < (size_t)slice->fft_count * bins; i++)
            if (slice->ffts[i] > peak.power && !search->continuous.is_continuous[i % bins])
                peak_take(&peak, &search->grid, slice->ffts + i / bins * bins, i % bins);
    }
    peak_measure(&peak, &search->grid, opening);
}

/* The floor that the run began with has fallen, so it was a wipe-out. */
static void report_opening(struct burst_search *search)
{
    uint32_t bins = search->grid.bins;
    float ratio = search->threshold.wideband_ratio;
    g_autofree float *signal = g_new(float, bins);
    g_autofree float *noise = g_new(float, bins);
    for (uint32_t bin = 0; bin < bins; bin++) {
        float level =
            search->continuous.is_continuous[bin]
                ? continuous_signals_noise(&search->continuous, (struct band){bin, bin + 1})
                : search->floor.level[bin];
        signal[bin] = level * (1 - ratio);
        noise[bin] = level * ratio;
    }
    struct event event = search->opening;
    event.sample_count = sample_of(search, search->step.first_slice) - event.first_sample;
    event_measure(&event, &search->grid, (struct band){0, bins}, signal, 1, noise);
    if (event.duration_s < EVENT_MAX_DURATION_S)
        run_report(&search->run, &event, 1 / ratio);
}

static void accept_step(struct burst_search *search)
{
    const struct level_step *step = &search->step;
    float ratio = search->threshold.wideband_ratio;
    if (step->cause == CAUSE_SIGNAL && ratio * min_opening_fall < 1 &&
        search->trained_after == STEP_NONE)
        report_opening(search);
    /* A rise that is far from flat has no wideband track, and goes on as its clusters. */
    bool is_signal = step->cause != CAUSE_GAIN && ratio > min_lasting_rise;
    if (!is_signal || tracker_hand_over_rise(&search->tracker))
        tracker_drop_from(&search->tracker, step->first_slice);
    search->trained_after = step->direction;
    search->trained_ratio = ratio;
    search->is_trained = false;
}

/* ---- Training ---- */

static void hold(struct burst_search *search, const struct slice *slice)
{
    size_t slice_cells = (size_t)SLICE_FFTS * search->grid.bins;
    float *copy = search->held_ffts + search->held_count * slice_cells;
    memcpy(copy, slice->ffts, slice->fft_count * search->grid.bins * sizeof *copy);
    search->held[search->held_count] = *slice;
    search->held[search->held_count++].ffts = copy;
}

/* The signals that are being tracked must not become floor, which would end them. */
static void train(struct burst_search *search, size_t slices)
{
    struct noise_floor *floor = &search->floor;
    size_t bins = search->grid.bins;
    for (size_t i = 0; i < slices; i++)
        slice_mean(&search->grid, &search->held[i], search->held_means + i * bins);
    g_autofree float *before = g_memdup2(floor->level, bins * sizeof *before);
    noise_floor_train(floor, search->held_means, slices);
    for (guint i = 0; i < search->tracker.tracks->len; i++) {
        const struct track *track = search->tracker.tracks->pdata[i];
        for (uint32_t bin = track->band.low; bin < track->band.high && !track->is_continuous;
             bin++) {
            floor->level[bin] = MIN(floor->level[bin], before[bin] * search->trained_ratio);
            floor->background[bin] = floor->level[bin];
        }
    }
    continuous_signals_reset(&search->continuous);
    search->step = (struct level_step){0};
    if (search->held[0].number == 0)
        search->trained_after = STEP_NONE;
    /* What stands out of a wipe-out is its own shape. */
    if (search->trained_after != STEP_UP)
        long_events_add_trained(&search->long_events, search->held_means, slices);
    if (search->trained_after == STEP_NONE)
        note_opening(search);
}

static void train_and_search_held(struct burst_search *search)
{
    size_t whole = search->held_count;
    whole -= search->held[whole - 1].fft_count < SLICE_FFTS;
    if (whole > 0) {
        train(search, whole);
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
    bool has_rise_ended = search_slice(search, slice);
    if ((has_rise_ended && search->step.direction == STEP_DOWN) ||
        has_step_lasted(search, slice->number))
        accept_step(search);
}

void burst_search_end_run(struct burst_search *search, bool follows_soon)
{
    if (search->held_count > 0)
        train_and_search_held(search);
    tracker_end_run(&search->tracker);
    search->step = (struct level_step){0};
    if (follows_soon)
        return;
    long_events_end(&search->long_events);
    search->trained_after = STEP_DOWN; /* where the floor began is no longer known */
    const struct event_sink *sink = search->run.sink;
    if (sink->on_progress)
        sink->on_progress(sink->context, &(struct event_progress){.settled_sample = UINT64_MAX});
}

#include "features/events/detect/detector.h"

#include <malloc.h>

#include "features/events/detect/burst_search.h"
#include "features/events/detect/stft.h"

/* A long event goes on across a loss of samples that is shorter than this. */
static const double max_bridged_gap_s = 2;

struct detector {
    const struct opencl_context *opencl;
    struct event_sink *sink;
    struct stft *stft;
    struct burst_search *search;
    struct detector_input latest; /* its `samples` are no longer valid */
    bool is_in_run;
};

struct detector *detector_create(const struct opencl_context *opencl, struct event_sink *sink)
{
    struct detector *detector = g_new(struct detector, 1);
    *detector = (struct detector){.opencl = opencl, .sink = sink};
    return detector;
}

void detector_destroy(struct detector *detector)
{
    if (!detector)
        return;
    stft_destroy(detector->stft);
    burst_search_destroy(detector->search);
    g_free(detector);
}

static void pass_slice(void *search, const struct slice *slice)
{
    burst_search_add(search, slice);
}

static bool rebuild(struct detector *detector, const struct iq_tuning *tuning, struct error *err)
{
    stft_destroy(detector->stft);
    burst_search_destroy(detector->search);
    struct grid grid = grid_for(tuning->format, tuning->sample_rate_hz);
    detector->search = burst_search_create(&grid, detector->sink);
    detector->stft = stft_create(detector->opencl, &grid, pass_slice, detector->search, err);
    malloc_trim(0); /* building a kernel leaves megabytes of free heap behind */
    return detector->stft != NULL;
}

static bool end_run(struct detector *detector, bool follows_soon, struct error *err)
{
    if (!detector->is_in_run)
        return true;
    detector->is_in_run = false;
    if (!stft_end_run(detector->stft, err))
        return false;
    burst_search_end_run(detector->search, follows_soon);
    return true;
}

/* A new generation within a run is a change of other settings, such as the frame rate. */
static bool is_same_tuning(const struct detector_input *a, const struct detector_input *b)
{
    return (a->tuning.generation == b->tuning.generation || a->run == b->run) &&
           a->tuning.frequency_hz == b->tuning.frequency_hz &&
           same_or_unknown(a->tuning.gain_db, b->tuning.gain_db) && a->swap_iq == b->swap_iq;
}

bool detector_push(struct detector *detector, const struct detector_input *input, struct error *err)
{
    const struct detector_input *latest = &detector->latest;
    const struct iq_tuning *given = &input->tuning;
    bool is_same_grid = latest->tuning.format == given->format &&
                        latest->tuning.sample_rate_hz == given->sample_rate_hz;
    bool is_same = is_same_grid && is_same_tuning(latest, input);
    double gap_s = (double)(input->first_sample - latest->first_sample - latest->count) /
                   given->sample_rate_hz;
    bool continues = is_same && gap_s == 0 && input->run == latest->run;
    if ((!continues && !end_run(detector, is_same && gap_s < max_bridged_gap_s, err)) ||
        (!is_same_grid && !rebuild(detector, given, err)))
        return false;
    if (!is_same)
        detector->search->is_trained = false;
    struct run *run = &detector->search->run;
    if (!detector->is_in_run)
        run->first_sample = input->first_sample;
    timeline_stamp(&run->timeline, input->first_sample - run->first_sample, input->time_s,
                   given->sample_rate_hz);
    run->tuning = *given;
    detector->is_in_run = true;
    detector->latest = *input;
    return stft_push(detector->stft, input->swap_iq, input->samples, input->count, err);
}

bool detector_catch_up(struct detector *detector, struct error *err)
{
    return !detector->is_in_run || stft_catch_up(detector->stft, err);
}

bool detector_end_run(struct detector *detector, struct error *err)
{
    return end_run(detector, false, err);
}

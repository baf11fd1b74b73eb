#include "features/events/detect/detector.h"

#include <malloc.h>

#include "features/events/detect/burst_search.h"
#include "features/events/detect/stft.h"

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

bool detector_push(struct detector *detector, const struct detector_input *input, struct error *err)
{
    const struct detector_input *latest = &detector->latest;
    const struct iq_tuning *old = &latest->tuning, *given = &input->tuning;
    bool is_same_grid =
        old->format == given->format && old->sample_rate_hz == given->sample_rate_hz;
    bool is_same_tuning = is_same_grid && old->generation == given->generation &&
                          old->frequency_hz == given->frequency_hz &&
                          latest->swap_iq == input->swap_iq;
    bool continues = is_same_tuning && input->first_sample == latest->first_sample + latest->count;
    if ((!continues && !detector_end_run(detector, err)) ||
        (!is_same_grid && !rebuild(detector, given, err)))
        return false;
    if (!is_same_tuning)
        detector->search->is_trained = false;
    struct event *origin = &detector->search->tracker.origin;
    if (!detector->is_in_run)
        *origin = (struct event){.first_sample = input->first_sample,
                                 .frequency_hz = given->frequency_hz};
    /* Times count back from the latest timestamp, since a radio's crystal drifts over a long run.
     */
    origin->time_s = input->time_s -
                     (double)(input->first_sample - origin->first_sample) / given->sample_rate_hz;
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
    if (!detector->is_in_run)
        return true;
    detector->is_in_run = false;
    if (!stft_end_run(detector->stft, err))
        return false;
    burst_search_end_run(detector->search);
    return true;
}

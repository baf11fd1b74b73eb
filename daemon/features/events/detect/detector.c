#include "features/events/detect/detector.h"

#include <malloc.h>
#include <math.h>

#include "features/events/detect/burst_search.h"
#include "features/events/detect/stft.h"

struct detector {
    const struct opencl_context *opencl;
    detector_callback *on_event;
    void *context;
    double min_strength;
    uint64_t dropped_before; /* by the searches of earlier sample rates */

    struct stft *stft;
    struct burst_search *burst_search;
    struct detector_input latest; /* its `samples` are no longer valid */
    bool is_in_run;
    uint64_t run_first_sample;
};

struct detector *detector_create(const struct opencl_context *opencl, detector_callback *on_event,
                                 void *context)
{
    struct detector *detector = g_new(struct detector, 1);
    *detector = (struct detector){.opencl = opencl, .on_event = on_event, .context = context};
    return detector;
}

void detector_destroy(struct detector *detector)
{
    if (!detector)
        return;
    stft_destroy(detector->stft);
    burst_search_destroy(detector->burst_search);
    g_free(detector);
}

void detector_set_margin(struct detector *detector, double margin_db)
{
    detector->min_strength = pow(10, margin_db / 10);
}

/* Times count back from the latest timestamp, since a radio's crystal drifts over a long run. */
static void report_event(void *context, const struct event *found, float strength)
{
    struct detector *detector = context;
    if (strength < detector->min_strength)
        return;
    const struct detector_input *latest = &detector->latest;
    double run_s =
        (double)(latest->first_sample - detector->run_first_sample) / latest->tuning.sample_rate_hz;
    struct event event = *found;
    event.time_s += latest->time_s - run_s;
    event.first_sample += detector->run_first_sample;
    event.frequency_hz += latest->tuning.frequency_hz;
    event.peak_hz += latest->tuning.frequency_hz;
    detector->on_event(detector->context, &event);
}

static void pass_slice(void *context, const struct slice *slice)
{
    struct detector *detector = context;
    burst_search_add(detector->burst_search, slice);
}

static bool rebuild(struct detector *detector, const struct iq_tuning *tuning, struct error *err)
{
    detector->dropped_before = detector_dropped(detector);
    stft_destroy(detector->stft);
    burst_search_destroy(detector->burst_search);
    struct grid grid = grid_for(tuning->format, tuning->sample_rate_hz);
    detector->burst_search = burst_search_create(&grid, report_event, detector);
    detector->stft = stft_create(detector->opencl, &grid, pass_slice, detector, err);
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
        burst_search_retrain(detector->burst_search);
    if (!detector->is_in_run)
        detector->run_first_sample = input->first_sample;
    detector->is_in_run = true;
    detector->latest = *input;
    return stft_push(detector->stft, given->format, input->swap_iq, input->samples, input->count,
                     err);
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
    burst_search_end_run(detector->burst_search);
    return true;
}

uint64_t detector_dropped(const struct detector *detector)
{
    return detector->dropped_before +
           (detector->burst_search ? burst_search_dropped(detector->burst_search) : 0);
}

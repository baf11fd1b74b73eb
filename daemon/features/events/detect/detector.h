/* The burst detector: raw IQ in, events out. One thread for each instance.
 *
 *   stft                Hann FFTs of about 1 ms on the OpenCL device; eight make a slice (grid.h)
 *   noise_floor         each bin's level when nothing is sent
 *   threshold           the bins of a slice that exceed the floor, grouped into clusters
 *   continuous_signals  masks the bins of signals that are always on
 *   tracker, track      link clusters from slice to slice into tracks, and measure them
 *   track_merge         joins the tracks of one transmission, and drops its spurs
 *   long_event(s)       follow to its end a signal that has lasted 5 s, or was on from the start
 *   level_step          tells a wipe-out of the whole band from a change of gain
 *   burst_search        runs the stages after the STFT, and trains the floor
 *
 * One event: FSK of up to 130 kHz of shift, or 250 kHz from 300 baud; LoRa; OOK or pulses with
 * pauses under 12 ms. The same channel again after 25 ms, as in TDMA, is a new event. Splatter,
 * images and clipping products belong to the event that causes them, but not to its band. A
 * transmission that never ends gives one truncated event after a day.
 *
 * No event: a signal that is on from the start to the end; the DC spike; a retune; a change of
 * gain; NaN or a run of zeros.
 *
 * An event is reported about 0.1 s after it ends. All times hold from 48 kS/s up. */
#pragma once

#include "base/iq.h"
#include "dsp/opencl_context.h"
#include "features/events/event.h"

/* Consecutive samples. */
struct detector_input {
    const void *samples;
    size_t count;
    struct iq_tuning tuning; /* with the frequency at the antenna */
    bool swap_iq;
    uint64_t run; /* as in struct ring_span */
    uint64_t first_sample;
    double time_s; /* of the first sample */
};

struct detector;

/* Builds nothing yet. Borrows its arguments, and calls the sink from within the functions below.
 * The caller owns the result. */
struct detector *detector_create(const struct opencl_context *opencl, struct event_sink *sink);
/* Accepts NULL, and reports nothing more. */
void detector_destroy(struct detector *detector);

/* A jump in the sample index ends the run; a change of tuning or gain also retrains the noise
 * floor. The first samples of each rate and format wait for a kernel to be built. After a failure
 * here or below, the instance can only be destroyed. */
bool detector_push(struct detector *detector, const struct detector_input *input,
                   struct error *err);
/* For a pause in the input: searches the samples that wait for a batch to fill. */
bool detector_catch_up(struct detector *detector, struct error *err);
/* The next samples will not continue these: reports what is under way. */
bool detector_end_run(struct detector *detector, struct error *err);

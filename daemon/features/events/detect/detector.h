/* Raw IQ in, events out. One thread for each instance. docs/detector.md explains how it works. */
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
    uint64_t first_sample;
    double time_s; /* of the first sample */
};

/* Called from within the functions below, as events end. Borrows `event`. */
typedef void detector_callback(void *context, const struct event *event);

struct detector;

/* Builds nothing yet. Borrows `compute`; the caller owns the result. */
struct detector *detector_create(const struct opencl_context *opencl, detector_callback *on_event,
                                 void *context);
/* Accepts NULL, and reports nothing more. */
void detector_destroy(struct detector *detector);

/* Events must be this much stronger than the thresholds to be reported. */
void detector_set_margin(struct detector *detector, double margin_db);

/* A jump in the samples' numbers ends the run; a change of tuning also forgets the floor. The first
 * samples of each rate and format wait for a kernel to be built. After a failure here or below,
 * the instance can only be destroyed. */
bool detector_push(struct detector *detector, const struct detector_input *input,
                   struct error *err);
/* For a pause in the input: searches the samples that wait for a batch to fill. */
bool detector_catch_up(struct detector *detector, struct error *err);
/* The next samples will not continue these: reports what is under way. */
bool detector_end_run(struct detector *detector, struct error *err);

/* How many signals were not followed, because too many were at once. */
uint64_t detector_dropped(const struct detector *detector);

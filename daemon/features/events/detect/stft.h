/* Raw IQ in, slices out: the detector's FFT. One thread for each instance. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/events/detect/grid.h"

/* Called in order, from within the functions below. Borrows `slice`. */
typedef void slicer_callback(void *context, const struct slice *slice);

struct slicer;

/* Compiles the kernel, and warms it up with a known-answer test. Borrows `compute`; the caller owns
 * the result. */
struct slicer *slicer_create(const struct compute *compute, const struct grid *grid,
                             slicer_callback *on_slice, void *context, struct error *err);
/* Accepts NULL. */
void slicer_destroy(struct slicer *slicer);

/* Transforms each batch that the samples fill. Numbers that are not finite, or absurdly large,
 * count as zero. After a failure here or below, the instance can only be destroyed. */
bool slicer_push(struct slicer *slicer, enum iq_format format, bool swap_iq, const void *samples,
                 size_t count, struct error *err);
/* Delivers the whole slices of an unfinished batch. */
bool slicer_catch_up(struct slicer *slicer, struct error *err);
/* Ends a run of samples: delivers every whole window, and numbers the next slice 0. */
bool slicer_end_run(struct slicer *slicer, struct error *err);

/* The detector's short-time Fourier transform: raw IQ in, slices out. One thread for each
 * instance. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/events/detect/grid.h"

/* Called in order, from within the functions below. Borrows `slice`. */
typedef void stft_callback(void *context, const struct slice *slice);

struct stft;

/* Compiles the kernel and runs its self-test. Borrows `opencl`; the caller owns the result. */
struct stft *stft_create(const struct opencl_context *opencl, const struct grid *grid,
                         stft_callback *on_slice, void *context, struct error *err);
/* Accepts NULL. */
void stft_destroy(struct stft *stft);

/* Transforms each batch that the samples fill. Numbers that are not finite, or absurdly large,
 * count as zero. After a failure here or below, the instance can only be destroyed. */
bool stft_push(struct stft *stft, bool swap_iq, const void *samples, size_t count,
               struct error *err);
/* Delivers the whole slices of an unfinished batch. */
bool stft_catch_up(struct stft *stft, struct error *err);
/* Ends a run of samples: delivers every whole window, and numbers the next slice 0. */
bool stft_end_run(struct stft *stft, struct error *err);

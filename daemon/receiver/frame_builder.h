/* Runs one FFT stream's samples through a pipeline, and labels the frames that come out. It
 * rebuilds the pipeline when the parameters change, and lets no window span a gap or a retune. In a
 * sweep, frames are stitched from the hops. One thread at a time. */
#pragma once

#include "dsp/opencl_context.h"
#include "receiver/ring.h"
#include "receiver/sweep/stitcher.h"

struct frame_builder;

/* Takes the reference. */
typedef void frame_callback(void *context, struct frame *frame);

/* Borrows `opencl`. The caller owns the result. */
struct frame_builder *frame_builder_create(const struct opencl_context *opencl,
                                           enum fft_stream fft_stream, frame_callback *on_frame,
                                           void *context);
/* Accepts NULL. */
void frame_builder_destroy(struct frame_builder *builder);

/* Borrows a frame that has only a mean, and no time. */
typedef void part_callback(void *context, const struct frame *part);
/* Outside sweeps, has `on_part` get each frame's parts before it. They last about 10 ms, unless an
 * FFT is far longer. NULL stops that. */
void frame_builder_want_parts(struct frame_builder *builder, part_callback *on_part);

/* Builds the pipeline for the receiver's parameters, unless it is there. May take seconds. */
bool frame_builder_prepare(struct frame_builder *builder, const struct spectrum_params *params,
                           struct error *err);
/* Builds a pipeline and throws it away. That shows that it fits the device, and puts its kernels in
 * the driver's cache. Blocks; any thread. */
bool frame_builder_try(const struct opencl_context *opencl, enum fft_stream fft_stream,
                       const struct spectrum_params *params, struct error *err);
/* After any failure: frees the pipeline, and returns how many samples were lost in it. */
uint64_t frame_builder_abandon(struct frame_builder *builder);
/* Whether the pipeline last asked for is the one for these parameters. */
bool frame_builder_was_asked_for(const struct frame_builder *builder,
                                 const struct spectrum_params *params);
/* Whether the present pipeline has made a frame. */
bool frame_builder_has_delivered(const struct frame_builder *builder);
/* How many more samples let it do any work; 0 without a pipeline. */
size_t frame_builder_samples_wanted(const struct frame_builder *builder);

/* All zero unless it sweeps. */
struct sweep_progress frame_builder_sweep_progress(const struct frame_builder *builder);

/* The ring has skipped samples before the next span, and with them perhaps whole hops. */
void frame_builder_note_overrun(struct frame_builder *builder);
/* Room for *count samples; copy the span, cut to that, into it and commit. */
void *frame_builder_reserve(struct frame_builder *builder, const struct ring_span *span,
                            size_t *count, struct error *err);
bool frame_builder_commit(struct frame_builder *builder, const struct ring_span *span,
                          struct error *err);

/* Delivers the frames under way; with `flush`, also the unfinished one. */
bool frame_builder_deliver(struct frame_builder *builder, bool flush, struct error *err);

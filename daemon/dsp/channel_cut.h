/* Cuts a channel out of raw IQ: centres it, filters it and brings it to any sample rate.
 *
 * The gain is 1 and there is no delay: output sample n lies n / rate_hz after the first input
 * sample. The response is flat to 0.03 dB over the bandwidth, and 75 dB down from an eighth of the
 * bandwidth beyond each edge. What lies outside the input's band comes out as silence.
 *
 * It is a cascade of overlap-save filters that each decimate by 8, and then an interpolator. So two
 * FFT sizes serve every rate and bandwidth. See receiver/ring_cut.h for samples in a ring. */
#pragma once

#include <complex.h>
#include <glib.h>

#include "base/iq.h"
#include "dsp/opencl_context.h"

/* The widest band that a rate holds, as a share of it. */
#define CHANNEL_CUT_MAX_BANDWIDTH 0.8

/* Of its shorter forward FFT, whose kernel others can use at no cost. */
#define CHANNEL_CUT_SHORT_FFT 2048

/* The FFTs that any number of cuts share. One thread at a time for it and all its cuts. */
struct channel_cutter;

/* Blocks for seconds while it builds and tests kernels, so call it when the first cut is needed.
 * Borrows `opencl`. The caller owns the result. */
struct channel_cutter *channel_cutter_create(const struct opencl_context *opencl,
                                             struct error *err);
/* Destroy its cuts first. Accepts NULL. */
void channel_cutter_destroy(struct channel_cutter *cutter);

struct channel_cut_config {
    enum iq_format format;
    double input_rate_hz;
    bool swap_iq;
    double offset_hz; /* of the channel, from the centre of the input once it is swapped */
    /* 0 for the widest. It is reduced to what both rates hold. */
    double bandwidth_hz;
    double rate_hz;
};

struct channel_cut;

/* Costs microseconds. The rates must be positive. Borrows `cutter`. The caller owns the result. */
struct channel_cut *channel_cut_create(struct channel_cutter *cutter,
                                       const struct channel_cut_config *config);
/* Accepts NULL. */
void channel_cut_destroy(struct channel_cut *cut);

/* The bandwidth that a cut would have. */
double channel_cut_bandwidth_hz(const struct channel_cut_config *config);
/* How many input samples to either side shape an output sample. */
size_t channel_cut_reach(const struct channel_cut_config *config);

/* An offset to take from the samples that follow, as dc_estimate gives it. */
void channel_cut_set_dc(struct channel_cut *cut, const float dc[2]);
/* Before the first push: that many input samples only settle the filters, and output sample 0 lies
 * at the one after them. */
void channel_cut_set_lead(struct channel_cut *cut, size_t samples);

/* Appends float complex to `output`, in blocks, so it lags the input: by 16384 input samples for a
 * channel over 1/27 of the input rate, and at most by 4700 / bandwidth_hz seconds. After a failure
 * the cut can only be destroyed. */
bool channel_cut_push(struct channel_cut *cut, const void *samples, size_t count, GArray *output,
                      struct error *err);
/* Appends the rest, up to the time of the last input sample. No push may follow. */
bool channel_cut_finish(struct channel_cut *cut, GArray *output, struct error *err);

/* Raw IQ in, mean and peak power out, through two batch slots: one fills and uploads while the
 * other computes. Every whole window is transformed. One thread for each instance; instances on one
 * device may run on different threads. */
#pragma once

#include "base/analysis.h"
#include "base/error.h"
#include "base/iq.h"
#include "dsp/opencl_context.h"

/* One frame, borrowed during the callback. Power is linear and finite, 1 at full scale, by
 * ascending frequency. */
struct spectrum_result {
    uint64_t first_sample; /* counted from creation, over all samples given, through every flush */
    uint64_t ffts;
    const float *mean, *peak; /* fft_size each */
    const uint32_t *counts;   /* histogram.levels for each bin, or NULL */
};

struct spectrum_config {
    struct analysis analysis;
    enum iq_format format;
    double sample_rate_hz;   /* sets how fast the DC estimate follows */
    uint64_t ffts_per_frame; /* any number from 1: long frames are summed in double */
    bool is_hopping;         /* each run is one hop of a sweep, which changes how DC is found */
    bool needs_all_cores;    /* as in opencl_queue_open */
    struct sfft_histogram histogram;
    /* Called in order, on the caller's thread, from within the functions below. */
    void (*on_result)(void *context, const struct spectrum_result *result);
    /* May be NULL. A frame is made of parts, and this gets the mean of each, before the frame. */
    void (*on_part)(void *context, const float *mean, uint64_t ffts);
    void *context;
};

struct spectrum;

/* Compiles the kernels, and warms them up with a known-answer test. Borrows `opencl`; the caller
 * owns the result. */
struct spectrum *spectrum_create(const struct opencl_context *opencl,
                                 const struct spectrum_config *config, struct error *err);
/* opencl_open and spectrum_create in one, which spares building other kernels for the first test.
 * The caller owns the result and *opencl; both are NULL after a failure. */
struct spectrum *spectrum_open(const char *choice, const struct spectrum_config *config,
                               struct opencl_context **opencl, struct error *err);
/* Waits for the device, and delivers nothing more. Accepts NULL. */
void spectrum_destroy(struct spectrum *spectrum);

/* The window's equivalent noise bandwidth, in bins. */
double spectrum_noise_bins(const struct spectrum *spectrum);

/* From the next frame on, splits frames evenly into parts of at most so many FFTs; 0 for few. */
void spectrum_limit_parts(struct spectrum *spectrum, uint64_t ffts);

/* Copies samples in, and starts each batch that they fill or that ends a frame. Waits only when
 * both slots are busy. After a failure here or below, the instance can only be destroyed. */
bool spectrum_push(struct spectrum *spectrum, const void *samples, size_t count, struct error *err);

/* The same without the copy: write up to *room samples (at least 1) at the result, then commit. */
void *spectrum_reserve(struct spectrum *spectrum, size_t *room, struct error *err);
bool spectrum_commit(struct spectrum *spectrum, size_t count, struct error *err);

/* After a commit that used all the room: the next samples start a window of their own, in the same
 * frame. Frames' first samples then mean nothing. */
void spectrum_forget_overlap(struct spectrum *spectrum);
/* How many more samples end the frame or fill a slot. Parts are not worth waking for. */
size_t spectrum_samples_wanted(const struct spectrum *spectrum);

/* Waits, without spinning, for the batches already started, and delivers their frames. Costs
 * nothing when there are none. */
bool spectrum_wait(struct spectrum *spectrum, struct error *err);

/* Ends a run of samples: delivers the whole windows given so far as a short frame, and forgets the
 * rest, so that no window spans a gap or a retune. */
bool spectrum_flush(struct spectrum *spectrum, struct error *err);

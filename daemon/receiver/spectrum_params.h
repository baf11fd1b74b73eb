/* All that turns samples into frames, for one generation of settings, and the FFT streams that run
 * it: the receiver's own FFT, the ladder of finer ones for zooming, and the persistence histogram.
 */
#pragma once

#include "base/analysis.h"
#include "base/bins.h"
#include "base/iq.h"
#include "source/hops.h"

struct spectrum_params {
    struct iq_tuning tuning; /* with the frequency at the antenna */
    struct analysis analysis;
    double fps;
    bool is_sweeping; /* the samples are one short hop's, of use only to the main stream */
    bool is_remote;   /* there are no samples here, and so no stream but the main one */
    struct hops hops; /* of a sweep, at the antenna */
    uint64_t ffts_per_hop;
};

enum fft_stream {
    FFT_STREAM_MAIN,
    FFT_STREAM_ZOOM_COARSEST, /* 1024 points; each next has four times as many */
    FFT_STREAM_ZOOM_FINEST = FFT_STREAM_ZOOM_COARSEST + 5, /* 2^20 */
    FFT_STREAM_PERSISTENCE,
    FFT_STREAM_COUNT,
};

/* The receiver's parameters as one stream follows them. */
struct spectrum_params spectrum_params_for_stream(const struct spectrum_params *params,
                                                  enum fft_stream fft_stream);

/* The coarsest stream whose bins are no wider than that, else the finest. A sweep or a remote
 * receiver has only the main one. */
enum fft_stream fft_stream_for_resolution(const struct spectrum_params *params, double bin_hz);
/* The coarsest stream with that many bins in the range, else the finest. */
enum fft_stream fft_stream_for_range(const struct spectrum_params *params,
                                     struct frequency_range range, uint32_t bins);

/* Of a frame, which in a sweep holds all the hops. */
struct bins spectrum_params_bins(const struct spectrum_params *params);
/* In a sweep, for each hop. */
uint64_t spectrum_params_ffts_per_frame(const struct spectrum_params *params);
/* For a sweep this is the least, since it leaves out the retunes. */
double spectrum_params_frame_s(const struct spectrum_params *params);
/* The shortest burst that fills a window wherever it falls. */
double spectrum_params_shortest_burst_s(const struct spectrum_params *params);

/* Whether both run on the same pipeline, whatever they are tuned to. */
bool spectrum_params_same_pipeline(const struct spectrum_params *a,
                                   const struct spectrum_params *b);

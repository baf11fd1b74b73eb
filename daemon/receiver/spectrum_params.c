#include "receiver/spectrum_params.h"

#include <glib.h>
#include <math.h>

enum {
    ZOOM_COARSEST_FFT_SIZE = 1024,
    PERSISTENCE_MAX_FFT_SIZE = 8192,
    PERSISTENCE_FPS = 10,
};

struct spectrum_params spectrum_params_for_stream(const struct spectrum_params *params,
                                                  enum fft_stream stream)
{
    struct spectrum_params result = *params;
    if (stream == FFT_STREAM_PERSISTENCE) {
        result.analysis.fft_size = MIN(params->analysis.fft_size, PERSISTENCE_MAX_FFT_SIZE);
        result.fps = PERSISTENCE_FPS;
    } else if (stream != FFT_STREAM_MAIN) {
        result.analysis.fft_size = (uint32_t)ZOOM_COARSEST_FFT_SIZE
                                   << (2 * (stream - FFT_STREAM_ZOOM_COARSEST));
    }
    return result;
}

static struct bins stream_bins(const struct spectrum_params *params, enum fft_stream stream)
{
    struct spectrum_params followed = spectrum_params_for_stream(params, stream);
    return spectrum_params_bins(&followed);
}

/* Moves to the next zoom stream that is finer, if there is one. */
static bool refine(const struct spectrum_params *params, enum fft_stream *stream)
{
    if (params->is_sweeping || params->is_remote)
        return false;
    for (enum fft_stream next = *stream + 1; next <= FFT_STREAM_ZOOM_FINEST; next++) {
        if (stream_bins(params, next).count > params->analysis.fft_size) {
            *stream = next;
            return true;
        }
    }
    return false;
}

enum fft_stream fft_stream_for_resolution(const struct spectrum_params *params, double bin_hz)
{
    /* A spacing that was rounded for print still names its stream. */
    const double slack = 1.001;
    enum fft_stream stream = FFT_STREAM_MAIN;
    while (stream_bins(params, stream).bin_hz > bin_hz * slack && refine(params, &stream)) {
    }
    return stream;
}

enum fft_stream fft_stream_for_range(const struct spectrum_params *params,
                                     struct frequency_range range, uint32_t bins)
{
    for (enum fft_stream stream = FFT_STREAM_MAIN;;) {
        struct bins all = stream_bins(params, stream);
        uint32_t found = bins_select(&all, range, UINT32_MAX).count;
        bool is_whole_span = found == all.count;
        if (found >= bins || is_whole_span || !refine(params, &stream))
            return stream;
    }
}

struct bins spectrum_params_bins(const struct spectrum_params *params)
{
    if (params->is_sweeping)
        return params->hops.bins;
    return bins_of_fft(params->analysis.fft_size, params->tuning.frequency_hz,
                       params->tuning.sample_rate_hz);
}

static double hop_s(const struct spectrum_params *params)
{
    return analysis_hop(&params->analysis) / params->tuning.sample_rate_hz;
}

uint64_t spectrum_params_ffts_per_frame(const struct spectrum_params *params)
{
    if (params->is_sweeping)
        return params->ffts_per_hop;
    /* Rounded up, since fps is an upper bound; but an exact quotient stays as it is. */
    return (uint64_t)fmax(1, ceil(1 / (params->fps * hop_s(params)) - 1e-9));
}

double spectrum_params_frame_s(const struct spectrum_params *params)
{
    double ffts_s = (double)spectrum_params_ffts_per_frame(params) * hop_s(params);
    return params->is_sweeping ? fmax(params->hops.count * ffts_s, 1 / params->fps) : ffts_s;
}

double spectrum_params_shortest_burst_s(const struct spectrum_params *params)
{
    return params->analysis.fft_size / params->tuning.sample_rate_hz + hop_s(params);
}

bool spectrum_params_same_pipeline(const struct spectrum_params *a, const struct spectrum_params *b)
{
    return a->tuning.format == b->tuning.format &&
           a->tuning.sample_rate_hz == b->tuning.sample_rate_hz && a->fps == b->fps &&
           a->ffts_per_hop == b->ffts_per_hop && (a->hops.count > 1) == (b->hops.count > 1) &&
           a->analysis.fft_size == b->analysis.fft_size &&
           a->analysis.window == b->analysis.window && a->analysis.overlap == b->analysis.overlap &&
           a->analysis.swap_iq == b->analysis.swap_iq &&
           a->analysis.remove_dc == b->analysis.remove_dc;
}

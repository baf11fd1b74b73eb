#include "features/emitters/from_history/recording_watch.h"

#include <glib.h>

#include "dsp/spectrum.h"
#include "features/emitters/from_history/steady_watch.h"

enum {
    FFT_SIZE = 4096
};

static const double frame_s = 0.04;

struct recording_watch {
    const struct opencl_context *opencl;
    struct steady_watch *steady;
    struct spectrum *spectrum;
    struct iq_tuning tuning;
    double start_s; /* of the spectrum's first sample */
};

struct recording_watch *recording_watch_create(struct inventory *inventory,
                                               const struct opencl_context *opencl)
{
    struct recording_watch *watch = g_new(struct recording_watch, 1);
    *watch =
        (struct recording_watch){opencl, steady_watch_create(inventory, false), .spectrum = NULL};
    return watch;
}

void recording_watch_destroy(struct recording_watch *watch)
{
    spectrum_destroy(watch->spectrum);
    steady_watch_destroy(watch->steady);
    g_free(watch);
}

static void on_result(void *context, const struct spectrum_result *result)
{
    const struct recording_watch *watch = context;
    double rate_hz = watch->tuning.sample_rate_hz;
    struct frame_info info = {.ffts = result->ffts,
                              .time_s = watch->start_s + (double)result->first_sample / rate_hz,
                              .duration_s = (double)result->ffts * FFT_SIZE / 2 / rate_hz,
                              .noise_bandwidth_hz =
                                  spectrum_noise_bins(watch->spectrum) * rate_hz / FFT_SIZE,
                              UNKNOWN_GAIN,
                              .bins = bins_of_fft(FFT_SIZE, watch->tuning.frequency_hz, rate_hz)};
    steady_watch_add(watch->steady, &info, result->mean);
}

bool recording_watch_finish(struct recording_watch *watch, struct error *err)
{
    bool ok = !watch->spectrum || spectrum_flush(watch->spectrum, err);
    g_clear_pointer(&watch->spectrum, spectrum_destroy);
    steady_watch_finish(watch->steady);
    return ok;
}

bool recording_watch_add(void *context, const struct ring_span *span, const void *samples,
                         struct error *err)
{
    struct recording_watch *watch = context;
    const struct iq_tuning *tuning = &span->params.tuning;
    if (!watch->spectrum || tuning->frequency_hz != watch->tuning.frequency_hz) {
        if (!recording_watch_finish(watch, err))
            return false;
        struct spectrum_config config = {
            .analysis = {FFT_SIZE, WINDOW_HANN, 0.5, span->params.analysis.swap_iq, true},
            .format = tuning->format,
            .sample_rate_hz = tuning->sample_rate_hz,
            .ffts_per_frame = (uint64_t)ceil(frame_s * tuning->sample_rate_hz * 2 / FFT_SIZE),
            .on_result = on_result,
            .context = watch};
        watch->tuning = *tuning;
        watch->start_s = span->time_s;
        watch->spectrum = spectrum_create(watch->opencl, &config, err);
    }
    return watch->spectrum && spectrum_push(watch->spectrum, samples, span->count, err);
}

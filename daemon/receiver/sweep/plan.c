#include "receiver/sweep/plan.h"

#include <glib.h>
#include <math.h>

#include "base/quantity.h"

/* Powers of two only, so that a few kernels serve every sweep. */
static uint32_t fft_size_for(double sample_rate_hz, double bin_hz)
{
    uint32_t size = FFT_SIZE_MIN;
    while (size < FFT_SIZE_MAX && sample_rate_hz / size > bin_hz)
        size *= 2;
    return size;
}

static bool refuse_bins(const struct receiver_settings *settings, struct error *err)
{
    double span_hz = settings->sweep.stop_hz - settings->sweep.start_hz;
    double finest_hz = settings->sample_rate_hz / FFT_SIZE_MAX;
    while (span_hz / finest_hz > SWEEP_MAX_BINS)
        finest_hz *= 2;
    if (finest_hz > settings->sample_rate_hz / FFT_SIZE_MIN)
        return error_set(err, ERROR_INVALID,
                         "sweep: a span of %s at %s is past the limit of %d bins; narrow it, or "
                         "raise sample_rate_hz",
                         quantity_format(span_hz, "Hz").text,
                         quantity_format(settings->sample_rate_hz, "S/s").text, SWEEP_MAX_BINS);
    return error_set(err, ERROR_INVALID,
                     "sweep: bins of %s are past the limit of %d for a sweep or a hop; this span "
                     "takes a bin_hz of %.0f or more",
                     quantity_format(settings->sweep.bin_hz, "Hz").text, SWEEP_MAX_BINS,
                     ceil(finest_hz));
}

static void plan_dwell(const struct receiver_settings *settings, struct sweep_plan *plan)
{
    double rate_hz = settings->sample_rate_hz;
    double samples = fmax(settings->sweep_dwell_s * rate_hz, SWEEP_LEAST_HOP_SAMPLES);
    uint32_t advance =
        analysis_hop(&(struct analysis){.fft_size = plan->fft_size, .overlap = settings->overlap});
    plan->ffts_per_hop = 1 + (uint64_t)fmax(ceil((samples - plan->fft_size) / advance), 0);
    /* A lone hop needs no retune, so it may as well stay for a frame. */
    if (plan->hops.count == 1)
        plan->ffts_per_hop =
            MAX(plan->ffts_per_hop, (uint64_t)ceil(rate_hz / settings->fps / advance));
    plan->hops.samples = (plan->ffts_per_hop - 1) * advance + plan->fft_size;
}

bool sweep_plan_make(const struct receiver_settings *settings, struct sweep_plan *plan,
                     struct error *err)
{
    const double rounding_bins = 1e-6;
    const struct sweep_span *span = &settings->sweep;
    uint32_t fft_size = fft_size_for(settings->sample_rate_hz, span->bin_hz);
    double bin_hz = settings->sample_rate_hz / fft_size;
    double bins = fmax(ceil((span->stop_hz - span->start_hz) / bin_hz - rounding_bins), 1);
    if (bin_hz > span->bin_hz || bins > SWEEP_MAX_BINS)
        return refuse_bins(settings, err);

    double kept_bins = fmax(floor(fft_size * (1 - settings->sweep_crop) + rounding_bins), 1);
    *plan = (struct sweep_plan){.hops = {.bins = {span->start_hz, bin_hz, (uint32_t)bins},
                                         .count = (uint32_t)ceil(bins / kept_bins)},
                                .fft_size = fft_size};
    plan_dwell(settings, plan);
    return true;
}

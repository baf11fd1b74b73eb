#include "receiver/resolve_settings.h"

#include <math.h>

#include "base/quantity.h"
#include "receiver/sweep/plan.h"

static const double min_block_s = 0.008;

static bool is_sweeping(const struct receiver_settings *settings)
{
    return settings->sweep.bin_hz > 0;
}

/* All zero without a sweep, or for one that cannot be planned. */
static struct sweep_plan plan_of(const struct receiver_settings *settings)
{
    struct sweep_plan plan = {0};
    struct error ignored;
    if (is_sweeping(settings) && settings->sample_rate_hz > 0)
        sweep_plan_make(settings, &plan, &ignored);
    return plan;
}

struct source_config resolved_source_config(const struct receiver_settings *settings)
{
    struct hops hops = plan_of(settings).hops;
    hops.bins.start_hz -= settings->converter_offset_hz;
    return (struct source_config){
        .format = settings->format,
        .frequency_hz = settings->frequency_hz - settings->converter_offset_hz,
        .sample_rate_hz = settings->sample_rate_hz,
        .gain_db = settings->gain_db,
        .ppm = settings->ppm,
        .bias_tee = settings->bias_tee,
        .direct_sampling = settings->direct_sampling,
        /* Waking the threads costs more than the FFT, so a block lasts about a frame. */
        .block_s = is_sweeping(settings)
                       ? min_block_s
                       : CLAMP(1 / settings->fps, min_block_s, SOURCE_MAX_BLOCK_S),
        .is_sweeping = is_sweeping(settings),
        .hops = hops,
    };
}

static bool resolve_with_source(struct source *source, struct receiver_settings *settings,
                                struct error *err)
{
    struct source_config config = resolved_source_config(settings);
    if (!source_resolve(source, &config, err)) {
        if (settings->converter_offset_hz != 0)
            error_set(err, err->code, "%s (at the tuner, after a converter_offset_hz of %s)",
                      err->text, quantity_format(settings->converter_offset_hz, "Hz").text);
        return false;
    }

    struct source_status status;
    source_get_status(source, &status);
    settings->format = config.format;
    settings->frequency_hz = config.frequency_hz + settings->converter_offset_hz;
    settings->sample_rate_hz = config.sample_rate_hz;
    settings->gain_db = config.gain_db;
    settings->ppm = config.ppm;
    settings->remove_dc =
        settings_analysis(settings, status.is_radio).remove_dc ? SWITCH_ON : SWITCH_OFF;
    return true;
}

bool resolve_settings(struct source *source, struct receiver_settings *settings, struct error *err)
{
    if (!source) { /* its settings only label the page, as a radio's defaults would */
        settings->format = IQ_CU8;
        settings->frequency_hz = isnan(settings->frequency_hz) ? 100e6 : settings->frequency_hz;
        settings->sample_rate_hz =
            isnan(settings->sample_rate_hz) ? 2.4e6 : settings->sample_rate_hz;
        settings->remove_dc = settings->remove_dc == SWITCH_ON ? SWITCH_ON : SWITCH_OFF;
        return true;
    }
    if (!resolve_with_source(source, settings, err))
        return false;
    /* Hops follow from the rate, so only now can the source check them. */
    struct sweep_plan plan;
    return !is_sweeping(settings) ||
           (sweep_plan_make(settings, &plan, err) && resolve_with_source(source, settings, err));
}

struct spectrum_params resolved_spectrum_params(const struct receiver_settings *settings,
                                                uint64_t generation)
{
    struct sweep_plan plan = plan_of(settings);
    struct spectrum_params params = {
        .tuning = {.generation = generation,
                   .format = settings->format,
                   .frequency_hz = settings->frequency_hz,
                   .sample_rate_hz = settings->sample_rate_hz,
                   UNKNOWN_GAIN},
        .analysis = settings_analysis(settings, false),
        .fps = settings->fps,
        .is_sweeping = is_sweeping(settings),
        .hops = plan.hops,
        .ffts_per_hop = plan.ffts_per_hop,
    };
    if (params.is_sweeping)
        params.analysis.fft_size = plan.fft_size;
    return params;
}

/* Checks a config against what a device can do. */
#include "base/quantity.h"
#include "source/rtl2832.h"
#include "source/supervisor.h"

void capabilities_describe(const struct capabilities *capabilities,
                           const struct source_config *config, struct source_status *status)
{
    *status = capabilities->status;
    if (status->has_direct_sampling && config->direct_sampling) {
        status->frequencies[0] = capabilities->direct_frequencies;
        status->frequency_count = 1;
    }
    status->tuning_uncertainty_hz =
        capabilities->is_rtl2832 ? rtl2832_tuning_uncertainty_hz(config) : NAN;
}

static bool covers(const struct source_range *ranges, size_t count, double hz)
{
    for (size_t i = 0; i < count; i++)
        if (hz >= ranges[i].low_hz && hz <= ranges[i].high_hz)
            return true;
    return count == 0;
}

static char *list_ranges(const struct source_range *ranges, size_t count, const char *unit)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s to %s", i ? " and " : "",
                               quantity_format(ranges[i].low_hz, unit).text,
                               quantity_format(ranges[i].high_hz, unit).text);
    return g_string_free(text, FALSE);
}

static bool check_rate(const struct source_status *device, double rate_hz, struct error *err)
{
    if (covers(device->sample_rates, device->sample_rate_count, round(rate_hz)))
        return true;
    g_autoptr(GString) valid = g_string_new(NULL);
    for (size_t i = 0; i < device->sample_rate_count; i++) {
        const struct source_range *range = &device->sample_rates[i];
        g_string_append_printf(valid, "%s%.0f", i ? " and " : "", range->low_hz);
        if (range->high_hz > range->low_hz)
            g_string_append_printf(valid, " to %.0f", range->high_hz);
    }
    return error_set(err, ERROR_INVALID, "sample_rate_hz: %s cannot sample at %s; it takes %s S/s",
                     device->name, quantity_format(round(rate_hz), "S/s").text, valid->str);
}

static bool check_frequency(const struct capabilities *capabilities,
                            const struct source_status *device, const struct source_config *config,
                            double frequency_hz, struct error *err)
{
    if (covers(device->frequencies, device->frequency_count, frequency_hz))
        return true;
    const char *advice = "";
    if (device->has_direct_sampling && config->direct_sampling)
        advice = " while direct_sampling is on";
    else if (capabilities->low_frequency_advice && frequency_hz < device->frequencies[0].low_hz)
        advice = capabilities->low_frequency_advice;
    else if (device->has_direct_sampling &&
             covers(&capabilities->direct_frequencies, 1, frequency_hz))
        advice = "; lower frequencies need direct_sampling";
    g_autofree char *valid = list_ranges(device->frequencies, device->frequency_count, "Hz");
    return error_set(err, ERROR_INVALID, "%s: %s cannot tune to %s; its range is %s%s",
                     config->is_sweeping ? "sweep" : "frequency_hz", device->name,
                     quantity_format(frequency_hz, "Hz").text, valid, advice);
}

/* Only the ends must be in range: hops in a gap between them are skipped. */
static bool check_sweep(const struct capabilities *capabilities, const struct source_status *device,
                        const struct source_config *config, struct error *err)
{
    const struct hops *hops = &config->hops;
    if (!device->is_tunable)
        return error_set(
            err, ERROR_INVALID,
            "sweep: this source (%s) cannot be tuned; a sweep needs a radio, or the demo",
            device->kind);
    if (hops->count == 0)
        return true;
    double lowest_hz = hops_frequency_hz(hops, 0);
    if (lowest_hz < 0)
        return error_set(err, ERROR_INVALID, "sweep: the span starts below 0 Hz");
    return check_frequency(capabilities, device, config, lowest_hz, err) &&
           check_frequency(capabilities, device, config, hops_frequency_hz(hops, hops->count - 1),
                           err);
}

bool capabilities_can_tune(const struct capabilities *capabilities,
                           const struct source_config *config)
{
    struct source_status device;
    capabilities_describe(capabilities, config, &device);
    return covers(device.frequencies, device.frequency_count, config->frequency_hz);
}

bool capabilities_has_gain(const struct capabilities *capabilities,
                           const struct source_config *config)
{
    const struct source_status *device = &capabilities->status;
    return device->gain_count > 0 && !(device->has_direct_sampling && config->direct_sampling);
}

static double nearest_gain_db(const struct source_status *device, double gain_db)
{
    if (!isfinite(gain_db) || device->gain_count == 0)
        return gain_db;
    double nearest_db = device->gains_db[0];
    for (size_t i = 1; i < device->gain_count; i++)
        if (fabs(device->gains_db[i] - gain_db) < fabs(nearest_db - gain_db))
            nearest_db = device->gains_db[i];
    return nearest_db;
}

bool capabilities_fit(const struct capabilities *capabilities, struct source_config *config,
                      struct error *err)
{
    struct source_status device;
    capabilities_describe(capabilities, config, &device);
    if (device.is_radio && config->direct_sampling && !device.has_direct_sampling)
        return error_set(err, ERROR_INVALID, "direct_sampling: %s has none; turn it off",
                         device.name);
    if (device.is_radio && config->bias_tee && !device.has_bias_tee)
        return error_set(err, ERROR_INVALID, "bias_tee: %s has none; turn it off", device.name);
    if (config->gain_db == GAIN_AGC && device.gain_count > 0 && !device.has_agc)
        return error_set(err, ERROR_INVALID, "gain_db: %s has no AGC; use auto or a number",
                         device.name);
    config->gain_db = nearest_gain_db(&device, config->gain_db);
    return check_rate(&device, config->sample_rate_hz, err) &&
           (config->is_sweeping
                ? check_sweep(capabilities, &device, config, err)
                : check_frequency(capabilities, &device, config, config->frequency_hz, err));
}

#include "source/soapy/device.h"

#include <SoapySDR/Formats.h>
#include <glib.h>

#include "base/quantity.h"
#include "source/pll_watch.h"

/* Frees `found`. Ranges past the limit are joined to the last. */
static size_t copy_ranges(SoapySDRRange *found, size_t count, struct source_range *ranges)
{
    for (size_t i = 0; i < count; i++) {
        if (i < SOURCE_MAX_RANGES)
            ranges[i].low_hz = found[i].minimum;
        ranges[MIN(i, SOURCE_MAX_RANGES - 1)].high_hz = found[i].maximum;
    }
    SoapySDR_free(found);
    return MIN(count, SOURCE_MAX_RANGES);
}

/* The first of `keys` that the driver has as a setting, or NULL. */
static const char *find_setting(SoapySDRDevice *handle, const char *const *keys)
{
    size_t count = 0;
    SoapySDRArgInfo *settings = SoapySDRDevice_getSettingInfo(handle, &count);
    const char *found = NULL;
    for (; *keys && !found; keys++)
        for (size_t i = 0; i < count; i++)
            if (g_strcmp0(settings[i].key, *keys) == 0)
                found = *keys;
    SoapySDRArgInfoList_clear(settings, count);
    return found;
}

void soapy_device_probe(struct soapy_device *device, SoapySDRDevice *handle,
                        struct capabilities *capabilities)
{
    /* RTL-SDR and Airspy, HackRF, SDRplay. */
    static const char *const bias_tee_keys[] = {"biastee", "bias_tx", "biasT_ctrl", NULL};
    static const char *const direct_sampling_keys[] = {"direct_samp", NULL};
    *device = (struct soapy_device){
        .handle = handle,
        .bias_tee_key = find_setting(handle, bias_tee_keys),
        .direct_sampling_key = find_setting(handle, direct_sampling_keys),
    };

    struct source_status *status = &capabilities->status;
    status->has_bias_tee = device->bias_tee_key != NULL;
    status->has_direct_sampling = device->direct_sampling_key != NULL;
    char *hardware = SoapySDRDevice_getHardwareKey(handle);
    g_snprintf(status->name, sizeof status->name, "%.100s (SoapySDR)",
               hardware ? hardware : "Radio");
    g_strcanon(status->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " ()+-._", '?');
    if (g_strcmp0(hardware, "R828D") == 0)
        status->warning = "SoapySDR mistunes a Blog V4 unless its module has librtlsdr 2.0 or "
                          "later; the source rtlsdr checks, and corrects the frequency";
    SoapySDR_free(hardware);

    size_t count = 0;
    SoapySDRRange *ranges = SoapySDRDevice_getFrequencyRange(handle, SOAPY_CHANNEL, &count);
    status->frequency_count = copy_ranges(ranges, count, status->frequencies);
    ranges = SoapySDRDevice_getSampleRateRange(handle, SOAPY_CHANNEL, &count);
    status->sample_rate_count = copy_ranges(ranges, count, status->sample_rates);
    soapy_probe_gains(device, capabilities);
}

static bool check(int code, const char *what, struct error *err)
{
    return code == 0 || error_set(err, ERROR_DEVICE, "the radio did not take its %s: %s", what,
                                  SoapySDRDevice_lastError());
}

static bool write_setting(SoapySDRDevice *handle, const char *key, const char *value,
                          struct error *err)
{
    return !key || check(SoapySDRDevice_writeSetting(handle, key, value), key, err);
}

/* A driver's native integers may leave their top bits unused, which would read too low. */
static bool check_scale(SoapySDRDevice *handle, enum iq_format format, struct error *err)
{
    double full_scale = 0;
    char *native = SoapySDRDevice_getNativeStreamFormat(handle, SOAPY_CHANNEL, &full_scale);
    bool is_short =
        format == IQ_CS16 && g_strcmp0(native, SOAPY_SDR_CS16) == 0 && full_scale < INT16_MAX;
    SoapySDR_free(native);
    return !is_short ||
           error_set(err, ERROR_INVALID, "format: the radio's cs16 reaches only %.0f; use cf32",
                     full_scale);
}

/* A driver that lists no formats is left to refuse when its stream is set up. */
static bool check_format(SoapySDRDevice *handle, enum iq_format format, struct error *err)
{
    size_t count = 0;
    char **offered = SoapySDRDevice_getStreamFormats(handle, SOAPY_CHANNEL, &count);
    g_autoptr(GString) names = g_string_new(NULL);
    bool is_offered = count == 0;
    for (size_t i = 0; i < count; i++) {
        is_offered |= g_ascii_strcasecmp(offered[i], iq_format_names[format]) == 0;
        g_string_append_printf(names, "%s%s", i ? ", " : "", offered[i]);
    }
    SoapySDRStrings_clear(&offered, count);
    return is_offered ? check_scale(handle, format, err)
                      : error_set(err, ERROR_INVALID, "format: the radio has no %s; it has %s",
                                  iq_format_names[format], g_string_ascii_down(names)->str);
}

/* Some drivers quietly take the nearest rate that they have, which would mislabel every bin. */
static bool set_rate(SoapySDRDevice *handle, double rate_hz, struct error *err)
{
    if (!check(SoapySDRDevice_setSampleRate(handle, SOAPY_CHANNEL, rate_hz), "sample rate", err))
        return false;
    double actual_hz = SoapySDRDevice_getSampleRate(handle, SOAPY_CHANNEL);
    return fabs(actual_hz - rate_hz) <= fmax(1, rate_hz * 1e-6) ||
           error_set(err, ERROR_INVALID, "sample_rate_hz: the radio gives %s for %s; ask for that",
                     quantity_format(actual_hz, "S/s").text, quantity_format(rate_hz, "S/s").text);
}

static bool set_ppm(SoapySDRDevice *handle, double ppm, struct error *err)
{
    if (!SoapySDRDevice_hasFrequencyCorrection(handle, SOAPY_CHANNEL))
        return ppm == 0 ||
               error_set(err, ERROR_INVALID, "ppm: the radio's driver has no correction");
    return check(SoapySDRDevice_setFrequencyCorrection(handle, SOAPY_CHANNEL, ppm), "ppm", err);
}

/* The RTL-SDR module passes on what librtlsdr says, which may be success without a lock. */
static enum tune_result set_frequency(SoapySDRDevice *handle, double frequency_hz,
                                      struct error *err)
{
    for (int tries = 0; tries < 2; tries++) {
        pll_watch_begin();
        if (tries > 0) /* a warm R82xx often locks when it comes from a lower frequency */
            SoapySDRDevice_setFrequency(handle, SOAPY_CHANNEL, 0.95 * frequency_hz, NULL);
        pll_watch_begin();
        int code = SoapySDRDevice_setFrequency(handle, SOAPY_CHANNEL, frequency_hz, NULL);
        if (!pll_watch_end())
            return check(code, "frequency", err) ? TUNE_DONE : TUNE_FAILED;
    }
    return TUNE_NO_LOCK;
}

enum tune_result soapy_device_tune(struct soapy_device *device, const struct source_config *sent,
                                   const struct source_config *config, struct error *err)
{
    static const char *const branches[] = {"0", "1", "2"};
    SoapySDRDevice *handle = device->handle;
    /* A new handle starts with no correction and no direct sampling. */
    const struct source_config before = sent ? *sent : (struct source_config){0};
    bool new_branch = config->direct_sampling != before.direct_sampling;
    bool is_reset = !sent || new_branch;
    bool new_bias = !sent || config->bias_tee != before.bias_tee;
    bool new_ppm = config->ppm != before.ppm;
    /* The rate sets a dongle's filter, whose IF is worked out with the correction. */
    bool new_rate = is_reset || new_ppm || config->sample_rate_hz != before.sample_rate_hz;
    bool new_gain = is_reset || !same_or_unknown(config->gain_db, before.gain_db);
    bool new_format = !sent || config->format != before.format;

    /* The bias tee goes off first and on last, so that failed attempts do not pulse it. */
    bool ok = (!new_bias || config->bias_tee ||
               write_setting(handle, device->bias_tee_key, "false", err)) &&
              (!new_format || check_format(handle, config->format, err)) &&
              (!new_branch || write_setting(handle, device->direct_sampling_key,
                                            branches[config->direct_sampling], err)) &&
              (!new_ppm || set_ppm(handle, config->ppm, err)) &&
              (!new_rate || set_rate(handle, config->sample_rate_hz, err)) &&
              (!new_gain || isnan(config->gain_db) ||
               check(soapy_set_gain(device, config->gain_db), "gain", err));
    enum tune_result result = ok ? set_frequency(handle, config->frequency_hz, err) : TUNE_FAILED;
    if (result == TUNE_DONE && new_bias && config->bias_tee &&
        !write_setting(handle, device->bias_tee_key, "true", err))
        return TUNE_FAILED;
    return result;
}

void soapy_device_close(struct soapy_device *device, const struct source_config *sent)
{
    struct error ignored;
    if (sent && sent->bias_tee)
        write_setting(device->handle, device->bias_tee_key, "false", &ignored);
    SoapySDRDevice_unmake(device->handle);
    device->handle = NULL;
}

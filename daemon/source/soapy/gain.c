/* SoapySDR's overall gain is meant to be in dB, but for most radios it is not, so those that are
 * known have their stages set one by one. */
#include "source/rtl2832.h"
#include "source/soapy/device.h"

enum {
    HACKRF_LNA_DB = 40, /* in steps of 8 */
    HACKRF_VGA_DB = 62, /* in steps of 2 */
    HACKRF_AMPLIFIER_DB = 14,
    SDRPLAY_LEAST_REDUCTION_DB = 20,
    SDRPLAY_MOST_REDUCTION_DB = 59,
    AIRSPY_VGA_STEP = 10,
};

struct soapy_gains {
    const char *driver;
    double converter_dbfs;
    void (*list)(SoapySDRDevice *handle, struct capabilities *capabilities);
    int (*set)(SoapySDRDevice *handle, double gain_db);
};

static void list_evenly(struct source_status *status, SoapySDRRange range)
{
    double span_db = range.maximum - range.minimum;
    status->gain_count = 0;
    if (!(span_db > 0 && isfinite(span_db)))
        return;
    double step_db = fmax(range.step, ceil(span_db / (SOURCE_MAX_GAINS - 1)));
    status->gain_count = (size_t)ceil(span_db / step_db) + 1;
    for (size_t i = 0; i < status->gain_count; i++)
        status->gains_db[i] = fmin(range.minimum + (double)i * step_db, range.maximum);
}

static int set_stage(SoapySDRDevice *handle, const char *stage, double value)
{
    return SoapySDRDevice_setGainElement(handle, SOAPY_CHANNEL, stage, value);
}

static void list_overall(SoapySDRDevice *handle, struct capabilities *capabilities)
{
    list_evenly(&capabilities->status, SoapySDRDevice_getGainRange(handle, SOAPY_CHANNEL));
}

static int set_overall(SoapySDRDevice *handle, double gain_db)
{
    return SoapySDRDevice_setGain(handle, SOAPY_CHANNEL, gain_db);
}

/* The module claims a continuous range, but the tuner takes the next of its steps. */
static void list_rtlsdr(SoapySDRDevice *handle, struct capabilities *capabilities)
{
    char *tuner = SoapySDRDevice_getHardwareKey(handle);
    if (!rtl2832_list_gains(&capabilities->status, tuner))
        capabilities->status.gain_count = 0;
    capabilities->is_rtl2832 = true;
    SoapySDR_free(tuner);
}

/* It truncates to tenths. */
static int set_rtlsdr(SoapySDRDevice *handle, double gain_db)
{
    return set_stage(handle, "TUNER", gain_db + copysign(0.01, gain_db));
}

/* A strong signal can destroy the amplifier, so it comes last, and only when asked for. */
static void list_hackrf(SoapySDRDevice *handle G_GNUC_UNUSED, struct capabilities *capabilities)
{
    list_evenly(&capabilities->status,
                (SoapySDRRange){0, HACKRF_LNA_DB + HACKRF_VGA_DB + HACKRF_AMPLIFIER_DB, 2});
    capabilities->unsafe_gains = HACKRF_AMPLIFIER_DB / 2;
}

static int set_hackrf(SoapySDRDevice *handle, double gain_db)
{
    double amplifier_db = gain_db > HACKRF_LNA_DB + HACKRF_VGA_DB ? HACKRF_AMPLIFIER_DB : 0;
    double rest_db = gain_db - amplifier_db;
    double lna_db = fmin(8 * floor((rest_db + 4) / 16), HACKRF_LNA_DB);
    return set_stage(handle, "AMP", amplifier_db) || set_stage(handle, "LNA", lna_db) ||
           set_stage(handle, "VGA", rest_db - lna_db);
}

/* Its stages are reductions. The RF one counts in states whose dB depend on the model and the band,
 * so that is left as the driver or its arguments set it. */
static void list_sdrplay(SoapySDRDevice *handle G_GNUC_UNUSED, struct capabilities *capabilities)
{
    list_evenly(&capabilities->status,
                (SoapySDRRange){0, SDRPLAY_MOST_REDUCTION_DB - SDRPLAY_LEAST_REDUCTION_DB, 1});
}

static int set_sdrplay(SoapySDRDevice *handle, double gain_db)
{
    return set_stage(handle, "IFGR", SDRPLAY_MOST_REDUCTION_DB - gain_db);
}

/* Its stages count an R820T's steps of up to 4 dB, which librtlsdr has measured. */
static void list_airspy(SoapySDRDevice *handle G_GNUC_UNUSED, struct capabilities *capabilities)
{
    rtl2832_list_gains(&capabilities->status, "R820T");
}

static int set_airspy(SoapySDRDevice *handle, double gain_db)
{
    struct source_status tuner;
    rtl2832_list_gains(&tuner, "R820T");
    size_t step = 0;
    while (step + 1 < tuner.gain_count && tuner.gains_db[step] < gain_db)
        step++;
    size_t mixer = step / 2;
    return set_stage(handle, "LNA", (double)(step - mixer)) ||
           set_stage(handle, "MIX", (double)mixer) || set_stage(handle, "VGA", AIRSPY_VGA_STEP);
}

/* A converter of 12 bits or more is taken to have ten that count. */
#define TEN_BIT_NOISE_DBFS (-60.0)

static const struct soapy_gains drivers[] = {
    {"rtlsdr", EIGHT_BIT_NOISE_DBFS, list_rtlsdr, set_rtlsdr},
    {"hackrf", EIGHT_BIT_NOISE_DBFS, list_hackrf, set_hackrf},
    {"sdrplay", TEN_BIT_NOISE_DBFS, list_sdrplay, set_sdrplay},
    {"airspy", TEN_BIT_NOISE_DBFS, list_airspy, set_airspy},
    {NULL, TEN_BIT_NOISE_DBFS, list_overall, set_overall},
};

void soapy_probe_gains(struct soapy_device *device, struct capabilities *capabilities)
{
    char *key = SoapySDRDevice_getDriverKey(device->handle);
    const struct soapy_gains *gains = drivers;
    while (gains->driver && g_ascii_strcasecmp(gains->driver, key ? key : "") != 0)
        gains++;
    SoapySDR_free(key);
    device->gains = gains;
    capabilities->status.has_agc = SoapySDRDevice_hasGainMode(device->handle, SOAPY_CHANNEL);
    capabilities->converter_dbfs = gains->converter_dbfs;
    capabilities->unsafe_gains = 0;
    capabilities->is_rtl2832 = false;
    gains->list(device->handle, capabilities);
}

int soapy_set_gain(const struct soapy_device *device, double gain_db)
{
    SoapySDRDevice *handle = device->handle;
    bool is_agc = gain_db == GAIN_AGC;
    return (SoapySDRDevice_hasGainMode(handle, SOAPY_CHANNEL) &&
            SoapySDRDevice_setGainMode(handle, SOAPY_CHANNEL, is_agc)) ||
           (!is_agc && device->gains->set(handle, gain_db));
}

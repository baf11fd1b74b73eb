/* Writes a config to an open dongle. */
#include "source/pll_watch.h"
#include "source/rtlsdr/device.h"

/* Every tuner locks here, with any filter. */
#define SAFE_FREQUENCY_HZ 200000000U
#define WIDE_FILTER_HZ 8000000U

static bool check(int code, const char *what, struct error *err)
{
    return code == 0 ||
           error_set(err, ERROR_DEVICE, "the dongle did not take its %s (error %d); trying again",
                     what, code);
}

static bool needs_wide_filter(const struct rtlsdr_dongle *dongle,
                              const struct source_config *config)
{
    enum rtlsdr_tuner tuner = rtlsdr_get_tuner_type(dongle->device);
    return !dongle->has_upconverter &&
           (tuner == RTLSDR_TUNER_R820T || tuner == RTLSDR_TUNER_R828D) &&
           !config->direct_sampling && config->frequency_hz < RTL2832_NARROW_FILTER_LOWEST_HZ;
}

/* A dongle with no known tuner can only sample directly. */
static int direct_branch(rtlsdr_dev_t *device, const struct source_config *config)
{
    bool has_tuner = rtlsdr_get_tuner_type(device) != RTLSDR_TUNER_UNKNOWN;
    return has_tuner || config->direct_sampling ? config->direct_sampling : 1;
}

/* Most of these steps make librtlsdr tune again to its last frequency, so that has to be one at
 * which the tuner locks. The correction comes first, since the filter's IF is worked out with it.
 * Leaving direct sampling resets the tuner, which the later steps repair. librtlsdr returns an
 * error for an unchanged correction. */
static bool set_signal_path(const struct rtlsdr_dongle *dongle, const struct source_config *config,
                            bool needs_reset, struct error *err)
{
    rtlsdr_dev_t *device = dongle->device;
    int branch = direct_branch(device, config), ppm = (int)config->ppm;
    uint32_t rate_hz = (uint32_t)lround(config->sample_rate_hz);
    uint32_t filter_hz = needs_wide_filter(dongle, config) ? WIDE_FILTER_HZ : rate_hz;
    return check(rtlsdr_set_center_freq(device, SAFE_FREQUENCY_HZ), "frequency", err) &&
           (rtlsdr_get_freq_correction(device) == ppm ||
            check(rtlsdr_set_freq_correction(device, ppm), "ppm", err)) &&
           (rtlsdr_get_sample_rate(device) == rate_hz ||
            check(rtlsdr_set_sample_rate(device, rate_hz), "sample rate", err)) &&
           ((rtlsdr_get_direct_sampling(device) == 0 && !needs_reset) ||
            check(rtlsdr_set_direct_sampling(device, 0), "direct sampling", err)) &&
           check(rtlsdr_set_tuner_bandwidth(device, filter_hz), "filter", err) &&
           (branch == 0 ||
            check(rtlsdr_set_direct_sampling(device, branch), "direct sampling", err));
}

static bool set_gain(rtlsdr_dev_t *device, double gain_db, struct error *err)
{
    bool is_manual = gain_db != GAIN_AGC;
    return check(rtlsdr_set_tuner_gain_mode(device, is_manual), "gain", err) &&
           (!is_manual ||
            check(rtlsdr_set_tuner_gain(device, (int)lround(gain_db * 10)), "gain", err));
}

static enum tune_result try_frequency(rtlsdr_dev_t *device, double frequency_hz, struct error *err)
{
    pll_watch_begin();
    int code = rtlsdr_set_center_freq(device, (uint32_t)frequency_hz);
    if (pll_watch_end())
        return TUNE_NO_LOCK;
    return check(code, "frequency", err) ? TUNE_DONE : TUNE_FAILED;
}

/* A warm R82xx often locks when it comes from a lower frequency. */
static enum tune_result set_frequency(rtlsdr_dev_t *device, double frequency_hz, struct error *err)
{
    const double approaches_hz[] = {0.95 * frequency_hz, SAFE_FREQUENCY_HZ};
    enum tune_result result = try_frequency(device, frequency_hz, err);
    for (size_t i = 0; i < G_N_ELEMENTS(approaches_hz) && result == TUNE_NO_LOCK; i++)
        result = try_frequency(device, approaches_hz[i], err) == TUNE_FAILED
                     ? TUNE_FAILED
                     : try_frequency(device, frequency_hz, err);
    return result;
}

enum tune_result rtlsdr_tuning_apply(const struct rtlsdr_dongle *dongle,
                                     const struct source_config *sent,
                                     const struct source_config *config, struct error *err)
{
    rtlsdr_dev_t *device = dongle->device;
    /* librtlsdr has no switch for an FC0012's AGC, which only a reset of the tuner turns on. */
    bool needs_reset = sent && config->gain_db == GAIN_AGC && sent->gain_db != GAIN_AGC &&
                       rtlsdr_get_tuner_type(device) == RTLSDR_TUNER_FC0012;
    bool new_path = !sent || needs_reset || isnan(sent->frequency_hz) ||
                    needs_wide_filter(dongle, config) != needs_wide_filter(dongle, sent) ||
                    config->sample_rate_hz != sent->sample_rate_hz || config->ppm != sent->ppm ||
                    config->direct_sampling != sent->direct_sampling;
    bool new_gain = new_path || !same_or_unknown(config->gain_db, sent->gain_db);
    bool new_bias = !sent || config->bias_tee != sent->bias_tee;

    /* The bias tee goes off first, even on a new dongle, whose pin is as the last program left it.
     * It goes on last, so that failed attempts do not pulse it. */
    if (new_bias && !config->bias_tee)
        rtlsdr_set_bias_tee(device, 0);
    if ((new_path && !set_signal_path(dongle, config, needs_reset, err)) ||
        (new_gain && !isnan(config->gain_db) && !set_gain(device, config->gain_db, err)))
        return TUNE_FAILED;
    enum tune_result result = new_path || config->frequency_hz != sent->frequency_hz
                                  ? set_frequency(device, config->frequency_hz, err)
                                  : TUNE_DONE;
    if (result == TUNE_DONE && new_bias && config->bias_tee)
        rtlsdr_set_bias_tee(device, 1);
    return result;
}

/* Writes a config to an open dongle. */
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

static bool needs_wide_filter(rtlsdr_dev_t *device, const struct source_config *config)
{
    enum rtlsdr_tuner tuner = rtlsdr_get_tuner_type(device);
    uint32_t crystal_hz = 0;
    rtlsdr_get_xtal_freq(device, NULL, &crystal_hz);
    /* Other R828D boards have a 16 MHz crystal. The Blog V4 converts HF upwards. */
    bool is_blog_v4 = tuner == RTLSDR_TUNER_R828D && crystal_hz > RTL2832_CRYSTAL_HZ * 0.9;
    /* A sweep keeps one filter throughout, since a change would show as a seam. */
    double lowest_hz =
        config->is_sweeping ? hops_frequency_hz(&config->hops, 0) : config->frequency_hz;
    return (tuner == RTLSDR_TUNER_R820T || tuner == RTLSDR_TUNER_R828D) && !is_blog_v4 &&
           !config->direct_sampling && lowest_hz < RTL2832_NARROW_FILTER_LOWEST_HZ;
}

/* A dongle with no known tuner can only sample directly. */
static int direct_branch(rtlsdr_dev_t *device, const struct source_config *config)
{
    bool has_tuner = rtlsdr_get_tuner_type(device) != RTLSDR_TUNER_UNKNOWN;
    return has_tuner || config->direct_sampling ? config->direct_sampling : 1;
}

/* Each of these steps makes librtlsdr tune again to its last frequency, so that has to be one at
 * which the tuner locks. Leaving direct sampling resets the tuner, which the later steps repair. */
static bool set_signal_path(rtlsdr_dev_t *device, const struct source_config *config,
                            bool wants_wide_filter, struct error *err)
{
    int branch = direct_branch(device, config);
    return check(rtlsdr_set_center_freq(device, SAFE_FREQUENCY_HZ), "frequency", err) &&
           (rtlsdr_get_direct_sampling(device) == 0 ||
            check(rtlsdr_set_direct_sampling(device, 0), "direct sampling", err)) &&
           check(rtlsdr_set_tuner_bandwidth(device, wants_wide_filter
                                                        ? WIDE_FILTER_HZ
                                                        : (uint32_t)lround(config->sample_rate_hz)),
                 "filter", err) &&
           (branch == 0 ||
            check(rtlsdr_set_direct_sampling(device, branch), "direct sampling", err));
}

static bool set_rate(rtlsdr_dev_t *device, const struct source_config *config, struct error *err)
{
    uint32_t rate_hz = (uint32_t)lround(config->sample_rate_hz);
    return rtlsdr_get_sample_rate(device) == rate_hz ||
           (check(rtlsdr_set_center_freq(device, SAFE_FREQUENCY_HZ), "frequency", err) &&
            check(rtlsdr_set_sample_rate(device, rate_hz), "sample rate", err));
}

static bool set_gain(rtlsdr_dev_t *device, double gain_db, struct error *err)
{
    bool is_manual = !isnan(gain_db);
    return check(rtlsdr_set_tuner_gain_mode(device, is_manual), "gain", err) &&
           (!is_manual ||
            check(rtlsdr_set_tuner_gain(device, (int)lround(gain_db * 10)), "gain", err));
}

/* librtlsdr returns an error for an unchanged correction. */
static bool set_ppm(rtlsdr_dev_t *device, int ppm, struct error *err)
{
    return rtlsdr_get_freq_correction(device) == ppm ||
           check(rtlsdr_set_freq_correction(device, ppm), "ppm", err);
}

bool rtlsdr_tuning_apply(rtlsdr_dev_t *device, const struct source_config *sent,
                         const struct source_config *config, struct error *err)
{
    bool is_wide = needs_wide_filter(device, config);
    bool new_path = !sent || is_wide != needs_wide_filter(device, sent) ||
                    config->sample_rate_hz != sent->sample_rate_hz ||
                    config->direct_sampling != sent->direct_sampling;
    bool new_gain = new_path || !same_or_unknown(config->gain_db, sent->gain_db);
    bool new_frequency = new_path || config->frequency_hz != sent->frequency_hz;

    /* Switched off explicitly too: the pin keeps the state in which the last program left it. */
    if (!sent || config->bias_tee != sent->bias_tee)
        rtlsdr_set_bias_tee(device, config->bias_tee);
    return set_rate(device, config, err) &&
           (!new_path || set_signal_path(device, config, is_wide, err)) &&
           set_ppm(device, (int)config->ppm, err) &&
           (!new_gain || config->direct_sampling || set_gain(device, config->gain_db, err)) &&
           (!new_frequency || check(rtlsdr_set_center_freq(device, (uint32_t)config->frequency_hz),
                                    "frequency", err));
}

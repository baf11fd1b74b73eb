#include "source/rtl2832.h"

#include <rtl-sdr.h>

#include "base/quantity.h"

#define HIGHEST_HZ 2.2e9
#define MAX_PPM 488 /* what the resampler's 14-bit correction holds */

/* In tenths of a dB. They are listed here because rtl_tcp reports only the tuner's type. */
static const int e4000_gains[] = {-10, 15, 40, 65, 90, 115, 140, 165, 190, 215, 240, 290, 340, 420};
static const int fc0012_gains[] = {-99, -40, 71, 179, 192};
static const int fc0013_gains[] = {-99, -73, -65, -63, -60, -58, -54, 58,  61,  63,  65, 67,
                                   68,  70,  71,  179, 181, 182, 184, 186, 188, 191, 197};
static const int fc2580_gains[] = {0};
static const int r82xx_gains[] = {0,   9,   14,  27,  37,  77,  87,  125, 144, 157,
                                  166, 197, 207, 229, 254, 280, 297, 328, 338, 364,
                                  372, 386, 402, 421, 434, 439, 445, 480, 496};

#define GAINS(list) list, G_N_ELEMENTS(list)

static const struct tuner {
    const char *name;
    struct source_range ranges[2];
    const int *gains;
    size_t gain_count;
} tuners[] = {
    [RTLSDR_TUNER_UNKNOWN] = {.name = "no known tuner"},
    [RTLSDR_TUNER_E4000] = {"E4000", {{52e6, 1100e6}, {1250e6, HIGHEST_HZ}}, GAINS(e4000_gains)},
    [RTLSDR_TUNER_FC0012] = {"FC0012", {{22e6, 948e6}}, GAINS(fc0012_gains)},
    [RTLSDR_TUNER_FC0013] = {"FC0013", {{22e6, 1100e6}}, GAINS(fc0013_gains)},
    [RTLSDR_TUNER_FC2580] = {"FC2580", {{146e6, 308e6}, {438e6, 924e6}}, GAINS(fc2580_gains)},
    [RTLSDR_TUNER_R820T] = {"R820T", {{24e6, 1766e6}}, GAINS(r82xx_gains)},
    [RTLSDR_TUNER_R828D] = {"R828D", {{24e6, 1766e6}}, GAINS(r82xx_gains)},
};

void rtl2832_init_capabilities(struct capabilities *capabilities, const char *kind,
                               const char *name)
{
    *capabilities = (struct capabilities){
        .status = {.kind = kind,
                   .is_radio = true,
                   .is_tunable = true,
                   .has_agc = true,
                   .has_bias_tee = true,
                   .has_direct_sampling = true,
                   .sample_rates = {{225001, 300000}, {900001, 3200000}},
                   .sample_rate_count = 2},
        .direct_frequencies = {0, RTL2832_CRYSTAL_HZ},
        .is_rtl2832 = true,
        .converter_dbfs = EIGHT_BIT_NOISE_DBFS,
    };
    g_strlcpy(capabilities->status.name, name, sizeof capabilities->status.name);
}

void rtl2832_add_tuner(struct capabilities *capabilities, uint32_t tuner)
{
    const struct tuner *info = &tuners[tuner < G_N_ELEMENTS(tuners) ? tuner : RTLSDR_TUNER_UNKNOWN];
    struct source_status *status = &capabilities->status;
    g_autofree char *name = g_strdup_printf("%.100s (%s)", status->name, info->name);
    g_strlcpy(status->name, name, sizeof status->name);
    for (size_t i = 0; i < G_N_ELEMENTS(info->ranges) && info->ranges[i].high_hz > 0; i++)
        status->frequencies[status->frequency_count++] = info->ranges[i];
    rtl2832_list_gains(status, info->name);
}

bool rtl2832_list_gains(struct source_status *status, const char *tuner)
{
    for (const struct tuner *info = tuners; info < tuners + G_N_ELEMENTS(tuners); info++) {
        if (g_strcmp0(tuner, info->name) != 0)
            continue;
        status->gain_count = info->gain_count;
        for (size_t i = 0; i < info->gain_count; i++)
            status->gains_db[i] = info->gains[i] / 10.0;
        return true;
    }
    return false;
}

/* The oscillator runs from 1770 MHz up, in steps of 879 Hz that librtlsdr works out in whole
 * kilohertz, worst for a corrected crystal. It is then divided by a power of two. The other tuners
 * are no coarser. */
double rtl2832_tuning_uncertainty_hz(const struct source_config *config)
{
    const double oscillator_error_hz = config->ppm == 0 ? 3000 : 8000;
    const double lowest_oscillator_hz = 1770e6, highest_if_hz = 4.57e6;
    const double if_step_hz = ceil(RTL2832_CRYSTAL_HZ / 0x1p22);
    const struct hops *hops = &config->hops;
    double top_hz = hops->count ? hops_frequency_hz(hops, hops->count - 1) : config->frequency_hz;
    double divider = exp2(fmax(ceil(log2(lowest_oscillator_hz / (top_hz + highest_if_hz))), 1));
    return if_step_hz + (config->direct_sampling ? 0 : ceil(oscillator_error_hz / divider));
}

/* What the resampler really gives. */
static double exact_rate_hz(double sample_rate_hz)
{
    double scaled_crystal_hz = RTL2832_CRYSTAL_HZ * 0x1p22;
    return scaled_crystal_hz / (4 * floor(scaled_crystal_hz / round(sample_rate_hz) / 4));
}

bool rtl2832_resolve(const void *self G_GNUC_UNUSED, struct source_config *config,
                     struct error *err)
{
    backend_fill_radio_defaults(config);
    config->format = IQ_CU8;
    config->frequency_hz = round(config->frequency_hz);
    config->ppm = round(config->ppm);
    if (config->sample_rate_hz >= 1 && config->sample_rate_hz <= RTL2832_CRYSTAL_HZ)
        config->sample_rate_hz = exact_rate_hz(config->sample_rate_hz);
    if (fabs(config->ppm) > MAX_PPM)
        return error_set(err, ERROR_INVALID, "ppm: an RTL-SDR corrects from -%d to %d", MAX_PPM,
                         MAX_PPM);
    const struct hops *hops = &config->hops;
    double highest_hz =
        hops->count ? hops_frequency_hz(hops, hops->count - 1) : config->frequency_hz;
    if (config->is_sweeping && hops->count == 0)
        return true;
    if (highest_hz < 0 || highest_hz > HIGHEST_HZ)
        return error_set(err, ERROR_INVALID,
                         "%s: %s is out of range for any RTL-SDR; most tune from 24 MHz "
                         "to 1.766 GHz, and none past 2.2 GHz",
                         config->is_sweeping ? "sweep" : "frequency_hz",
                         quantity_format(highest_hz, "Hz").text);
    return true;
}

#include "settings/settings.h"

#include "settings/lists.h"

#define RECEIVER(field) RECEIVER_SETTING(receiver_settings, field)
#define DAEMON(field) DAEMON_SETTING(settings, field)

static const char *const branch_names[] = {"off", "i", "q", NULL};

/* clang-format off */
static const struct setting receiver_rows[] = {
    {RECEIVER(source), SETTING_SOURCE, "\"rtlsdr\"", .change = SETTING_BY_RESTART,
     .help = "rtlsdr, rtlsdr:SERIAL, rtlsdr:@PORT, rtlsdr:#INDEX, rtl_tcp://HOST:PORT, soapy:ARGS, "
             "mqtt:TOPIC/RECEIVER, a recording's path, - for stdin, or demo"},
    {RECEIVER(format), SETTING_CHOICE, "\"auto\"", .choices = iq_format_names,
     .value_name = "FORMAT", .change = SETTING_BY_RESTART,
     .help = "Sample format of a raw file or stdin"},
    {RECEIVER(frequency_hz), SETTING_HZ, .unset_means = "a recording's own or 0; else 100M",
     .flag = "frequency", .max = 1e12, .unit = "Hz", .change = SETTING_BY_API,
     .effect = AFFECTS_TUNED_FRAMES,
     .help = "Centre frequency at the antenna"},
    {RECEIVER(sample_rate_hz), SETTING_HZ,
     .unset_means = "a recording's own; 2.4M for a radio",
     .flag = "rate", .max = 1e10, .unit = "S/s", .change = SETTING_BY_API,
     .help = "Sample rate; each source narrows the range"},
    {RECEIVER(gain_db), SETTING_GAIN, "\"auto\"", .flag = "gain", .min = -100, .max = 120,
     .unit = "dB", .change = SETTING_BY_API,
     .help = "Tuner gain: the nearest step, auto to choose one and hold it, or the radio's agc"},
    {RECEIVER(ppm), SETTING_NUMBER, "0", .min = -1000, .max = 1000, .unit = "ppm",
     .change = SETTING_BY_API,
     .help = "Correction for the radio's crystal"},
    {RECEIVER(bias_tee), SETTING_SWITCH, "false", .change = SETTING_BY_API,
     .help = "Power on the antenna socket"},
    {RECEIVER(direct_sampling), SETTING_BRANCH, "\"off\"", .choices = branch_names,
     .change = SETTING_BY_API,
     .help = "Bypass the tuner, for HF; the flag alone means q"},
    {RECEIVER(swap_iq), SETTING_SWITCH, "false", .change = SETTING_BY_API,
     .help = "Exchange I and Q, which mirrors the spectrum"},
    {RECEIVER(remove_dc), SETTING_AUTO_SWITCH, "\"auto\"", .change = SETTING_BY_API,
     .help = "Remove the DC spike; auto is on for radios only"},
    {RECEIVER(fft_size), SETTING_COUNT, "4096", .min = FFT_SIZE_MIN, .max = FFT_SIZE_MAX,
     .change = SETTING_BY_API, .effect = AFFECTS_TUNED_FRAMES,
     .help = "Bins in the spectrum"},
    {RECEIVER(window), SETTING_CHOICE, "\"hann\"", .choices = window_names,
     .change = SETTING_BY_API,
     .help = "Window function"},
    {RECEIVER(overlap), SETTING_FRACTION, "0.5", .max = 0.9375, .change = SETTING_BY_API,
     .help = "Fraction of each FFT's samples that the next one repeats"},
    {RECEIVER(fps), SETTING_NUMBER, "25", .min = 0.01, .max = 1000, .unit = "fps",
     .change = SETTING_BY_API,
     .help = "Frames a second, at most"},
    {RECEIVER(converter_offset_hz), SETTING_HZ, "0", .flag = "converter-offset",
     .min = -1e12, .max = 1e12, .unit = "Hz", .change = SETTING_BY_API,
     .help = "Antenna frequency less tuner frequency: -125M for an upconverter"},
    {RECEIVER(calibration_db), SETTING_NUMBER, .unset_means = "uncalibrated",
     .flag = "calibration", .min = -300, .max = 300, .unit = "dB", .change = SETTING_BY_API,
     .effect = AFFECTS_NO_FRAMES,
     .help = "Added to dBFS to give dBm at calibration_gain_db; dBm follows the gain from there"},
    {RECEIVER(calibration_gain_db), SETTING_NUMBER,
     .unset_means = "the first fixed gain in use with the calibration", .flag = "calibration-gain",
     .min = -100, .max = 120, .unit = "dB", .change = SETTING_BY_API, .effect = AFFECTS_NO_FRAMES,
     .help = "Tuner gain at which calibration_db holds"},
    {RECEIVER(sweep), SETTING_SWEEP, "false", .change = SETTING_BY_API,
     .help = "Hop across a span, such as 88M:108M:10k; false stops"},
    {RECEIVER(sweep_crop), SETTING_FRACTION, "0.25", .max = 0.9, .change = SETTING_BY_API,
     .effect = AFFECTS_SWEPT_FRAMES,
     .help = "Fraction of each hop that is left out, half at either edge"},
    {RECEIVER(sweep_dwell_s), SETTING_SECONDS, "0", .flag = "sweep-dwell", .max = 60, .unit = "s",
     .change = SETTING_BY_API, .effect = AFFECTS_SWEPT_FRAMES,
     .help = "Least time to measure on each hop; 0 is as quick as can be"},
    {RECEIVER(rewind_s), SETTING_SECONDS, "10", .flag = "rewind", .min = 1, .max = 3600,
     .unit = "s", .change = SETTING_BY_RESTART,
     .help = "How much of the latest IQ is kept in memory"},
    {RECEIVER(rewind_max_mb), SETTING_NUMBER, "256", .min = 4, .max = 1e6, .unit = "MB",
     .change = SETTING_BY_RESTART,
     .help = "The most memory that the latest IQ may take"},
    {0},
};

static const struct setting server_rows[] = {
    {DAEMON(listen), SETTING_LISTEN, "\"127.0.0.1:8750\"", .is_private = true,
     .change = SETTING_BY_RESTART,
     .help = "Where to serve; port 0 takes a free one"},
    {DAEMON(state_dir), SETTING_PATH, .unset_means = "systemd's, else ~/.local/state/spectrumd", .value_name = "DIR",
     .is_private = true, .change = SETTING_BY_RESTART,
     .help = "Folder for the token, saved values, history, events and captures"},
    {DAEMON(opencl), SETTING_TEXT, "\"auto\"", .value_name = "DEVICE",
     .change = SETTING_BY_RESTART,
     .help = "OpenCL device: auto, gpu, cpu, or part of its name"},
    {DAEMON(tls_certificate), SETTING_PATH, .unset_means = "plain HTTP", .is_private = true,
     .change = SETTING_BY_RESTART,
     .help = "PEM certificate chain, to serve HTTPS"},
    {DAEMON(tls_key), SETTING_PATH, .unset_means = "plain HTTP", .is_private = true,
     .change = SETTING_BY_RESTART,
     .help = "The certificate's PEM private key"},
    {"private", offsetof(struct settings, is_private), SCOPE_DAEMON, SETTING_SWITCH, "false",
     .help = "Ask for the token on reads too"},
    {DAEMON(public_emitters), SETTING_SWITCH, "false",
     .help = "Show guests the emitters, notes, reports and a site's position"},
    {DAEMON(allowed_hosts), SETTING_HOSTS, "[]", .is_private = true,
     .help = "Host names to answer to, besides this machine's"},
    {DAEMON(allowed_origins), SETTING_ORIGINS, "[]", .is_private = true,
     .help = "Other sites whose pages may open a stream"},
    {DAEMON(trusted_proxies), SETTING_NETWORKS, "[]", .is_private = true,
     .help = "Addresses or CIDR networks whose X-Forwarded-For counts"},
    {DAEMON(max_message_bytes), SETTING_COUNT, "4096", .min = 64, .max = 1 << 20,
     .change = SETTING_BY_RESTART,
     .help = "Size of a WebSocket message from a client"},
    {DAEMON(max_messages_per_s), SETTING_COUNT, "50", .min = 1, .max = 100000,
     .help = "WebSocket messages a second from a client"},
    {DAEMON(bookmarks), SETTING_LIST, "[]", .read_list = list_read_bookmarks,
     .change = SETTING_BY_API,
     .help = "Up to 10000 named frequencies, shown on the page"},
    {DAEMON(band_plan), SETTING_LIST, "[]", .read_list = list_read_bands, .change = SETTING_BY_API,
     .help = "Up to 10000 named bands, which add to the built-in band plan"},
    {0},
};
/* clang-format on */

const struct setting_group receiver_setting_group = {"Receiver", receiver_rows, 0};
const struct setting_group server_setting_group = {"Server", server_rows, 0};

const void *settings_of(const struct settings *settings, const struct setting_group *group)
{
    return g_hash_table_lookup(settings->groups, group);
}

const void *receiver_settings_of(const struct receiver_settings *receiver,
                                 const struct setting_group *group)
{
    return g_hash_table_lookup(receiver->groups, group);
}

struct analysis settings_analysis(const struct receiver_settings *receiver, bool is_radio)
{
    enum switch_setting remove_dc = receiver->remove_dc;
    return (struct analysis){
        .fft_size = receiver->fft_size,
        .window = receiver->window,
        .overlap = receiver->overlap,
        .swap_iq = receiver->swap_iq,
        .remove_dc = remove_dc == SWITCH_AUTO ? is_radio : remove_dc == SWITCH_ON,
    };
}

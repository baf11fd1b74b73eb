#include "settings/table.h"

#include <string.h>

#include "settings/settings.h"

#define DAEMON(field)                                                                              \
    .key = #field, .scope = SCOPE_DAEMON, .offset = offsetof(struct settings, field)
#define RECEIVER(field)                                                                            \
    .key = #field, .scope = SCOPE_RECEIVER, .offset = offsetof(struct receiver_settings, field)

static const char *const branch_names[] = {"off", "i", "q", NULL};

/* clang-format off */
const struct setting setting_table[] = {
    {RECEIVER(source), .type = SETTING_SOURCE, .flag = "source", .value_name = "SOURCE",
     .initial = "\"rtlsdr\"", .is_fixed = true,
     .help = "rtlsdr, rtlsdr:SERIAL, rtl_tcp://HOST:PORT, soapy:ARGS, a recording's path, - for "
             "stdin, or demo"},
    {RECEIVER(format), .type = SETTING_CHOICE, .flag = "format", .value_name = "FORMAT",
     .initial = "\"auto\"", .choices = iq_format_names, .is_fixed = true,
     .help = "Sample format of a raw file or stdin"},
    {RECEIVER(frequency_hz), .type = SETTING_HZ, .flag = "frequency", .value_name = "HZ",
     .unset_means = "a recording's own or 0; else 100M", .max = 1e12, .unit = "Hz", .is_live = true,
     .help = "Centre frequency at the antenna"},
    {RECEIVER(sample_rate_hz), .type = SETTING_HZ, .flag = "rate", .value_name = "HZ",
     .unset_means = "a recording's own; 2.4M for a radio", .max = 1e10, .unit = "S/s",
     .is_live = true,
     .help = "Sample rate; each source narrows the range"},
    {RECEIVER(gain_db), .type = SETTING_GAIN, .flag = "gain", .value_name = "DB",
     .initial = "\"auto\"", .min = -100, .max = 100, .unit = "dB", .is_live = true,
     .help = "Tuner gain; the nearest step applies"},
    {RECEIVER(ppm), .type = SETTING_NUMBER, .flag = "ppm", .value_name = "PPM",
     .initial = "0", .min = -1000, .max = 1000, .unit = "ppm", .is_live = true,
     .help = "Correction for the radio's crystal"},
    {RECEIVER(bias_tee), .type = SETTING_SWITCH, .flag = "bias-tee",
     .initial = "false", .is_live = true,
     .help = "Power on the antenna socket"},
    {RECEIVER(direct_sampling), .type = SETTING_BRANCH, .flag = "direct-sampling",
     .initial = "\"off\"", .choices = branch_names, .is_live = true,
     .help = "Bypass the tuner, for HF; the flag alone means q"},
    {RECEIVER(swap_iq), .type = SETTING_SWITCH, .flag = "swap-iq",
     .initial = "false", .is_live = true,
     .help = "Exchange I and Q, which mirrors the spectrum"},
    {RECEIVER(remove_dc), .type = SETTING_AUTO_SWITCH, .flag = "remove-dc",
     .initial = "\"auto\"", .is_live = true,
     .help = "Remove the centre spike; auto is on for radios only"},
    {RECEIVER(fft_size), .type = SETTING_COUNT, .flag = "fft-size", .value_name = "N",
     .initial = "4096", .min = FFT_SIZE_MIN, .max = FFT_SIZE_MAX, .is_live = true,
     .help = "Bins in the spectrum"},
    {RECEIVER(window), .type = SETTING_CHOICE, .flag = "window", .value_name = "NAME",
     .initial = "\"hann\"", .choices = window_names, .is_live = true,
     .help = "Window function"},
    {RECEIVER(overlap), .type = SETTING_SHARE, .flag = "overlap", .value_name = "SHARE",
     .initial = "0.5", .max = 0.9375, .is_live = true,
     .help = "Share of each FFT's samples that the next one repeats"},
    {RECEIVER(fps), .type = SETTING_NUMBER, .flag = "fps", .value_name = "N",
     .initial = "25", .min = 0.01, .max = 1000, .unit = "fps", .is_live = true,
     .help = "Frames a second, at most"},
    {RECEIVER(converter_offset_hz), .type = SETTING_HZ, .flag = "converter-offset",
     .value_name = "HZ", .initial = "0", .min = -1e12, .max = 1e12, .unit = "Hz", .is_live = true,
     .help = "Antenna frequency less tuner frequency: -125M for an upconverter"},
    {RECEIVER(calibration_db), .type = SETTING_NUMBER, .flag = "calibration", .value_name = "DB",
     .unset_means = "uncalibrated", .min = -300, .max = 300, .unit = "dB", .is_live = true,
     .help = "Added to dBFS to give dBm"},

    {DAEMON(listen), .type = SETTING_LISTEN, .flag = "listen", .value_name = "ADDRESS:PORT",
     .initial = "\"127.0.0.1:8750\"", .is_private = true, .is_fixed = true,
     .help = "Where to serve; port 0 takes a free one"},
    {DAEMON(state_dir), .type = SETTING_PATH, .flag = "state-dir", .value_name = "DIR",
     .unset_means = "systemd's, else XDG's", .is_private = true, .is_fixed = true,
     .help = "Folder for the token and the saved values"},
    {DAEMON(opencl), .type = SETTING_TEXT, .flag = "opencl", .value_name = "DEVICE",
     .initial = "\"auto\"", .is_fixed = true,
     .help = "OpenCL device: auto, gpu, cpu, or part of its name"},
    {DAEMON(tls_certificate), .type = SETTING_PATH, .flag = "tls-certificate", .value_name = "FILE",
     .unset_means = "plain HTTP", .is_private = true, .is_fixed = true,
     .help = "PEM certificate chain, to serve HTTPS"},
    {DAEMON(tls_key), .type = SETTING_PATH, .flag = "tls-key", .value_name = "FILE",
     .unset_means = "plain HTTP", .is_private = true, .is_fixed = true,
     .help = "Its PEM private key"},
    {.key = "private", .scope = SCOPE_DAEMON, .offset = offsetof(struct settings, is_private),
     .type = SETTING_SWITCH, .flag = "private", .initial = "false",
     .help = "Ask for the token on reads too"},
    {DAEMON(allowed_hosts), .type = SETTING_HOSTS, .flag = "allowed-hosts", .value_name = "LIST",
     .initial = "[]", .is_private = true,
     .help = "Host names to answer to, besides this machine's"},
    {DAEMON(allowed_origins), .type = SETTING_ORIGINS, .flag = "allowed-origins",
     .value_name = "LIST", .initial = "[]", .is_private = true,
     .help = "Other sites whose pages may open a stream"},
    {DAEMON(trusted_proxies), .type = SETTING_NETWORKS, .flag = "trusted-proxies",
     .value_name = "LIST", .initial = "[]", .is_private = true,
     .help = "Addresses or CIDR networks whose X-Forwarded-For counts"},
    {DAEMON(max_viewers), .type = SETTING_COUNT, .flag = "max-viewers", .value_name = "N",
     .initial = "2000", .min = 1, .max = 100000,
     .help = "Streams open at once"},
    {DAEMON(max_viewers_per_address), .type = SETTING_COUNT, .flag = "max-viewers-per-address",
     .value_name = "N", .initial = "16", .min = 1, .max = 100000,
     .help = "Streams from one address; direct loopback is exempt"},
    {DAEMON(max_message_bytes), .type = SETTING_COUNT, .flag = "max-message-bytes",
     .value_name = "N", .initial = "4096", .min = 64, .max = 1 << 20, .is_fixed = true,
     .help = "Size of a message from a viewer"},
    {DAEMON(max_messages_per_s), .type = SETTING_COUNT, .flag = "max-messages-per-s",
     .value_name = "N", .initial = "50", .min = 1, .max = 100000,
     .help = "Messages a second from a viewer"},
    {DAEMON(max_anonymous_integration_s), .type = SETTING_SECONDS,
     .flag = "max-anonymous-integration-s", .value_name = "SECONDS",
     .initial = "60", .max = 86400, .unit = "s",
     .help = "Longest integration without the token"},
    {DAEMON(bookmarks), .type = SETTING_BOOKMARKS, .initial = "[]", .is_live = true,
     .help = "Named frequencies, shown on the page"},
    {DAEMON(band_plan), .type = SETTING_BANDS, .initial = "[]", .is_live = true,
     .help = "Named bands, shown on the page"},
    {DAEMON(bands), .type = SETTING_METERED_BANDS, .initial = "[]", .is_live = true,
     .help = "Named bands whose power /metrics reports"},
    {0},
};
/* clang-format on */

const struct setting *setting_find(enum setting_scope scope, const char *key)
{
    for (const struct setting *setting = setting_table; setting->key; setting++)
        if (setting->scope == scope && strcmp(setting->key, key) == 0)
            return setting;
    return NULL;
}

bool setting_is_text_list(const struct setting *setting)
{
    return setting->type == SETTING_HOSTS || setting->type == SETTING_ORIGINS ||
           setting->type == SETTING_NETWORKS;
}

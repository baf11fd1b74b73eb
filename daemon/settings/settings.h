/* The values of all settings. Plain data: whoever holds a copy may read it from any thread. */
#pragma once

#include <stddef.h>

#include "base/analysis.h"
#include "base/iq.h"

enum switch_setting {
    SWITCH_AUTO,
    SWITCH_OFF,
    SWITCH_ON,
};

/* Strings and lists are borrowed from the settings_stack that made them. */
struct receiver_settings {
    const char *id;
    const char *source;
    enum iq_format format; /* IQ_UNKNOWN for the source's own */
    double frequency_hz;   /* at the antenna; NAN for the source's own */
    double sample_rate_hz; /* NAN for the source's own */
    double gain_db;        /* NAN for automatic */
    double ppm;
    bool bias_tee;
    int direct_sampling; /* 0 off, 1 the I branch, 2 the Q branch */
    bool swap_iq;
    enum switch_setting remove_dc;
    uint32_t fft_size;
    enum window_kind window;
    double overlap;
    double fps;
    double converter_offset_hz; /* antenna frequency less tuner frequency */
    double calibration_db;      /* dBm less dBFS; NAN while uncalibrated */
};

struct string_list {
    const char **items;
    size_t count;
};

struct settings {
    const char *listen;
    const char *state_dir;
    const char *opencl;
    const char *tls_certificate, *tls_key; /* both NULL for plain HTTP */
    bool is_private;
    struct string_list allowed_hosts;   /* in lower case, without a port */
    struct string_list allowed_origins; /* as browsers send them: "https://example.org:8443" */
    struct string_list trusted_proxies; /* IP addresses and CIDR networks */
    uint32_t max_viewers, max_viewers_per_address;
    uint32_t max_message_bytes, max_messages_per_s;
    double max_anonymous_integration_s;
    const struct cJSON *bookmarks, *band_plan,
        *bands; /* validated arrays, with frequencies as numbers */
    struct receiver_settings *receivers;
    size_t receiver_count;
};

/* `is_radio` decides an automatic remove_dc. */
struct analysis settings_analysis(const struct receiver_settings *receiver, bool is_radio);

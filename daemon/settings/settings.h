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

struct string_list {
    const char **items;
    size_t count;
};

/* All zero for a receiver that does not sweep. */
struct sweep_span {
    double start_hz, stop_hz; /* at the antenna, half-open */
    double bin_hz;            /* at most */
};

struct share_settings {
    const char *listen; /* NULL for no outlet */
    struct string_list allowed;
    bool may_tune;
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
    struct sweep_span sweep;
    double sweep_crop, sweep_dwell_s;
    bool history;
    double history_quota_mb;
    bool events;
    double event_margin_db;
    double events_quota_mb, captures_quota_mb;
    double rewind_s, rewind_max_mb;
    struct share_settings share;
};

struct mqtt_settings {
    const char *broker; /* NULL for none; so may each of the others be */
    const char *topic, *username, *password_file;
    const char *ca_file, *certificate, *key;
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
    uint32_t max_listeners, max_listeners_per_address;
    struct mqtt_settings mqtt;
    /* Validated arrays, with frequencies as numbers. */
    const struct cJSON *bookmarks, *band_plan, *bands, *rules;
    struct receiver_settings *receivers;
    size_t receiver_count;
};

/* `is_radio` decides an automatic remove_dc. */
struct analysis settings_analysis(const struct receiver_settings *receiver, bool is_radio);

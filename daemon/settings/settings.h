/* The settings of the receivers and the server, and the way to each feature's. Immutable: whoever
 * holds them may read them from any thread. */
#pragma once

#include "base/analysis.h"
#include "base/iq.h"
#include "settings/table.h"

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

/* Pointers are borrowed from the layered_config that made them. */
struct receiver_settings {
    const char *id;
    const char *source;
    enum iq_format format; /* IQ_UNKNOWN for the source's own */
    double frequency_hz;   /* at the antenna; NAN for the source's own */
    double sample_rate_hz; /* NAN for the source's own */
    double gain_db;        /* NAN to have one chosen, or GAIN_AGC */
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
    double calibration_gain_db; /* at which that holds; NAN for the first in use with it */
    struct sweep_span sweep;
    double sweep_crop, sweep_dwell_s;
    double rewind_s, rewind_max_mb;
    GHashTable *groups; /* for receiver_settings_of */
};

struct settings {
    const char *listen;
    const char *state_dir;
    const char *opencl;
    const char *tls_certificate, *tls_key; /* both NULL for plain HTTP */
    bool is_private, public_emitters;
    struct string_list allowed_hosts;   /* in lower case, without a port */
    struct string_list allowed_origins; /* as browsers send them: "https://example.org:8443" */
    struct string_list trusted_proxies; /* IP addresses and CIDR networks */
    uint32_t max_message_bytes, max_messages_per_s;
    const cJSON *bookmarks, *band_plan;
    struct receiver_settings *receivers;
    size_t receiver_count; /* may be 0 if it finds receivers */
    bool finds_receivers;
    const struct setting *table;
    GHashTable *groups;     /* for settings_of */
    GPtrArray *allocations; /* what the lists of texts point at */
};

extern const struct setting_group receiver_setting_group, server_setting_group;

/* The struct of a feature's group. The first has only the daemon's values filled in, and the second
 * that receiver's too. */
const void *settings_of(const struct settings *settings, const struct setting_group *group);
const void *receiver_settings_of(const struct receiver_settings *receiver,
                                 const struct setting_group *group);

/* `is_radio` decides an automatic remove_dc. */
struct analysis settings_analysis(const struct receiver_settings *receiver, bool is_radio);

/* What one listener wants to hear. Plain data; any thread. */
#pragma once

#include <cJSON.h>

#include "base/error.h"

enum mode {
    MODE_AM,
    MODE_NFM,
    MODE_WFM,
    MODE_USB,
    MODE_LSB,
    MODE_CW,
};

enum agc_speed {
    AGC_SLOW,
    AGC_FAST,
    AGC_OFF,
};

struct tuning {
    double frequency_hz; /* at the antenna: the carrier, also where it is suppressed */
    enum mode mode;
    double low_hz, high_hz; /* the passband, from the frequency */
    double squelch_dbfs;    /* NAN for always open */
    enum agc_speed agc;
    double gain_db;       /* while the AGC is off */
    double deemphasis_us; /* of FM; 0 for none */
};

enum tuning_field {
    TUNING_FREQUENCY,
    TUNING_MODE,
    TUNING_LOW,
    TUNING_HIGH,
    TUNING_SQUELCH,
    TUNING_AGC,
    TUNING_GAIN,
    TUNING_DEEMPHASIS,
    TUNING_FIELDS,
};

/* The API's names for the fields. */
extern const char *const tuning_keys[TUNING_FIELDS];

/* With the mode's own passband and de-emphasis, and no squelch. */
struct tuning tuning_for(enum mode mode, double frequency_hz);

/* Reads an object of numbers or text, whose other members are ignored. `keys` names each field, in
 * the object and in errors. The frequency and the mode must be there. */
bool tuning_read(struct tuning *tuning, const cJSON *object, const char *const *keys,
                 struct error *err);
/* The same, but an absent field keeps its value, and null gives the default. A new mode brings its
 * own passband and de-emphasis. After a failure nothing has changed. */
bool tuning_update(struct tuning *tuning, const cJSON *object, const char *const *keys,
                   struct error *err);
/* The caller owns the result. */
cJSON *tuning_to_json(const struct tuning *tuning);

/* Whether the frequency and some of the passband are within a receiver's band. */
bool tuning_check_band(const struct tuning *tuning, double centre_hz, double sample_rate_hz,
                       struct error *err);

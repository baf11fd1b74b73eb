#include "features/audio/demod/tuning.h"

#include <math.h>

#include "base/json.h"
#include "base/quantity.h"

const char *const tuning_keys[] = {"frequency_hz", "mode", "low_hz",  "high_hz",
                                   "squelch_dbfs", "agc",  "gain_db", "deemphasis_us"};

static const char *const mode_names[] = {"am", "nfm", "wfm", "usb", "lsb", "cw", NULL};
static const char *const agc_names[] = {"slow", "fast", "off", NULL};

static const double min_passband_hz = 50;

/* The edges are 6 dB down, so narrow FM's lie just outside the 16 kHz that it fills. Any wider, and
 * it would hear the next channel at 12.5 kHz. */
static const struct {
    double low_hz, high_hz, max_edge_hz, deemphasis_us;
} modes[] = {
    [MODE_AM] = {-5e3, 5e3, 20e3, 0},        [MODE_NFM] = {-8250, 8250, 20e3, 0},
    [MODE_WFM] = {-100e3, 100e3, 125e3, 50}, [MODE_USB] = {300, 3000, 20e3, 0},
    [MODE_LSB] = {-3000, -300, 20e3, 0},     [MODE_CW] = {-250, 250, 20e3, 0},
};

struct number_rule {
    double initial, min, max;
    const char *unit;
};

static bool parse_number(const cJSON *item, const char *unit, double *value, struct error *err)
{
    *value = item->valuedouble;
    if (!cJSON_IsString(item))
        return cJSON_IsNumber(item) || error_set(err, ERROR_INVALID, "this must be a number");
    if (g_str_equal(unit, "Hz"))
        return quantity_parse_hz(item->valuestring, value, err);
    return (g_str_equal(unit, "dBFS") &&
            quantity_parse_number(item->valuestring, "dB", value, err)) ||
           quantity_parse_number(item->valuestring, unit, value, err);
}

/* `item` may be NULL. */
static bool read_number(const cJSON *item, struct number_rule rule, double *value,
                        struct error *err)
{
    if (cJSON_IsNull(item))
        *value = rule.initial;
    if (!item || cJSON_IsNull(item))
        return true;
    if (!parse_number(item, rule.unit, value, err))
        return error_set(err, ERROR_INVALID, "%s: %s", item->string, err->text);
    return (*value >= rule.min && *value <= rule.max) ||
           error_set(err, ERROR_INVALID, "%s must be from %g to %g %s, not %g", item->string,
                     rule.min, rule.max, rule.unit, *value);
}

static void set_mode(struct tuning *tuning, enum mode mode)
{
    tuning->mode = mode;
    tuning->low_hz = modes[mode].low_hz;
    tuning->high_hz = modes[mode].high_hz;
    tuning->deemphasis_us = modes[mode].deemphasis_us;
}

struct tuning tuning_for(enum mode mode, double frequency_hz)
{
    struct tuning tuning = {.frequency_hz = frequency_hz, .squelch_dbfs = NAN};
    set_mode(&tuning, mode);
    return tuning;
}

static bool read_choices(struct tuning *tuning, const cJSON *mode_item, const cJSON *agc_item,
                         struct error *err)
{
    int mode = tuning->mode, agc = agc_item ? AGC_SLOW : tuning->agc;
    if ((mode_item && !json_read_choice(mode_item, mode_names, &mode, err)) ||
        (agc_item && !cJSON_IsNull(agc_item) && !json_read_choice(agc_item, agc_names, &agc, err)))
        return false;
    if ((enum mode)mode != tuning->mode)
        set_mode(tuning, mode);
    tuning->agc = agc;
    return true;
}

static bool read_numbers(struct tuning *tuning, const cJSON *const *items, struct error *err)
{
    double max_edge_hz = modes[tuning->mode].max_edge_hz;
    struct number_rule low = {modes[tuning->mode].low_hz, -max_edge_hz, max_edge_hz, "Hz"};
    struct number_rule high = {modes[tuning->mode].high_hz, -max_edge_hz, max_edge_hz, "Hz"};
    struct number_rule squelch = {NAN, -200, 100, "dBFS"}, gain = {0, -40, 120, "dB"};
    struct number_rule deemphasis = {modes[tuning->mode].deemphasis_us, 0, 1000, "us"};
    return (!items[TUNING_FREQUENCY] ||
            json_read_hz(items[TUNING_FREQUENCY], &tuning->frequency_hz, err)) &&
           read_number(items[TUNING_LOW], low, &tuning->low_hz, err) &&
           read_number(items[TUNING_HIGH], high, &tuning->high_hz, err) &&
           read_number(items[TUNING_SQUELCH], squelch, &tuning->squelch_dbfs, err) &&
           read_number(items[TUNING_GAIN], gain, &tuning->gain_db, err) &&
           read_number(items[TUNING_DEEMPHASIS], deemphasis, &tuning->deemphasis_us, err);
}

bool tuning_update(struct tuning *tuning, const cJSON *object, const char *const *keys,
                   struct error *err)
{
    const cJSON *items[TUNING_FIELDS];
    for (size_t i = 0; i < TUNING_FIELDS; i++)
        items[i] = cJSON_GetObjectItemCaseSensitive(object, keys[i]);
    struct tuning next = *tuning;
    if (!read_choices(&next, items[TUNING_MODE], items[TUNING_AGC], err) ||
        !read_numbers(&next, items, err))
        return false;
    if (next.high_hz - next.low_hz < min_passband_hz)
        return error_set(err, ERROR_INVALID, "%s (%g) must be at least %g Hz above %s (%g)",
                         keys[TUNING_HIGH], next.high_hz, min_passband_hz, keys[TUNING_LOW],
                         next.low_hz);
    *tuning = next;
    return true;
}

bool tuning_read(struct tuning *tuning, const cJSON *object, const char *const *keys,
                 struct error *err)
{
    if (!cJSON_GetObjectItemCaseSensitive(object, keys[TUNING_FREQUENCY]))
        return error_set(err, ERROR_INVALID, "%s is missing: the frequency to listen to",
                         keys[TUNING_FREQUENCY]);
    if (!cJSON_GetObjectItemCaseSensitive(object, keys[TUNING_MODE]))
        return error_set(err, ERROR_INVALID, "%s is missing: am, nfm, wfm, usb, lsb or cw",
                         keys[TUNING_MODE]);
    *tuning = tuning_for(MODE_AM, 0);
    return tuning_update(tuning, object, keys, err);
}

cJSON *tuning_to_json(const struct tuning *tuning)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, tuning_keys[TUNING_FREQUENCY], tuning->frequency_hz);
    cJSON_AddStringToObject(json, tuning_keys[TUNING_MODE], mode_names[tuning->mode]);
    cJSON_AddNumberToObject(json, tuning_keys[TUNING_LOW], tuning->low_hz);
    cJSON_AddNumberToObject(json, tuning_keys[TUNING_HIGH], tuning->high_hz);
    cJSON_AddNumberToObject(json, tuning_keys[TUNING_SQUELCH], tuning->squelch_dbfs);
    cJSON_AddStringToObject(json, tuning_keys[TUNING_AGC], agc_names[tuning->agc]);
    cJSON_AddNumberToObject(json, tuning_keys[TUNING_GAIN], tuning->gain_db);
    cJSON_AddNumberToObject(json, tuning_keys[TUNING_DEEMPHASIS], tuning->deemphasis_us);
    return json;
}

bool tuning_check_band(const struct tuning *tuning, double centre_hz, double sample_rate_hz,
                       struct error *err)
{
    double offset_hz = tuning->frequency_hz - centre_hz, edge_hz = sample_rate_hz / 2;
    bool has_frequency = fabs(offset_hz) <= edge_hz;
    if (has_frequency && offset_hz + tuning->low_hz < edge_hz &&
        offset_hz + tuning->high_hz > -edge_hz)
        return true;
    return error_set(err, ERROR_INVALID, "%s%s is outside the band, which is %s to %s",
                     has_frequency ? "the passband at " : "",
                     quantity_format(tuning->frequency_hz, "Hz").text,
                     quantity_format(centre_hz - edge_hz, "Hz").text,
                     quantity_format(centre_hz + edge_hz, "Hz").text);
}

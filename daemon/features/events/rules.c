#include "features/events/rules.h"

#include "features/events/event.h"
#include "settings/lists.h"
#include "settings/value.h"

enum {
    MAX_RULES = 100,
    MAX_MASK_POINTS = 256,
};

static const double most_bare_megahertz = 6000, narrowest_event_hz = 100;

#define LEVEL(name) .key = (name), .type = SETTING_NUMBER, .min = -200, .max = 100, .unit = "dBFS"
#define SECONDS(name, limit) .key = (name), .type = SETTING_SECONDS, .max = (limit), .unit = "s"

/* These are read as settings are, so that they take the same spellings. */
static const struct setting mask_level = {LEVEL("level_dbfs")};
static const struct setting capture_switch = {.key = "capture", .type = SETTING_SWITCH};
static const struct setting plain_fields[] = {
    {LEVEL("min_peak_dbfs")},
    {.key = "min_snr_db", .type = SETTING_NUMBER, .min = -100, .max = 300, .unit = "dB"},
    {SECONDS("min_duration_s", EVENT_MAX_DURATION_S)},
    {SECONDS("max_duration_s", 86400)},
    {SECONDS("holdoff_s", 31 * 86400), .initial = "0"},
    {SECONDS("before_s", 3600), .initial = "0.25"},
    {SECONDS("after_s", 3600), .initial = "0.25"},
    {.key = "announce", .type = SETTING_SWITCH, .initial = "true"},
};

/* Null counts as absent. */
static const cJSON *member(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

static double number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(member(object, key));
}

static bool copy_field(const struct setting *field, const cJSON *given, cJSON *rule,
                       struct error *err)
{
    const cJSON *item = member(given, field->key);
    if (!item && !field->initial)
        return true;
    cJSON *value = item ? value_read(field, item, field->key, err) : cJSON_Parse(field->initial);
    return cJSON_AddItemToObject(rule, field->key, value);
}

static bool copy_plain_fields(const cJSON *given, cJSON *rule, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plain_fields); i++)
        if (!copy_field(&plain_fields[i], given, rule, err))
            return false;
    if (number(rule, "max_duration_s") < number(rule, "min_duration_s"))
        return error_set(err, ERROR_INVALID, "max_duration_s: must not be below min_duration_s");
    return true;
}

static bool read_mask_point(const cJSON *given, cJSON *point, struct error *err)
{
    static const char *const fields[] = {"frequency_hz", "level_dbfs", NULL};
    if (!list_check_fields(given, fields, err) || !list_copy_hz(given, "frequency_hz", point, err))
        return false;
    return member(given, mask_level.key) ? copy_field(&mask_level, given, point, err)
                                         : error_set(err, ERROR_INVALID, "level_dbfs: is missing");
}

static bool copy_mask(const cJSON *given, cJSON *rule, struct error *err)
{
    if (!member(given, "mask"))
        return true;
    cJSON *mask = list_read(member(given, "mask"), read_mask_point, MAX_MASK_POINTS, "mask", err);
    if (!cJSON_AddItemToObject(rule, "mask", mask))
        return false;
    if (cJSON_GetArraySize(mask) < 2)
        return error_set(err, ERROR_INVALID, "mask: needs at least two points");
    int index = 1;
    for (const cJSON *point = mask->child; point->next; point = point->next, index++)
        if (number(point->next, "frequency_hz") < number(point, "frequency_hz"))
            return error_set(err, ERROR_INVALID,
                             "mask[%d].frequency_hz: must not be below that of the point before",
                             index);
    return true;
}

static bool copy_capture(const cJSON *given, cJSON *rule, struct error *err)
{
    static const char *const formats[] = {"sigmf", "raw", "none", NULL};
    const cJSON *item = member(given, "capture");
    g_autoptr(cJSON) is_on = item ? value_read(&capture_switch, item, "capture", err) : NULL;
    int index = cJSON_IsFalse(is_on) ? 2 : 0;
    if (item && !is_on && !json_read_choice(item, formats, &index, err))
        return error_set(err, ERROR_INVALID, "capture: must be \"sigmf\", \"raw\" or false");
    return cJSON_AddItemToObject(
        rule, "capture", index == 2 ? cJSON_CreateFalse() : cJSON_CreateString(formats[index]));
}

/* Narrower than any event, so 868.2 to 868.4 can only have been meant as MHz. */
static bool copy_band(const cJSON *given, cJSON *rule, struct error *err)
{
    if (!member(given, "start_hz") && !member(given, "stop_hz"))
        return true;
    if (!list_copy_range(given, rule, err))
        return false;
    double start_hz = number(rule, "start_hz"), stop_hz = number(rule, "stop_hz");
    return stop_hz > most_bare_megahertz || stop_hz - start_hz >= narrowest_event_hz ||
           error_set(err, ERROR_INVALID, "stop_hz: a plain number is in Hz; for MHz, write \"%gM\"",
                     stop_hz);
}

static bool read_rule(const cJSON *given, cJSON *rule, struct error *err)
{
    static const char *const fields[] = {
        "name",       "receiver", "start_hz",       "stop_hz",        "min_peak_dbfs",
        "min_snr_db", "mask",     "min_duration_s", "max_duration_s", "holdoff_s",
        "announce",   "capture",  "before_s",       "after_s",        NULL};
    if (member(given, "frequency_hz"))
        return error_set(err, ERROR_INVALID,
                         "frequency_hz: a rule takes a band; give start_hz and stop_hz");
    return list_check_fields(given, fields, err) && list_copy_name(given, rule, err) &&
           list_copy_receiver(given, rule, err) && copy_band(given, rule, err) &&
           copy_mask(given, rule, err) && copy_plain_fields(given, rule, err) &&
           copy_capture(given, rule, err);
}

cJSON *rules_read(const cJSON *given, const char *name, struct error *err)
{
    return list_read_unique(given, read_rule, MAX_RULES, name, err);
}

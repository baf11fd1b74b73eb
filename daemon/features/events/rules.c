#include "features/events/rules.h"

#include <math.h>

#include "features/events/event.h"
#include "features/recordings/recordings.h"
#include "settings/lists.h"
#include "settings/value.h"

enum {
    MAX_RULES = 100,
    MAX_MASK_POINTS = 256,
    MAX_CHANNELS = 256,
};

static const double most_bare_megahertz = 6000, narrowest_event_hz = 100;
static const double usual_channel_hz = 12500;

#define LEVEL(name) .key = (name), .type = SETTING_NUMBER, .min = -200, .max = 100, .unit = "dBFS"
#define SECONDS(name, limit) .key = (name), .type = SETTING_SECONDS, .max = (limit), .unit = "s"

/* These are read as settings are, so that they take the same spellings. */
static const struct setting mask_level = {LEVEL("level_dbfs")};
static const struct setting capture_switch = {.key = "capture", .type = SETTING_SWITCH};
static const struct setting plain_fields[] = {
    {LEVEL("min_peak_dbfs")},
    {.key = "min_snr_db", .type = SETTING_NUMBER, .min = -100, .max = 300, .unit = "dB"},
    {SECONDS("min_duration_s", EVENT_MAX_DURATION_S)},
    {SECONDS("max_duration_s", EVENT_MAX_DURATION_S)},
    {.key = "min_bandwidth_hz", .type = SETTING_HZ, .max = 1e12},
    {.key = "max_bandwidth_hz", .type = SETTING_HZ, .min = 100, .max = 1e12},
    {.key = "emitter", .type = SETTING_NUMBER, .min = 1, .max = EVENT_ID_LIMIT - 1},
    {SECONDS("holdoff_s", 31 * 86400), .initial = "0"},
    {SECONDS("before_s", 3600), .initial = "0.25"},
    {SECONDS("after_s", 3600), .initial = "0.25"},
    {SECONDS("max_capture_s", 3600), .min = 0.01, .initial = "10"},
    {.key = "announce", .type = SETTING_SWITCH, .initial = "true"},
};

const cJSON *rule_member(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

double rule_number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(rule_member(object, key));
}

static bool copy_field(const struct setting *field, const cJSON *given, cJSON *rule,
                       struct error *err)
{
    const cJSON *item = rule_member(given, field->key);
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
    if (rule_number(rule, "max_duration_s") < rule_number(rule, "min_duration_s"))
        return error_set(err, ERROR_INVALID, "max_duration_s: must not be below min_duration_s");
    if (rule_number(rule, "max_bandwidth_hz") < rule_number(rule, "min_bandwidth_hz"))
        return error_set(err, ERROR_INVALID,
                         "max_bandwidth_hz: must not be below min_bandwidth_hz");
    if (fmod(rule_number(rule, "emitter"), 1) > 0)
        return error_set(err, ERROR_INVALID, "emitter: must be an emitter's id");
    return true;
}

static bool read_mask_point(const cJSON *given, cJSON *point, struct error *err)
{
    static const char *const fields[] = {"frequency_hz", "level_dbfs", NULL};
    if (!list_check_fields(given, fields, err) || !list_copy_hz(given, "frequency_hz", point, err))
        return false;
    return rule_member(given, mask_level.key)
               ? copy_field(&mask_level, given, point, err)
               : error_set(err, ERROR_INVALID, "level_dbfs: is missing");
}

static bool copy_mask(const cJSON *given, cJSON *rule, struct error *err)
{
    if (!rule_member(given, "mask"))
        return true;
    cJSON *mask =
        list_read(rule_member(given, "mask"), read_mask_point, MAX_MASK_POINTS, "mask", err);
    if (!cJSON_AddItemToObject(rule, "mask", mask))
        return false;
    if (cJSON_GetArraySize(mask) < 2)
        return error_set(err, ERROR_INVALID, "mask: needs at least two points");
    int index = 1;
    for (const cJSON *point = mask->child; point->next; point = point->next, index++)
        if (rule_number(point->next, "frequency_hz") < rule_number(point, "frequency_hz"))
            return error_set(err, ERROR_INVALID,
                             "mask[%d].frequency_hz: must not be below that of the point before",
                             index);
    return true;
}

static bool copy_capture(const cJSON *given, cJSON *rule, struct error *err)
{
    static const char *const kinds[] = {"sigmf", "none", "raw", "channel", "audio", NULL};
    const cJSON *item = rule_member(given, "capture");
    g_autoptr(cJSON) is_on = item ? value_read(&capture_switch, item, "capture", err) : NULL;
    int index = cJSON_IsFalse(is_on);
    if (item && !is_on && !json_read_choice(item, kinds, &index, err))
        return error_set(err, ERROR_INVALID,
                         "capture: must be \"sigmf\", \"raw\", \"channel\", \"audio\" or false");
    return cJSON_AddItemToObject(
        rule, "capture", index == 1 ? cJSON_CreateFalse() : cJSON_CreateString(kinds[index]));
}

static bool copy_mode(const cJSON *given, cJSON *rule, struct error *err)
{
    int mode = RECORDING_MODE_AUTO;
    const cJSON *item = rule_member(given, "mode");
    if (item && !json_read_choice(item, recording_mode_names, &mode, err))
        return false;
    if (g_strcmp0(cJSON_GetStringValue(rule_member(rule, "capture")), "audio") == 0)
        return cJSON_AddStringToObject(rule, "mode", recording_mode_names[mode]);
    return mode == RECORDING_MODE_AUTO ||
           error_set(err, ERROR_INVALID, "mode: applies only with \"capture\": \"audio\"");
}

/* One name or a list of them, and it stays the one or the other. */
static bool copy_modulation(const cJSON *given, cJSON *rule, struct error *err)
{
    const cJSON *field = rule_member(given, "modulation");
    bool is_list = cJSON_IsArray(field);
    if (is_list && (!field->child || cJSON_GetArraySize(field) > MODULATION_NOISE))
        return error_set(err, ERROR_INVALID, "modulation: must list 1 to %d names",
                         MODULATION_NOISE);
    cJSON *list = is_list ? cJSON_AddArrayToObject(rule, "modulation") : NULL;
    for (const cJSON *item = is_list ? field->child : field; item;
         item = is_list ? item->next : NULL) {
        cJSON named = *item;
        named.string = field->string;
        int index;
        if (!json_read_choice(&named, modulation_names + 1, &index, err))
            return false;
        cJSON *name = cJSON_CreateString(modulation_names[index + 1]);
        if (!cJSON_AddItemToArray(list, name))
            cJSON_AddItemToObject(rule, "modulation", name);
    }
    return true;
}

static bool read_channel(const cJSON *given, cJSON *channel, struct error *err)
{
    static const char *const fields[] = {"name", "frequency_hz", "bandwidth_hz", NULL};
    if (!list_check_fields(given, fields, err) ||
        (rule_member(given, "name") && !list_copy_name(given, channel, err)) ||
        !list_copy_hz(given, "frequency_hz", channel, err))
        return false;
    if (rule_number(channel, "frequency_hz") <= most_bare_megahertz)
        return error_set(err, ERROR_INVALID,
                         "frequency_hz: a plain number is in Hz; for MHz, write \"%.10gM\"",
                         rule_number(channel, "frequency_hz"));
    if (!rule_member(given, "bandwidth_hz"))
        return cJSON_AddNumberToObject(channel, "bandwidth_hz", usual_channel_hz);
    return list_copy_hz(given, "bandwidth_hz", channel, err) &&
           (rule_number(channel, "bandwidth_hz") >= narrowest_event_hz ||
            error_set(err, ERROR_INVALID, "bandwidth_hz: must be at least %g Hz",
                      narrowest_event_hz));
}

/* A bare frequency stands for a channel of the usual width. */
static bool copy_channels(const cJSON *given, cJSON *rule, struct error *err)
{
    const cJSON *field = rule_member(given, "channels");
    if (!field)
        return true;
    if (!cJSON_IsArray(field) || !field->child || cJSON_GetArraySize(field) > MAX_CHANNELS)
        return error_set(err, ERROR_INVALID, "channels: must be a list of 1 to %d frequencies",
                         MAX_CHANNELS);
    if (rule_member(rule, "start_hz"))
        return error_set(err, ERROR_INVALID,
                         "channels: give these or start_hz and stop_hz, not both");
    g_autoptr(cJSON) objects = cJSON_CreateArray();
    for (const cJSON *item = field->child; item; item = item->next) {
        cJSON *object = cJSON_IsObject(item) ? cJSON_Duplicate(item, true) : cJSON_CreateObject();
        if (!cJSON_IsObject(item))
            cJSON_AddItemToObject(object, "frequency_hz", cJSON_Duplicate(item, true));
        cJSON_AddItemToArray(objects, object);
    }
    return cJSON_AddItemToObject(rule, "channels",
                                 list_read(objects, read_channel, MAX_CHANNELS, "channels", err));
}

/* Narrower than any event, so 868.2 to 868.4 can only have been meant as MHz. */
static bool copy_band(const cJSON *given, cJSON *rule, struct error *err)
{
    if (!rule_member(given, "start_hz") && !rule_member(given, "stop_hz"))
        return true;
    if (!list_copy_range(given, rule, err))
        return false;
    double start_hz = rule_number(rule, "start_hz"), stop_hz = rule_number(rule, "stop_hz");
    return stop_hz > most_bare_megahertz || stop_hz - start_hz >= narrowest_event_hz ||
           error_set(err, ERROR_INVALID, "stop_hz: a plain number is in Hz; for MHz, write \"%gM\"",
                     stop_hz);
}

static bool read_rule(const cJSON *given, cJSON *rule, struct error *err)
{
    static const char *const fields[] = {"name",
                                         "receiver",
                                         "start_hz",
                                         "stop_hz",
                                         "min_peak_dbfs",
                                         "min_snr_db",
                                         "mask",
                                         "min_duration_s",
                                         "max_duration_s",
                                         "holdoff_s",
                                         "announce",
                                         "capture",
                                         "before_s",
                                         "after_s",
                                         "max_capture_s",
                                         "channels",
                                         "mode",
                                         "emitter",
                                         "modulation",
                                         "min_bandwidth_hz",
                                         "max_bandwidth_hz",
                                         NULL};
    if (rule_member(given, "frequency_hz"))
        return error_set(
            err, ERROR_INVALID,
            "frequency_hz: a rule takes a band; give start_hz and stop_hz, or channels");
    return list_check_fields(given, fields, err) && list_copy_name(given, rule, err) &&
           list_copy_receiver(given, rule, err) && copy_band(given, rule, err) &&
           copy_mask(given, rule, err) && copy_plain_fields(given, rule, err) &&
           copy_channels(given, rule, err) && copy_modulation(given, rule, err) &&
           copy_capture(given, rule, err) && copy_mode(given, rule, err);
}

cJSON *rules_read(const cJSON *given, const char *name, struct error *err)
{
    return list_read_unique(given, read_rule, MAX_RULES, name, err);
}

bool rules_check(const cJSON *rules, const char *name, struct error *err)
{
    int index = 0;
    for (const cJSON *rule = rules->child; rule; rule = rule->next, index++) {
        const cJSON *mask = rule_member(rule, "mask");
        const cJSON *last = cJSON_GetArrayItem(mask, cJSON_GetArraySize(mask) - 1);
        if (mask && (rule_number(last, "frequency_hz") <= rule_number(rule, "start_hz") ||
                     rule_number(mask->child, "frequency_hz") >= rule_number(rule, "stop_hz")))
            return error_set(
                err, ERROR_INVALID,
                "%s[%d].mask: lies outside the rule's band, so the rule could never fire", name,
                index);
    }
    return true;
}

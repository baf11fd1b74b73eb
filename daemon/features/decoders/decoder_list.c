#include "features/decoders/decoder_list.h"

#include <string.h>

#include "features/decoders/decoder.h"
#include "settings/lists.h"
#include "settings/value.h"

enum {
    MAX_DECODERS = 16,
    MAX_ARGUMENTS = 500,
};

static const struct setting input_field = {
    "input", .type = SETTING_CHOICE,
    .choices = (const char *const[]){"cu8", "cs16", "cf32", "fm", NULL}};
static const struct setting output_field = {"output", .type = SETTING_CHOICE,
                                            .choices = (const char *const[]){"json", "text", NULL}};
static const struct setting rate_field = {"sample_rate_hz", .type = SETTING_HZ, .min = 4000,
                                          .max = 10e6, .unit = "Hz"};
static const struct setting timeout_field = {"timeout_s", .type = SETTING_SECONDS, .min = 0.1,
                                             .max = 60, .unit = "s"};
static const struct setting modulation_field = {
    "modulations", .type = SETTING_CHOICE,
    .choices = (const char *const[]){"ook", "fsk", "psk", "am", "fm", "chirp", "carrier", "noise",
                                     "unknown", NULL}};

const struct decoder_kind *decoder_preset(const char *name)
{
    static const struct decoder_kind *const presets[] = {&rtl_433_kind, &multimon_kind,
                                                         &direwolf_kind};
    g_autofree char *typed = g_strdelimit(g_strstrip(g_strdup(name)), "_", '-');
    for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
        g_autofree char *known = g_strdelimit(g_strdup(presets[i]->name), "_", '-');
        if (g_ascii_strcasecmp(typed, known) == 0)
            return presets[i];
    }
    return NULL;
}

static const char *preset_name(const char *name, struct error *err)
{
    const struct decoder_kind *kind = decoder_preset(name);
    if (!kind)
        error_set(err, ERROR_INVALID,
                  "\"%.60s\" is not rtl_433, multimon-ng or direwolf; another program needs a "
                  "\"command\" in the config file",
                  name);
    return kind ? kind->name : NULL;
}

/* Null counts as absent. */
static const cJSON *member(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

static bool copy_field(const struct setting *field, const cJSON *given, cJSON *entry,
                       struct error *err)
{
    const cJSON *item = member(given, field->key);
    if (!item)
        return error_set(err, ERROR_INVALID, "%s: is missing", field->key);
    return cJSON_AddItemToObject(entry, field->key, value_read(field, item, field->key, err));
}

static bool copy_arguments(const char *key, const cJSON *given, cJSON *entry, struct error *err)
{
    const cJSON *list = member(given, key);
    bool ok = cJSON_IsArray(list) && cJSON_GetArraySize(list) <= MAX_ARGUMENTS;
    for (const cJSON *item = ok ? list->child : NULL; item; item = item->next)
        ok = ok && cJSON_IsString(item);
    if (!ok)
        return error_set(err, ERROR_INVALID,
                         "%s: must be a list of up to %d texts, one for each word, since no shell "
                         "splits them",
                         key, MAX_ARGUMENTS);
    return cJSON_AddItemToObject(entry, key, cJSON_Duplicate(list, true));
}

static bool copy_modulations(const cJSON *given, cJSON *entry, struct error *err)
{
    const cJSON *list = member(given, "modulations");
    g_autoptr(cJSON) items = value_split(list);
    if (!cJSON_IsArray(items) || !items->child)
        return error_set(err, ERROR_INVALID, "modulations: must be a list such as [\"fsk\"]");
    cJSON *names = cJSON_AddArrayToObject(entry, "modulations");
    for (const cJSON *item = items->child; item; item = item->next)
        if (!cJSON_AddItemToArray(names, value_read(&modulation_field, item, "modulations", err)))
            return false;
    return true;
}

static bool copy_own_command(const cJSON *given, cJSON *entry, struct error *err)
{
    static const char *const fields[] = {"name",      "command",  "input",   "sample_rate_hz",
                                         "output",    "start_hz", "stop_hz", "modulations",
                                         "timeout_s", NULL};
    if (!list_check_fields(given, fields, err) || !list_copy_name(given, entry, err) ||
        !copy_arguments("command", given, entry, err))
        return false;
    const char *program = cJSON_GetStringValue(member(entry, "command")->child);
    if (!program || !*program || (strchr(program, '/') && program[0] != '/'))
        return error_set(err, ERROR_INVALID,
                         "command: must begin with a program's name or its full path");
    return copy_field(&input_field, given, entry, err) &&
           copy_field(&rate_field, given, entry, err) &&
           copy_field(&output_field, given, entry, err);
}

static bool copy_preset(const cJSON *given, cJSON *entry, struct error *err)
{
    static const char *const fields[] = {"name",        "arguments", "start_hz", "stop_hz",
                                         "modulations", "timeout_s", NULL};
    const char *typed = cJSON_GetStringValue(member(given, "name"));
    const char *name = preset_name(typed ? typed : "", err);
    if (!name)
        return error_set(err, ERROR_INVALID, "name: %s", err->text);
    cJSON_AddStringToObject(entry, "name", name);
    return list_check_fields(given, fields, err) &&
           (!member(given, "arguments") || copy_arguments("arguments", given, entry, err));
}

static bool copy_object(const cJSON *given, cJSON *entry, struct error *err)
{
    bool has_band = member(given, "start_hz") || member(given, "stop_hz");
    return (member(given, "command") ? copy_own_command : copy_preset)(given, entry, err) &&
           (!has_band || list_copy_range(given, entry, err)) &&
           (!member(given, "modulations") || copy_modulations(given, entry, err)) &&
           (!member(given, "timeout_s") || copy_field(&timeout_field, given, entry, err));
}

static cJSON *read_entry(const cJSON *given, const char *place, struct error *err)
{
    g_autoptr(cJSON) entry = cJSON_CreateObject();
    if (cJSON_IsObject(given) && copy_object(given, entry, err))
        return g_steal_pointer(&entry);
    const char *name = cJSON_IsString(given) ? preset_name(given->valuestring, err) : NULL;
    if (name)
        return cJSON_CreateString(name);
    if (!cJSON_IsObject(given) && !cJSON_IsString(given))
        error_set(err, ERROR_INVALID, "must be a name or an object");
    error_set(err, ERROR_INVALID, "%s%s%s", place, cJSON_IsObject(given) ? "." : ": ", err->text);
    return NULL;
}

static cJSON *read_list(const cJSON *given, const char *name, struct error *err)
{
    const char *word = cJSON_GetStringValue(given);
    if (cJSON_IsFalse(given) ||
        (word && (!g_ascii_strcasecmp(word, "none") || !g_ascii_strcasecmp(word, "off"))))
        return cJSON_CreateArray();
    g_autoptr(cJSON) items = value_split(given);
    if (!cJSON_IsArray(items) || cJSON_GetArraySize(items) > MAX_DECODERS) {
        error_set(err, ERROR_INVALID, "%s: must be a list of at most %d decoders", name,
                  MAX_DECODERS);
        return NULL;
    }
    g_autoptr(cJSON) list = cJSON_CreateArray();
    for (const cJSON *item = items->child; item; item = item->next) {
        g_autofree char *place =
            word ? g_strdup(name) : g_strdup_printf("%s[%d]", name, cJSON_GetArraySize(list));
        if (!cJSON_AddItemToArray(list, read_entry(item, place, err)))
            return NULL;
    }
    return g_steal_pointer(&list);
}

/* clang-format off */
static const struct setting rows[] = {
    {RECEIVER_SETTING(decoder_settings, decoders), SETTING_LIST, .read_list = read_list,
     .unset_means = "rtl_433 if installed", .flag = "decoders", .value_name = "LIST",
     .change = SETTING_BY_RESTART, .is_private = true,
     .help = "Programs that decode transmissions: rtl_433, multimon-ng, direwolf"},
    {0},
};
/* clang-format on */

const struct setting_group decoder_setting_group = {"Decoders", rows,
                                                    sizeof(struct decoder_settings)};

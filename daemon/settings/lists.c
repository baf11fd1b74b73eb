#include "settings/lists.h"

#include "settings/nearest.h"

enum {
    MAX_ENTRIES = 10000,
    NAME_MAX_CHARACTERS = 200,
};

static const double max_frequency_hz = 1e12;

bool list_check_fields(const cJSON *given, const char *const *fields, struct error *err)
{
    for (const cJSON *item = given->child; item; item = item->next) {
        if (g_strv_contains(fields, item->string))
            continue;
        struct nearest nearest = {.typed = item->string};
        for (const char *const *field = fields; *field; field++)
            nearest_offer(&nearest, *field, *field);
        g_autofree char *all = g_strjoinv(", ", (char **)fields);
        return error_set(err, ERROR_INVALID, "%.60s: unknown key; %s %s", item->string,
                         nearest.name ? "the nearest is" : "the keys are",
                         nearest.name ? nearest.name : all);
    }
    return true;
}

bool list_copy_name(const cJSON *given, cJSON *entry, struct error *err)
{
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(given, "name"));
    if (!name || !*name || g_utf8_strlen(name, -1) > NAME_MAX_CHARACTERS)
        return error_set(err, ERROR_INVALID, "name: must be text of 1 to %d characters",
                         NAME_MAX_CHARACTERS);
    cJSON_AddStringToObject(entry, "name", name);
    return true;
}

bool list_copy_hz(const cJSON *given, const char *field, cJSON *entry, struct error *err)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(given, field);
    if (!item)
        return error_set(err, ERROR_INVALID, "%s: is missing", field);
    double hz;
    if (!json_read_hz(item, &hz, err))
        return false;
    if (hz < 0 || hz > max_frequency_hz)
        return error_set(err, ERROR_INVALID, "%s: must be from 0 to 1000 GHz", field);
    cJSON_AddNumberToObject(entry, field, hz);
    return true;
}

static bool read_bookmark(const cJSON *given, cJSON *entry, struct error *err)
{
    static const char *const fields[] = {"name", "frequency_hz", "bandwidth_hz", NULL};
    const cJSON *bandwidth = cJSON_GetObjectItemCaseSensitive(given, "bandwidth_hz");
    return list_check_fields(given, fields, err) && list_copy_name(given, entry, err) &&
           list_copy_hz(given, "frequency_hz", entry, err) &&
           (!bandwidth || cJSON_IsNull(bandwidth) ||
            list_copy_hz(given, "bandwidth_hz", entry, err));
}

bool list_copy_range(const cJSON *given, cJSON *entry, struct error *err)
{
    if (!list_copy_hz(given, "start_hz", entry, err) || !list_copy_hz(given, "stop_hz", entry, err))
        return false;
    if (cJSON_GetObjectItem(entry, "stop_hz")->valuedouble <=
        cJSON_GetObjectItem(entry, "start_hz")->valuedouble)
        return error_set(err, ERROR_INVALID, "stop_hz: must be above start_hz");
    return true;
}

static bool read_band(const cJSON *given, cJSON *entry, struct error *err)
{
    static const char *const fields[] = {"name", "start_hz", "stop_hz", NULL};
    return list_check_fields(given, fields, err) && list_copy_name(given, entry, err) &&
           list_copy_range(given, entry, err);
}

bool list_copy_receiver(const cJSON *given, cJSON *entry, struct error *err)
{
    const cJSON *receiver = cJSON_GetObjectItemCaseSensitive(given, "receiver");
    if (cJSON_IsString(receiver))
        cJSON_AddStringToObject(entry, "receiver", receiver->valuestring);
    else if (receiver && !cJSON_IsNull(receiver))
        return error_set(err, ERROR_INVALID, "receiver: must be a receiver's name");
    return true;
}

cJSON *list_read(const cJSON *given, list_item_reader *read_item, int limit, const char *name,
                 struct error *err)
{
    if (!cJSON_IsArray(given) || cJSON_GetArraySize(given) > limit) {
        error_set(err, ERROR_INVALID, "%s: must be a list of at most %d objects", name, limit);
        return NULL;
    }
    g_autoptr(cJSON) entries = cJSON_CreateArray();
    int index = 0;
    for (const cJSON *item = given->child; item; item = item->next, index++) {
        if (!cJSON_IsObject(item)) {
            error_set(err, ERROR_INVALID, "%s[%d]: must be an object", name, index);
            return NULL;
        }
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddItemToArray(entries, entry);
        if (!read_item(item, entry, err)) {
            error_set(err, ERROR_INVALID, "%s[%d].%s", name, index, err->text);
            return NULL;
        }
    }
    return g_steal_pointer(&entries);
}

cJSON *list_read_unique(const cJSON *given, list_item_reader *read_item, int limit,
                        const char *name, struct error *err)
{
    g_autoptr(cJSON) entries = list_read(given, read_item, limit, name, err);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const cJSON *entry = entries ? entries->child : NULL; entry; entry = entry->next) {
        char *label = cJSON_GetObjectItem(entry, "name")->valuestring;
        if (!g_hash_table_add(seen, label)) {
            error_set(err, ERROR_INVALID, "%s: the name \"%s\" is used twice", name, label);
            return NULL;
        }
    }
    return g_steal_pointer(&entries);
}

cJSON *list_read_bookmarks(const cJSON *given, const char *name, struct error *err)
{
    return list_read(given, read_bookmark, MAX_ENTRIES, name, err);
}

cJSON *list_read_bands(const cJSON *given, const char *name, struct error *err)
{
    return list_read(given, read_band, MAX_ENTRIES, name, err);
}

#include "settings/marks.h"

#include "settings/nearest.h"

enum {
    MAX_MARKS = 10000,
    MAX_METERED_BANDS = 256,
    NAME_MAX_CHARACTERS = 200,
};

static const double max_frequency_hz = 1e12;

bool marks_check_fields(const cJSON *given, const char *const *fields, struct error *err)
{
    for (const cJSON *item = given->child; item; item = item->next) {
        if (g_strv_contains(fields, item->string))
            continue;
        struct nearest nearest = {.typed = item->string};
        for (const char *const *field = fields; *field; field++)
            nearest_offer(&nearest, *field, *field);
        return error_set(err, ERROR_INVALID, "%.60s: unknown key; the nearest is %s", item->string,
                         nearest.name);
    }
    return true;
}

bool marks_copy_name(const cJSON *given, cJSON *mark, struct error *err)
{
    const char *name = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(given, "name"));
    if (!name || !*name || g_utf8_strlen(name, -1) > NAME_MAX_CHARACTERS)
        return error_set(err, ERROR_INVALID, "name: must be text of 1 to %d characters",
                         NAME_MAX_CHARACTERS);
    cJSON_AddStringToObject(mark, "name", name);
    return true;
}

bool marks_copy_hz(const cJSON *given, const char *field, cJSON *mark, struct error *err)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(given, field);
    if (!item)
        return error_set(err, ERROR_INVALID, "%s: is missing", field);
    double hz;
    if (!json_read_hz(item, &hz, err))
        return false;
    if (hz < 0 || hz > max_frequency_hz)
        return error_set(err, ERROR_INVALID, "%s: must be from 0 to 1000 GHz", field);
    cJSON_AddNumberToObject(mark, field, hz);
    return true;
}

static bool read_bookmark(const cJSON *given, cJSON *mark, struct error *err)
{
    static const char *const fields[] = {"name", "frequency_hz", "bandwidth_hz", NULL};
    const cJSON *bandwidth = cJSON_GetObjectItemCaseSensitive(given, "bandwidth_hz");
    return marks_check_fields(given, fields, err) && marks_copy_name(given, mark, err) &&
           marks_copy_hz(given, "frequency_hz", mark, err) &&
           (!bandwidth || cJSON_IsNull(bandwidth) ||
            marks_copy_hz(given, "bandwidth_hz", mark, err));
}

bool marks_copy_range(const cJSON *given, cJSON *mark, struct error *err)
{
    if (!marks_copy_hz(given, "start_hz", mark, err) || !marks_copy_hz(given, "stop_hz", mark, err))
        return false;
    if (cJSON_GetObjectItem(mark, "stop_hz")->valuedouble <=
        cJSON_GetObjectItem(mark, "start_hz")->valuedouble)
        return error_set(err, ERROR_INVALID, "stop_hz: must be above start_hz");
    return true;
}

static bool read_band(const cJSON *given, cJSON *mark, struct error *err)
{
    static const char *const fields[] = {"name", "start_hz", "stop_hz", NULL};
    return marks_check_fields(given, fields, err) && marks_copy_name(given, mark, err) &&
           marks_copy_range(given, mark, err);
}

bool marks_copy_receiver(const cJSON *given, cJSON *mark, struct error *err)
{
    const cJSON *receiver = cJSON_GetObjectItemCaseSensitive(given, "receiver");
    if (cJSON_IsString(receiver))
        cJSON_AddStringToObject(mark, "receiver", receiver->valuestring);
    else if (receiver && !cJSON_IsNull(receiver))
        return error_set(err, ERROR_INVALID, "receiver: must be a receiver's name");
    return true;
}

static bool read_metered_band(const cJSON *given, cJSON *mark, struct error *err)
{
    static const char *const fields[] = {"name", "start_hz", "stop_hz", "receiver", NULL};
    return marks_check_fields(given, fields, err) && marks_copy_name(given, mark, err) &&
           marks_copy_range(given, mark, err) && marks_copy_receiver(given, mark, err);
}

cJSON *marks_read_list(const cJSON *given, mark_reader *read_mark, int limit, const char *name,
                       struct error *err)
{
    if (!cJSON_IsArray(given) || cJSON_GetArraySize(given) > limit) {
        error_set(err, ERROR_INVALID, "%s: must be a list of at most %d objects", name, limit);
        return NULL;
    }
    g_autoptr(cJSON) marks = cJSON_CreateArray();
    int index = 0;
    for (const cJSON *item = given->child; item; item = item->next, index++) {
        if (!cJSON_IsObject(item)) {
            error_set(err, ERROR_INVALID, "%s[%d]: must be an object", name, index);
            return NULL;
        }
        cJSON *mark = cJSON_CreateObject();
        cJSON_AddItemToArray(marks, mark);
        if (!read_mark(item, mark, err)) {
            error_set(err, ERROR_INVALID, "%s[%d].%s", name, index, err->text);
            return NULL;
        }
    }
    return g_steal_pointer(&marks);
}

cJSON *marks_read_unique(const cJSON *given, mark_reader *read_mark, int limit, const char *name,
                         struct error *err)
{
    g_autoptr(cJSON) marks = marks_read_list(given, read_mark, limit, name, err);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (const cJSON *mark = marks ? marks->child : NULL; mark; mark = mark->next) {
        char *label = cJSON_GetObjectItem(mark, "name")->valuestring;
        if (!g_hash_table_add(seen, label)) {
            error_set(err, ERROR_INVALID, "%s: the name \"%s\" is used twice", name, label);
            return NULL;
        }
    }
    return g_steal_pointer(&marks);
}

cJSON *marks_read_bookmarks(const cJSON *given, const char *name, struct error *err)
{
    return marks_read_list(given, read_bookmark, MAX_MARKS, name, err);
}

cJSON *marks_read_bands(const cJSON *given, const char *name, struct error *err)
{
    return marks_read_list(given, read_band, MAX_MARKS, name, err);
}

cJSON *marks_read_metered_bands(const cJSON *given, const char *name, struct error *err)
{
    return marks_read_unique(given, read_metered_band, MAX_METERED_BANDS, name, err);
}

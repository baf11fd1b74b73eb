#include "settings/layer.h"

#include <errno.h>
#include <stdio.h>

#include "base/quantity.h"
#include "settings/nearest.h"
#include "settings/value.h"

enum {
    MAX_RECEIVERS = 64,
};

cJSON *layer_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

void layer_put(cJSON *object, const char *key, cJSON *value)
{
    if (layer_member(object, key))
        cJSON_ReplaceItemInObjectCaseSensitive(object, key, value);
    else
        cJSON_AddItemToObject(object, key, value);
}

cJSON *layer_open(cJSON *object, const char *key)
{
    if (!cJSON_IsObject(layer_member(object, key)))
        layer_put(object, key, cJSON_CreateObject());
    return layer_member(object, key);
}

const cJSON *layer_scope(const cJSON *layer, const char *receiver)
{
    return receiver ? layer_member(layer_member(layer, "receivers"), receiver) : layer;
}

cJSON *layer_open_scope(cJSON *layer, const char *receiver)
{
    return receiver ? layer_open(layer_open(layer, "receivers"), receiver) : layer;
}

char *layer_full_key(const char *receiver, const char *key)
{
    return receiver ? g_strdup_printf("receivers.%s.%.60s", receiver, key) : g_strndup(key, 60);
}

void layer_merge(cJSON *layer, const cJSON *patch)
{
    for (const cJSON *item = patch ? patch->child : NULL; item; item = item->next) {
        if (cJSON_IsNull(item))
            cJSON_DeleteItemFromObjectCaseSensitive(layer, item->string);
        else if (cJSON_IsObject(item))
            layer_merge(layer_open(layer, item->string), item);
        else
            layer_put(layer, item->string, cJSON_Duplicate(item, true));
    }
}

static bool check_version(const cJSON *version, struct error *err)
{
    if (!version)
        return true;
    double number = cJSON_IsNumber(version) ? version->valuedouble : 0;
    if (cJSON_IsString(version) && !quantity_parse_number(version->valuestring, NULL, &number, err))
        number = 0;
    if (number == LAYER_VERSION)
        return true;
    if (number > LAYER_VERSION)
        return error_set(err, ERROR_INVALID,
                         "version: %g is for a newer spectrumd; this one reads version %d", number,
                         LAYER_VERSION);
    return error_set(err, ERROR_INVALID, "version: must be the number %d", LAYER_VERSION);
}

static bool refuse_unknown_key(const struct setting *table, const char *receiver, const char *key,
                               struct error *err)
{
    struct nearest nearest = {.typed = key};
    nearest_offer(&nearest, "receivers", "receivers");
    nearest_offer(&nearest, "version", "version");
    for (const struct setting *setting = table; setting->key; setting++) {
        nearest_offer(&nearest, setting->key, setting->key);
        if (setting->flag)
            nearest_offer(&nearest, setting->flag, setting->key);
    }

    g_autofree char *name = layer_full_key(receiver, key);
    if (!nearest.name)
        return error_set(err, ERROR_INVALID, "%s: unknown key; the settings reference lists them",
                         name);
    bool is_for_receivers = setting_find(table, SCOPE_RECEIVER, nearest.name);
    const char *place = "";
    if (is_for_receivers != (receiver != NULL))
        place = is_for_receivers ? ", inside receivers.main" : ", at the top level";
    return error_set(err, ERROR_INVALID, "%s: unknown key; the nearest is %s%s", name, nearest.name,
                     place);
}

struct reader {
    const struct setting *table;
    const struct layer_filter *filter;
};

static enum filter_result check_key(const struct reader *reader, const char *receiver,
                                    const struct setting *setting, const cJSON *given,
                                    struct error *err)
{
    const struct layer_filter *filter = reader->filter;
    return filter ? filter->check_key(filter->context, receiver, setting, given, err) : FILTER_TAKE;
}

static bool read_setting(cJSON *scope, const char *receiver, const cJSON *given,
                         const struct reader *reader, struct error *err)
{
    const struct setting *setting =
        setting_find(reader->table, receiver ? SCOPE_RECEIVER : SCOPE_DAEMON, given->string);
    if (!setting)
        return refuse_unknown_key(reader->table, receiver, given->string, err);
    enum filter_result result = check_key(reader, receiver, setting, given, err);
    if (result != FILTER_TAKE)
        return result == FILTER_SKIP;

    g_autofree char *name = layer_full_key(receiver, setting->key);
    cJSON *value = cJSON_IsNull(given) ? cJSON_CreateNull() : value_read(setting, given, name, err);
    return cJSON_AddItemToObject(scope, setting->key, value);
}

bool layer_check_receiver_id(const char *id, struct error *err)
{
    if (!g_regex_match_simple("\\A[A-Za-z0-9][A-Za-z0-9._-]{0,63}\\z", id, G_REGEX_RAW, 0))
        return error_set(err, ERROR_INVALID,
                         "receivers.%.70s: an id has up to 64 letters, digits, points, hyphens and "
                         "underscores, and starts with a letter or digit",
                         id);
    return true;
}

static bool read_receiver(cJSON *receivers, const cJSON *given, const struct reader *reader,
                          struct error *err)
{
    const char *id = given->string;
    if (check_key(reader, id, NULL, given, err) == FILTER_REFUSE)
        return false;
    if (!layer_check_receiver_id(id, err))
        return false;
    if (!cJSON_IsObject(given))
        return error_set(err, ERROR_INVALID, "receivers.%s: must be an object of settings", id);

    cJSON *scope = layer_open(receivers, id);
    for (const cJSON *item = given->child; item; item = item->next)
        if (!read_setting(scope, id, item, reader, err))
            return false;
    return true;
}

static bool read_receivers(cJSON *layer, const cJSON *given, const struct reader *reader,
                           struct error *err)
{
    if (!cJSON_IsObject(given))
        return error_set(
            err, ERROR_INVALID,
            "receivers: must be an object such as {\"main\": {\"source\": \"rtlsdr\"}}");
    if (cJSON_GetArraySize(given) > MAX_RECEIVERS)
        return error_set(err, ERROR_INVALID, "receivers: at most %d fit", MAX_RECEIVERS);
    cJSON *receivers = layer_open(layer, "receivers");
    for (const cJSON *item = given->child; item; item = item->next)
        if (!read_receiver(receivers, item, reader, err))
            return false;
    return true;
}

static bool read_document(cJSON *layer, const cJSON *document, const struct reader *reader,
                          struct error *err)
{
    if (!cJSON_IsObject(document))
        return error_set(err, ERROR_INVALID, "the settings must be a JSON object");
    if (!check_version(layer_member(document, "version"), err))
        return false;
    for (const cJSON *item = document->child; item; item = item->next) {
        if (g_str_equal(item->string, "version"))
            continue;
        if (g_str_equal(item->string, "receivers") ? !read_receivers(layer, item, reader, err)
                                                   : !read_setting(layer, NULL, item, reader, err))
            return false;
    }
    return true;
}

cJSON *layer_read(const struct setting *table, const cJSON *document,
                  const struct layer_filter *filter, struct error *err)
{
    g_autoptr(cJSON) layer = cJSON_CreateObject();
    return read_document(layer, document, &(struct reader){table, filter}, err)
               ? g_steal_pointer(&layer)
               : NULL;
}

/* g_file_get_contents has no limit, and --config may be given a recording by mistake. */
static bool read_limited(const char *path, GString *text, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM, "%s",
                         g_strerror(errno));
    char chunk[4096];
    while (text->len <= LAYER_FILE_MAX_BYTES && !feof(file) && !ferror(file))
        g_string_append_len(text, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    bool ok = !ferror(file) || error_set(err, ERROR_SYSTEM, "%s", g_strerror(errno));
    fclose(file);
    if (ok && text->len > LAYER_FILE_MAX_BYTES)
        return error_set(err, ERROR_INVALID, "larger than %d MiB", LAYER_FILE_MAX_BYTES >> 20);
    return ok;
}

cJSON *layer_parse_file(const char *path, struct error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(cJSON) document =
        read_limited(path, text, err) ? json_parse(text->str, text->len, err) : NULL;
    if (document && !cJSON_IsObject(document))
        error_set(err, ERROR_INVALID, "must hold a JSON object");
    else if (document && check_version(layer_member(document, "version"), err))
        return g_steal_pointer(&document);
    error_set(err, err->code, "%s: %s", path, err->text);
    return NULL;
}

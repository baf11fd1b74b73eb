#include "app/config_error.h"

#include <string.h>

#include "http/reply.h"
#include "settings/layer.h"

/* A source refuses its settings as a whole. The one to blame is the first without which the patch
 * would do. NULL if there is none. */
static const char *find_refused_key(const struct app *app, const cJSON *patch, size_t index)
{
    const char *id = app_settings(app)->receivers[index].id;
    const cJSON *values = layer_scope(patch, id);
    g_autoptr(cJSON) in_force = app_config_json(app, true);
    for (const cJSON *item = values ? values->child : NULL; item; item = item->next) {
        g_autoptr(cJSON) rest = cJSON_CreateObject();
        cJSON *own = cJSON_Duplicate(values, true);
        cJSON_DeleteItemFromObjectCaseSensitive(own, item->string);
        layer_put(layer_open(rest, "receivers"), id, own);
        struct error ignored;
        struct layered_config *config = settings_patch(app->config, rest, in_force, &ignored);
        if (!config)
            continue;
        struct receiver_settings resolved = settings_values(config)->receivers[index];
        bool is_taken = receiver_resolve(dispatcher_receiver(app->dispatchers->pdata[index]),
                                         &resolved, &ignored);
        settings_free(config);
        if (is_taken)
            return item->string;
    }
    return NULL;
}

/* An error about a setting starts with its full key, such as "rules[2].name: ". */
static char *find_field(const struct app *app, const cJSON *patch, const char *text)
{
    const char *end = strstr(text, ": ");
    g_autofree char *key = g_strndup(text, end ? (size_t)(end - text) : 0);
    if (!g_regex_match_simple("^[][\\w.-]+$", key, 0, 0))
        return NULL;
    /* An id may hold points, but a receiver's own keys hold none. */
    const struct settings *settings = app_settings(app);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const char *id = settings->receivers[i].id;
        g_autofree char *prefix = g_strconcat("receivers.", id, NULL);
        if (!g_str_has_prefix(key, prefix))
            continue;
        const char *own = key + strlen(prefix);
        if (!*own) {
            const char *refused = find_refused_key(app, patch, i);
            return g_strjoin("/", "", "receivers", id, refused, NULL);
        }
        if (own == strrchr(key, '.') && !app_find_receiver(app, strchr(key, '.') + 1))
            return g_strjoin("/", "", "receivers", id, own + 1, NULL);
    }
    GString *pointer = g_string_new("/");
    g_string_append(pointer, g_strdelimit(key, ".[", '/'));
    g_string_replace(pointer, "]", "", 0);
    return g_string_free(pointer, false);
}

void config_error_reply(const struct app *app, struct http_request *request, const cJSON *patch,
                        const struct error *err)
{
    g_autofree char *field = find_field(app, patch, err->text);
    if (!field) {
        reply_error(request, err);
        return;
    }
    cJSON *json = cJSON_CreateObject();
    cJSON *detail = cJSON_AddObjectToObject(json, "error");
    cJSON_AddStringToObject(detail, "code", reply_error_code(err));
    cJSON_AddStringToObject(detail, "message", err->text);
    cJSON_AddStringToObject(detail, "field", field);
    cJSON_AddStringToObject(detail, "reason", strstr(err->text, ": ") + 2);
    reply_json(request, reply_error_status(err), json);
}

#include "app/config_error.h"

#include <string.h>

#include "http/reply.h"

/* An error about a setting starts with its full key, such as "rules[2].name: ", or as a source
 * words it, "receivers.main: frequency_hz: ". Moves *text past that. NULL if there is no key. */
static char *take_field(const struct app *app, const char **text)
{
    g_autoptr(GRegex) regex = g_regex_new("^([][\\w.-]+): (?:([a-z_]+): )?", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, *text, 0, &match))
        return NULL;
    g_autofree char *key = g_match_info_fetch(match, 1);
    g_autofree char *inner = g_match_info_fetch(match, 2);
    *text += strlen(key) + 2;
    if (g_str_has_prefix(key, "receivers.")) {
        /* An id may hold points, but a receiver's own keys hold none. */
        char *id = strchr(key, '.') + 1, *point = strrchr(id, '.');
        if (point && !app_find_receiver(app, id))
            *point = '/';
        bool has_inner = inner && *inner;
        *text += has_inner ? strlen(inner) + 2 : 0;
        return g_strjoin("/", "", "receivers", id, has_inner ? inner : NULL, NULL);
    }
    GString *pointer = g_string_new("/");
    g_string_append(pointer, g_strdelimit(key, ".[", '/'));
    g_string_replace(pointer, "]", "", 0);
    return g_string_free(pointer, false);
}

void config_error_reply(const struct app *app, struct http_request *request,
                        const struct error *err)
{
    const char *reason = err->text;
    g_autofree char *field = take_field(app, &reason);
    if (!field) {
        reply_error(request, err);
        return;
    }
    cJSON *json = cJSON_CreateObject();
    cJSON *detail = cJSON_AddObjectToObject(json, "error");
    cJSON_AddStringToObject(detail, "code", reply_error_code(err));
    cJSON_AddStringToObject(detail, "message", err->text);
    cJSON_AddStringToObject(detail, "field", field);
    cJSON_AddStringToObject(detail, "reason", reason);
    reply_json(request, reply_error_status(err), json);
}

#include "settings/saved.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "settings/folders.h"
#include "settings/layer.h"
#include "settings/origin.h"

char *saved_path(const struct settings *settings)
{
    return g_build_filename(settings->state_dir, "saved-settings.json", NULL);
}

/* Settings of no one receiver, such as bookmarks, go with the radios if there is one. An imported
 * log does not count, or importing one would hand a demo the radios' values. */
static char *daemon_origin(const struct settings *settings)
{
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const char *source = settings->receivers[i].source;
        if (origin_is_radio(source) && !g_str_equal(source, FOLDERS_ARCHIVE_SOURCE))
            return origin_key(source);
    }
    if (settings->finds_receivers &&
        (settings->receiver_count == 0 || !origin_has_samples(settings->receivers[0].source)))
        return origin_key(ORIGIN_REMOTE_PREFIX);
    return origin_key(settings->receivers[0].source);
}

static enum filter_result accept_if_savable(const void *context G_GNUC_UNUSED, const char *receiver,
                                            const struct setting *setting,
                                            const cJSON *given G_GNUC_UNUSED, struct error *err)
{
    if (!setting || setting->change == SETTING_BY_API)
        return FILTER_TAKE;
    g_autofree char *name = layer_full_key(receiver, setting->key);
    error_set(err, ERROR_INVALID, "%s: is not a setting that can be saved", name);
    return FILTER_REFUSE;
}

static bool normalise_origins(const struct setting *table, cJSON *document, struct error *err)
{
    const cJSON *given = layer_member(document, "origins");
    if (!layer_member(document, "version") || !cJSON_IsObject(given))
        return error_set(err, ERROR_INVALID, "lacks its version or origins");
    const struct layer_filter filter = {.check_key = accept_if_savable};
    g_autoptr(cJSON) origins = cJSON_CreateObject();
    for (const cJSON *item = given->child; item; item = item->next)
        if (!cJSON_AddItemToObject(origins, item->string, layer_read(table, item, &filter, err)))
            return false;
    layer_put(document, "origins", g_steal_pointer(&origins));
    return true;
}

/* An empty one if there is no file yet. */
static cJSON *load_document(const struct settings *settings, struct error *err)
{
    g_autofree char *path = saved_path(settings);
    struct error cause;
    g_autoptr(cJSON) document = layer_parse_file(path, &cause);
    if (!document && cause.code == ERROR_NOT_FOUND)
        return cJSON_Parse("{\"version\": 1, \"origins\": {}}");
    if (document && normalise_origins(settings->table, document, &cause))
        return g_steal_pointer(&document);

    if (document)
        error_set(&cause, cause.code, "%s: %s", path, cause.text);
    error_set(err, ERROR_SYSTEM, "cannot use the saved settings: %s%s", cause.text,
              cause.code == ERROR_INVALID ? "; mend the file or move it away" : "");
    return NULL;
}

/* The daemon's settings, or one receiver's. */
struct scope {
    const char *receiver;
    char *origin;
};

/* The daemon's comes after the receivers'. The caller frees the origin. */
static struct scope scope_at(const struct settings *settings, size_t index)
{
    if (index == settings->receiver_count)
        return (struct scope){NULL, daemon_origin(settings)};
    const struct receiver_settings *receiver = &settings->receivers[index];
    return (struct scope){receiver->id, origin_key(receiver->source)};
}

static cJSON *open_part(cJSON *document, const char *part, const struct scope *scope)
{
    return layer_open(layer_open(document, part), scope->origin);
}

static void merge_scope(cJSON *layer, const cJSON *patch, const char *receiver)
{
    g_autoptr(cJSON) own = cJSON_Duplicate(layer_scope(patch, receiver), true);
    cJSON_DeleteItemFromObjectCaseSensitive(own, "receivers");
    if (own)
        layer_merge(layer_open_scope(layer, receiver), own);
}

/* Lets later edits of the config file replace saved values, other than those just patched, and logs
 * that if `path` is given. Returns whether the document has changed. */
static bool yield_to_edits(cJSON *document, const struct scope *scope, const cJSON *file_layer,
                           const cJSON *patch, const char *path)
{
    cJSON *values = (cJSON *)layer_scope(open_part(document, "origins", scope), scope->receiver);
    bool has_changed = false;
    for (cJSON *item = values ? values->child : NULL, *next; file_layer && item; item = next) {
        next = item->next;
        if (g_str_equal(item->string, "receivers"))
            continue;
        g_autofree char *name = layer_full_key(scope->receiver, item->string);
        cJSON *notes = open_part(document, "configured", scope);
        const cJSON *now = layer_member(layer_scope(file_layer, scope->receiver), item->string);
        if (!layer_member(notes, name) ||
            layer_member(layer_scope(patch, scope->receiver), item->string)) {
            layer_put(notes, name, now ? cJSON_Duplicate(now, true) : cJSON_CreateNull());
            has_changed = true;
        } else if (now && !cJSON_Compare(now, layer_member(notes, name), true)) {
            cJSON_DeleteItemFromObjectCaseSensitive(notes, name);
            layer_put(open_part(document, "replaced", scope), name,
                      cJSON_DetachItemViaPointer(values, item));
            has_changed = true;
            if (path)
                log_info("%s: the edited config file replaces the saved value, of which %s keeps a "
                         "copy",
                         name, path);
        }
    }
    return has_changed;
}

cJSON *saved_read(const struct settings *settings, const cJSON *file_layer, bool *is_stale,
                  struct error *err)
{
    g_autoptr(cJSON) document = load_document(settings, err);
    if (!document)
        return NULL;
    cJSON *layer = cJSON_CreateObject();
    for (size_t i = 0; i <= settings->receiver_count; i++) {
        struct scope scope = scope_at(settings, i);
        *is_stale |= yield_to_edits(document, &scope, file_layer, NULL, NULL);
        merge_scope(layer, open_part(document, "origins", &scope), scope.receiver);
        g_free(scope.origin);
    }
    return layer;
}

bool saved_update(const struct settings *settings, const cJSON *file_layer, const cJSON *patch,
                  struct error *err)
{
    if (g_mkdir_with_parents(settings->state_dir, 0700) != 0)
        return error_set(err, ERROR_SYSTEM, "cannot save the settings in %s: %s",
                         settings->state_dir, g_strerror(errno));
    g_autofree char *path = saved_path(settings);
    g_autoptr(cJSON) document = load_document(settings, err);
    if (!document)
        return false;
    for (size_t i = 0; i <= settings->receiver_count; i++) {
        struct scope scope = scope_at(settings, i);
        merge_scope(open_part(document, "origins", &scope), patch, scope.receiver);
        yield_to_edits(document, &scope, file_layer, patch, path);
        g_free(scope.origin);
    }
    g_autofree char *json = cJSON_Print(document);
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    if (strlen(text) > LAYER_FILE_MAX_BYTES)
        return error_set(err, ERROR_INVALID, "the saved settings would pass %d MiB",
                         LAYER_FILE_MAX_BYTES >> 20);

    g_autoptr(GError) cause = NULL;
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return g_file_set_contents_full(path, text, -1, flags, 0600, &cause) ||
           error_set(err, ERROR_SYSTEM, "cannot save the settings: %s", cause->message);
}

#include "settings/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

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

static bool read_origins(const struct setting *table, cJSON *origins, const cJSON *document,
                         struct error *err)
{
    const cJSON *given = layer_member(document, "origins");
    if (!layer_member(document, "version") || !cJSON_IsObject(given))
        return error_set(err, ERROR_INVALID, "lacks its version or origins");
    const struct layer_filter filter = {.check_key = accept_if_savable};
    for (const cJSON *item = given->child; item; item = item->next)
        if (!cJSON_AddItemToObject(origins, item->string, layer_read(table, item, &filter, err)))
            return false;
    return true;
}

/* The file's layers by origin; none if there is no file yet. */
static cJSON *load_origins(const struct setting *table, const char *path, struct error *err)
{
    g_autoptr(cJSON) origins = cJSON_CreateObject();
    struct error cause;
    g_autoptr(cJSON) document = layer_parse_file(path, &cause);
    if (document ? read_origins(table, origins, document, &cause) : cause.code == ERROR_NOT_FOUND)
        return g_steal_pointer(&origins);

    if (document)
        error_set(&cause, cause.code, "%s: %s", path, cause.text);
    error_set(err, ERROR_SYSTEM, "cannot use the saved settings: %s%s", cause.text,
              cause.code == ERROR_INVALID ? "; mend the file or move it away" : "");
    return NULL;
}

static void merge_daemon_settings(cJSON *layer, const cJSON *patch)
{
    g_autoptr(cJSON) own = cJSON_Duplicate(patch, true);
    cJSON_DeleteItemFromObjectCaseSensitive(own, "receivers");
    layer_merge(layer, own);
}

static void merge_receiver(cJSON *layer, const cJSON *patch, const char *id)
{
    if (layer_scope(patch, id))
        layer_merge(layer_open(layer_open(layer, "receivers"), id), layer_scope(patch, id));
}

cJSON *saved_read(const struct settings *settings, struct error *err)
{
    g_autofree char *path = saved_path(settings);
    g_autoptr(cJSON) origins = load_origins(settings->table, path, err);
    if (!origins)
        return NULL;

    cJSON *layer = cJSON_CreateObject();
    g_autofree char *daemon_key = daemon_origin(settings);
    merge_daemon_settings(layer, layer_member(origins, daemon_key));
    for (size_t i = 0; i < settings->receiver_count; i++) {
        g_autofree char *key = origin_key(settings->receivers[i].source);
        merge_receiver(layer, layer_member(origins, key), settings->receivers[i].id);
    }
    return layer;
}

static bool write_origins(const char *path, cJSON *origins, struct error *err)
{
    g_autoptr(cJSON) document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "version", LAYER_VERSION);
    cJSON_AddItemReferenceToObject(document, "origins", origins);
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

static bool update_file(const struct settings *settings, const cJSON *patch, struct error *err)
{
    g_autofree char *path = saved_path(settings);
    g_autoptr(cJSON) origins = load_origins(settings->table, path, err);
    if (!origins)
        return false;

    g_autofree char *daemon_key = daemon_origin(settings);
    merge_daemon_settings(layer_open(origins, daemon_key), patch);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        g_autofree char *key = origin_key(settings->receivers[i].source);
        merge_receiver(layer_open(origins, key), patch, settings->receivers[i].id);
    }
    return write_origins(path, origins, err);
}

bool saved_update(const struct settings *settings, const cJSON *patch, struct error *err)
{
    int folder = g_mkdir_with_parents(settings->state_dir, 0700) == 0
                     ? open(settings->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                     : -1;
    if (folder < 0)
        return error_set(err, ERROR_SYSTEM, "cannot save the settings in %s: %s",
                         settings->state_dir, g_strerror(errno));

    /* A demo may run beside a radio on the same folder. Where the file system has no locks, the
     * write is still atomic. */
    while (flock(folder, LOCK_EX) != 0 && errno == EINTR)
        ;
    bool ok = update_file(settings, patch, err);
    close(folder);
    return ok;
}

#include "settings/layered_config.h"

#include "base/log.h"
#include "settings/fields.h"
#include "settings/folders.h"
#include "settings/layer.h"
#include "settings/origin.h"
#include "settings/patch.h"
#include "settings/saved.h"

/* From the bottom up. The defaults fill what all of them leave open. */
enum layer_index {
    LAYER_FOUND,
    LAYER_CONFIG,
    LAYER_SAVED,
    LAYER_FLAGS,
    LAYER_CHANGES,
    LAYER_COUNT,
};

struct layered_config {
    const struct setting *table;
    cJSON *layers[LAYER_COUNT];
    char *path;            /* of the config file; or NULL */
    cJSON *to_save;        /* the last patch, with its nulls */
    bool is_saved_stale;   /* the saved file has yet to follow the config file */
    cJSON *order;          /* an empty object for each receiver that runs; NULL before the start */
    cJSON *restart_needed; /* full keys */
    GPtrArray *archives;   /* ids of the receivers that were imported before the start; or NULL */
    cJSON *merged;
    struct settings values; /* borrows from merged */
};

static const char default_receiver[] = "main";

static struct layered_config *config_create(const struct setting *table)
{
    struct layered_config *config = g_new0(struct layered_config, 1);
    config->table = table;
    for (int i = 0; i < LAYER_COUNT; i++)
        config->layers[i] = cJSON_CreateObject();
    config->restart_needed = cJSON_CreateArray();
    return config;
}

void settings_free(struct layered_config *config)
{
    if (!config)
        return;
    fields_clear(&config->values);
    for (int i = 0; i < LAYER_COUNT; i++)
        cJSON_Delete(config->layers[i]);
    g_clear_pointer(&config->archives, g_ptr_array_unref);
    g_free(config->path);
    cJSON_Delete(config->to_save);
    cJSON_Delete(config->order);
    cJSON_Delete(config->restart_needed);
    cJSON_Delete(config->merged);
    g_free(config);
}

const struct settings *settings_values(const struct layered_config *config)
{
    return &config->values;
}

static char *default_state_dir(void)
{
    /* systemd lists all of a unit's state directories, with colons between them. */
    const char *systemd = g_getenv("STATE_DIRECTORY");
    if (systemd && *systemd)
        return g_strdelimit(g_strdup(systemd), ":", '\0');
    const char *xdg = g_getenv("XDG_STATE_HOME");
    if (xdg && g_path_is_absolute(xdg))
        return g_build_filename(xdg, "spectrumd", NULL);
    return g_build_filename(g_get_home_dir(), ".local", "state", "spectrumd", NULL);
}

static bool finds_receivers(const struct layered_config *config)
{
    for (const struct setting *row = config->table; row->key; row++)
        if (row->finds_receivers && (layer_member(config->layers[LAYER_CONFIG], row->key) ||
                                     layer_member(config->layers[LAYER_FLAGS], row->key)))
            return true;
    return false;
}

static bool is_configured(const struct layered_config *config, const char *id)
{
    const cJSON *file_layer = config->layers[LAYER_CONFIG];
    if (layer_scope(file_layer, id) || layer_scope(config->layers[LAYER_FLAGS], id) ||
        layer_scope(config->layers[LAYER_FOUND], id))
        return true;
    return g_str_equal(id, default_receiver) && !finds_receivers(config) &&
           cJSON_GetArraySize(layer_member(file_layer, "receivers")) == 0;
}

static void merge_layers(struct layered_config *config)
{
    fields_clear(&config->values);
    cJSON_Delete(config->merged);
    config->merged = cJSON_CreateObject();

    g_autofree char *state_dir = default_state_dir();
    cJSON_AddStringToObject(config->merged, "state_dir", state_dir);
    layer_merge(layer_open(config->merged, "receivers"), config->order);
    for (int i = 0; i < LAYER_COUNT; i++)
        layer_merge(config->merged, config->layers[i]);
    cJSON *receivers = layer_open(config->merged, "receivers");
    if (is_configured(config, default_receiver))
        layer_open(receivers, default_receiver);
    for (guint i = 0; config->archives && i < config->archives->len; i++) {
        const char *id = config->archives->pdata[i];
        if (!is_configured(config, id))
            layer_put(layer_open(receivers, id), "source",
                      cJSON_CreateString(FOLDERS_ARCHIVE_SOURCE));
    }
    fields_fill(&config->values, config->table, config->merged);
    config->values.finds_receivers = finds_receivers(config);
}

static void anchor_paths(const struct setting *table, cJSON *values, enum setting_scope scope,
                         const char *folder)
{
    for (const struct setting *setting = table; setting->key; setting++) {
        const char *text = cJSON_GetStringValue(layer_member(values, setting->key));
        if (!text || setting->scope != scope)
            continue;
        if (setting->type == SETTING_PATH ||
            (setting->type == SETTING_SOURCE && origin_is_file(text))) {
            g_autofree char *path =
                g_path_is_absolute(text) ? g_strdup(text) : g_build_filename(folder, text, NULL);
            layer_put(values, setting->key, cJSON_CreateString(path));
        }
    }
}

static bool load_config(const struct setting *table, cJSON *file_layer, const char *path,
                        struct error *err)
{
    g_autoptr(cJSON) document = layer_parse_file(path, err);
    if (!document)
        return false;
    g_autoptr(cJSON) layer = layer_read(table, document, NULL, err);
    if (!layer)
        return error_set(err, err->code, "%s: %s", path, err->text);
    layer_merge(file_layer, layer);

    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    anchor_paths(table, file_layer, SCOPE_DAEMON, folder);
    for (cJSON *values = layer_open(file_layer, "receivers")->child; values; values = values->next)
        anchor_paths(table, values, SCOPE_RECEIVER, folder);
    return true;
}

static void load_flags(cJSON *flags, const struct command_line *line)
{
    for (const cJSON *item = line->settings->child; item; item = item->next) {
        cJSON *values = setting_find(line->table, SCOPE_DAEMON, item->string)
                            ? flags
                            : layer_open_scope(flags, default_receiver);
        layer_put(values, item->string, cJSON_Duplicate(item, true));
    }
}

/* Only --source adds a receiver: a stray --gain should not open a dongle that nobody named. */
static bool check_flags_have_receiver(const struct layered_config *config, const char *config_path,
                                      struct error *err)
{
    const cJSON *file_layer = config->layers[LAYER_CONFIG];
    const cJSON *flags = layer_scope(config->layers[LAYER_FLAGS], default_receiver);
    if (!flags || layer_member(flags, "source") || layer_scope(file_layer, default_receiver) ||
        (cJSON_GetArraySize(layer_member(file_layer, "receivers")) == 0 &&
         !finds_receivers(config)))
        return true;
    return error_set(err, ERROR_USAGE,
                     "--%s applies to the receiver \"%s\", which %s does not have",
                     setting_find(config->table, SCOPE_RECEIVER, flags->child->string)->flag,
                     default_receiver, config_path ? config_path : "a hub without --source");
}

static void log_overrides(const struct layered_config *config, const char *receiver)
{
    const cJSON *saved = layer_scope(config->layers[LAYER_SAVED], receiver);
    const cJSON *file_layer = layer_scope(config->layers[LAYER_CONFIG], receiver);
    const cJSON *flags = layer_scope(config->layers[LAYER_FLAGS], receiver);
    for (const cJSON *item = saved ? saved->child : NULL; item; item = item->next) {
        const cJSON *configured = layer_member(file_layer, item->string);
        if (g_str_equal(item->string, "receivers") || !configured ||
            layer_member(flags, item->string) || cJSON_Compare(item, configured, true))
            continue;
        g_autofree char *name = layer_full_key(receiver, item->string);
        g_autofree char *value =
            cJSON_IsArray(item) ? g_strdup("list") : cJSON_PrintUnformatted(item);
        g_autofree char *path = saved_path(&config->values);
        log_info("%s: the saved %s overrides the config file until you edit that value; it is kept "
                 "in %s",
                 name, value, path);
    }
}

static bool load_saved(struct layered_config *config, struct error *err)
{
    g_autoptr(cJSON) saved =
        saved_read(&config->values, config->path ? config->layers[LAYER_CONFIG] : NULL,
                   &config->is_saved_stale, err);
    if (!saved)
        return false;
    layer_merge(config->layers[LAYER_SAVED], saved);
    merge_layers(config);

    log_overrides(config, NULL);
    for (size_t i = 0; i < config->values.receiver_count; i++)
        log_overrides(config, config->values.receivers[i].id);
    return true;
}

struct layered_config *settings_from_flags(const struct command_line *line)
{
    struct layered_config *config = config_create(line->table);
    load_flags(config->layers[LAYER_FLAGS], line);
    merge_layers(config);
    return config;
}

static bool check_named_receivers(const struct layered_config *config, const cJSON *list,
                                  struct error *err)
{
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *receiver = cJSON_GetStringValue(layer_member(item, "receiver"));
        if (!receiver || layer_scope(config->merged, receiver) || config->values.finds_receivers)
            continue;
        error_set(err, ERROR_INVALID, "%s: \"%s\" names the receiver \"%s\", which does not exist",
                  list->string, layer_member(item, "name")->valuestring, receiver);
        bool was_saved_earlier = layer_member(config->layers[LAYER_SAVED], list->string) &&
                                 !layer_member(config->layers[LAYER_CHANGES], list->string);
        return was_saved_earlier && settings_mention_saved(config, NULL, err);
    }
    return true;
}

/* Only direct sampling or a converter reaches so low. A value that is saved already must not keep
 * the daemon from starting. */
static bool check_frequency_unit(const struct layered_config *config,
                                 const struct receiver_settings *receiver, struct error *err)
{
    const char *id = receiver->id;
    double hz = receiver->frequency_hz;
    if (!(hz > 0 && hz < 10e3) || !origin_is_radio(receiver->source) || receiver->direct_sampling ||
        receiver->converter_offset_hz != 0 ||
        (layer_member(layer_scope(config->layers[LAYER_SAVED], id), "frequency_hz") &&
         !layer_member(layer_scope(config->layers[LAYER_FLAGS], id), "frequency_hz") &&
         !layer_member(layer_scope(config->to_save, id), "frequency_hz")))
        return true;
    return error_set(err, ERROR_INVALID,
                     "receivers.%s.frequency_hz: no tuner reaches %.10g Hz (most cover 24 MHz to "
                     "1.766 GHz); for megahertz, write %.10gM",
                     id, hz, hz);
}

/* What no single value can show. */
static bool check_whole(const struct layered_config *config, struct error *err)
{
    const struct settings *values = &config->values;
    if (!values->tls_certificate != !values->tls_key)
        return error_set(err, ERROR_INVALID, "tls_certificate and tls_key must be set together");
    size_t stdin_readers = 0;
    for (size_t i = 0; i < values->receiver_count; i++)
        stdin_readers += g_str_equal(values->receivers[i].source, "-");
    for (size_t i = 0; i < values->receiver_count; i++)
        if (!check_frequency_unit(config, &values->receivers[i], err))
            return false;
    if (stdin_readers > 1)
        return error_set(err, ERROR_INVALID, "receivers: only one can have stdin as its source");
    for (const struct setting *setting = config->table; setting->key; setting++)
        if (setting->type == SETTING_LIST && setting->scope == SCOPE_DAEMON &&
            !check_named_receivers(config, layer_member(config->merged, setting->key), err))
            return false;
    return true;
}

/* All but the saved values, since which of those apply depends on the state directory and the
 * sources. */
static bool load_unsaved(struct layered_config *config, const char *path, struct error *err)
{
    config->path = g_strdup(path);
    if ((path && !load_config(config->table, config->layers[LAYER_CONFIG], path, err)) ||
        !check_flags_have_receiver(config, path, err))
        return false;
    merge_layers(config);
    if (!config->archives)
        config->archives = folders_list_archives(config->values.state_dir);
    merge_layers(config);
    return true;
}

static void keep_order(struct layered_config *config)
{
    cJSON_Delete(config->order);
    config->order = cJSON_CreateObject();
    for (size_t i = 0; i < config->values.receiver_count; i++)
        layer_open(config->order, config->values.receivers[i].id);
}

struct layered_config *settings_load(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    if (!load_unsaved(config, line->config_path, err) || !load_saved(config, err) ||
        !check_whole(config, err)) {
        settings_free(config);
        return NULL;
    }
    keep_order(config);
    return config;
}

/* Puts the member `key` of `before` back into `now`, and names what then waits for a restart. */
static void postpone(struct layered_config *config, cJSON *now, const cJSON *before,
                     const char *key, const char *name)
{
    cJSON_AddItemToArray(config->restart_needed, cJSON_CreateString(name));
    if (layer_member(before, key))
        layer_put(now, key, cJSON_Duplicate(layer_member(before, key), true));
    else
        cJSON_DeleteItemFromObjectCaseSensitive(now, key);
}

static bool has_changed(const cJSON *layer, const cJSON *before, const char *receiver,
                        const char *key)
{
    return !cJSON_Compare(layer_member(layer_scope(layer, receiver), key),
                          layer_member(layer_scope(before, receiver), key), true);
}

static bool names_new_receiver(const cJSON *list, const struct layered_config *old)
{
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        const char *receiver = cJSON_GetStringValue(layer_member(item, "receiver"));
        if (receiver && !layer_member(old->order, receiver) && !old->values.finds_receivers)
            return true;
    }
    return false;
}

static void postpone_settings(struct layered_config *config, const struct layered_config *old,
                              const char *receiver)
{
    cJSON *now = (cJSON *)layer_scope(config->layers[LAYER_CONFIG], receiver);
    const cJSON *before = layer_scope(old->layers[LAYER_CONFIG], receiver);
    for (const struct setting *row = config->table; row->key; row++) {
        if (row->scope != (receiver ? SCOPE_RECEIVER : SCOPE_DAEMON))
            continue;
        const cJSON *edited = layer_member(now, row->key);
        g_autofree char *name = layer_full_key(receiver, row->key);
        if (row->change == SETTING_BY_RESTART
                ? has_changed(config->merged, old->merged, receiver, row->key)
                : row->type == SETTING_LIST && names_new_receiver(edited, old))
            postpone(config,
                     now ? now : (now = layer_open_scope(config->layers[LAYER_CONFIG], receiver)),
                     before, row->key, name);
        else if (edited && !cJSON_Compare(edited, layer_member(before, row->key), true) &&
                 layer_member(layer_scope(config->layers[LAYER_FLAGS], receiver), row->key))
            log_warning("%s: the flag --%s overrides the edited config file", name, row->flag);
    }
}

/* Takes out of the config file's layer what only a restart can apply. A receiver that comes, goes
 * or gets another source waits whole, since its other values are meant for that source. */
static void postpone_for_restart(struct layered_config *config, const struct layered_config *old)
{
    cJSON *now = layer_open(config->layers[LAYER_CONFIG], "receivers");
    const cJSON *before = layer_member(old->layers[LAYER_CONFIG], "receivers");
    g_autoptr(cJSON) ids = cJSON_Duplicate(old->order, true);
    layer_merge(ids, layer_member(config->merged, "receivers"));
    for (const cJSON *item = ids->child; item; item = item->next) {
        const char *id = item->string;
        bool stays = layer_member(old->order, id) && layer_scope(config->merged, id);
        g_autofree char *name = g_strconcat("receivers.", id, stays ? ".source" : "", NULL);
        if (has_changed(config->merged, old->merged, id, "source"))
            postpone(config, now, before, id, name);
        else
            postpone_settings(config, old, id);
    }
    postpone_settings(config, old, NULL);
    config->order = cJSON_Duplicate(old->order, true);
    merge_layers(config);
}

/* Other changes come back as saved values. */
static void keep_changes_over_flags(struct layered_config *config, const struct layered_config *old,
                                    const char *receiver)
{
    const cJSON *changes = layer_scope(old->layers[LAYER_CHANGES], receiver);
    const cJSON *flags = layer_scope(config->layers[LAYER_FLAGS], receiver);
    for (const cJSON *item = changes ? changes->child : NULL; item; item = item->next)
        if (layer_member(flags, item->string) && !g_str_equal(item->string, "receivers"))
            layer_put(layer_open_scope(config->layers[LAYER_CHANGES], receiver), item->string,
                      cJSON_Duplicate(item, true));
}

struct layered_config *settings_reload(const struct layered_config *old,
                                       const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    config->archives = g_ptr_array_ref(old->archives);
    layer_merge(config->layers[LAYER_FOUND], old->layers[LAYER_FOUND]);
    /* The first check is of what a restart would meet. */
    bool ok = load_unsaved(config, line->config_path, err) && check_whole(config, err);
    if (ok)
        postpone_for_restart(config, old);
    if (!ok || !load_saved(config, err) || !check_whole(config, err)) {
        settings_free(config);
        return NULL;
    }
    keep_changes_over_flags(config, old, NULL);
    keep_changes_over_flags(config, old, default_receiver);
    merge_layers(config);
    return config;
}

const cJSON *settings_restart_needed(const struct layered_config *config)
{
    return config->restart_needed;
}

bool settings_mention_saved(const struct layered_config *config, const char *receiver,
                            struct error *err)
{
    g_autofree char *path = saved_path(&config->values);
    if (cJSON_GetArraySize(layer_scope(config->layers[LAYER_SAVED], receiver)) > 0)
        error_set(err, err->code, "%s (values saved through the API apply too, from %s)", err->text,
                  path);
    return false;
}

/* Its layers have yet to be merged. */
static struct layered_config *config_copy(const struct layered_config *config)
{
    struct layered_config *next = config_create(config->table);
    next->archives = config->archives ? g_ptr_array_ref(config->archives) : NULL;
    for (int i = 0; i < LAYER_COUNT; i++)
        layer_merge(next->layers[i], config->layers[i]);
    next->path = g_strdup(config->path);
    next->order = cJSON_Duplicate(config->order, true);
    cJSON_Delete(next->restart_needed);
    next->restart_needed = cJSON_Duplicate(config->restart_needed, true);
    return next;
}

struct layered_config *settings_add_found(const struct layered_config *config, const cJSON *found)
{
    struct layered_config *next = config_copy(config);
    next->is_saved_stale = config->is_saved_stale;
    layer_merge(layer_open(next->layers[LAYER_FOUND], "receivers"), found);
    merge_layers(next);
    keep_order(next);
    return next;
}

bool settings_was_found(const struct layered_config *config, const char *receiver)
{
    return layer_scope(config->layers[LAYER_FOUND], receiver) != NULL;
}

struct layered_config *settings_patch(const struct layered_config *config, const cJSON *patch,
                                      const cJSON *in_force, struct error *err)
{
    g_autoptr(cJSON) change = patch_read(config->table, patch, in_force, config->merged, err);
    if (!change)
        return NULL;

    struct layered_config *next = config_copy(config);
    layer_merge(next->layers[LAYER_SAVED], change);
    layer_merge(next->layers[LAYER_CHANGES], change);
    next->to_save = g_steal_pointer(&change);
    merge_layers(next);
    if (!check_whole(next, err))
        g_clear_pointer(&next, settings_free);
    return next;
}

bool settings_save(const struct layered_config *config, struct error *err)
{
    if (!config->to_save && !config->is_saved_stale)
        return true;
    /* A patch is later than an edit of the file, also one that has not been reloaded. */
    g_autoptr(cJSON) fresh = cJSON_CreateObject();
    const cJSON *file_layer = config->path ? config->layers[LAYER_CONFIG] : NULL;
    struct error ignored;
    if (config->path && config->to_save &&
        load_config(config->table, fresh, config->path, &ignored))
        file_layer = fresh;
    return saved_update(&config->values, file_layer, config->to_save, err);
}

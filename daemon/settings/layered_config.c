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
    LAYER_CONFIG,
    LAYER_SAVED,
    LAYER_FLAGS,
    LAYER_CHANGES,
    LAYER_COUNT,
};

struct layered_config {
    const struct setting *table;
    cJSON *layers[LAYER_COUNT];
    cJSON *to_save;      /* every patch since start as one merge patch, so with its nulls */
    GPtrArray *archives; /* ids of the receivers that were imported before the start; or NULL */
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
    config->to_save = cJSON_CreateObject();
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
    cJSON_Delete(config->to_save);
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

static bool is_configured(const struct layered_config *config, const char *id)
{
    const cJSON *file_layer = config->layers[LAYER_CONFIG];
    if (layer_scope(file_layer, id) || layer_scope(config->layers[LAYER_FLAGS], id))
        return true;
    return g_str_equal(id, default_receiver) &&
           cJSON_GetArraySize(layer_member(file_layer, "receivers")) == 0;
}

static void merge_layers(struct layered_config *config)
{
    fields_clear(&config->values);
    cJSON_Delete(config->merged);
    config->merged = cJSON_CreateObject();

    g_autofree char *state_dir = default_state_dir();
    cJSON_AddStringToObject(config->merged, "state_dir", state_dir);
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
                            : layer_open(layer_open(flags, "receivers"), default_receiver);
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
        cJSON_GetArraySize(layer_member(file_layer, "receivers")) == 0)
        return true;
    return error_set(err, ERROR_USAGE,
                     "--%s applies to the receiver \"%s\", which %s does not have",
                     setting_find(config->table, SCOPE_RECEIVER, flags->child->string)->flag,
                     default_receiver, config_path);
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
        log_info("%s: the saved %s overrides the config file; it is kept in %s", name, value, path);
    }
}

static bool load_saved(struct layered_config *config, struct error *err)
{
    g_autoptr(cJSON) saved = saved_read(&config->values, err);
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

static bool load_files(struct layered_config *config, const char *config_path, struct error *err)
{
    if (config_path &&
        !(load_config(config->table, config->layers[LAYER_CONFIG], config_path, err) &&
          check_flags_have_receiver(config, config_path, err)))
        return false;
    /* Which saved values apply depends on the state directory and the sources. */
    merge_layers(config);
    if (!config->archives)
        config->archives = folders_list_archives(config->values.state_dir);
    merge_layers(config);
    return load_saved(config, err);
}

static bool check_named_receivers(const struct layered_config *config, const cJSON *list,
                                  struct error *err)
{
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *receiver = cJSON_GetStringValue(layer_member(item, "receiver"));
        if (!receiver || layer_scope(config->merged, receiver))
            continue;
        error_set(err, ERROR_INVALID, "%s: \"%s\" names the receiver \"%s\", which does not exist",
                  list->string, layer_member(item, "name")->valuestring, receiver);
        bool was_saved_earlier = layer_member(config->layers[LAYER_SAVED], list->string) &&
                                 !layer_member(config->layers[LAYER_CHANGES], list->string);
        return was_saved_earlier && settings_mention_saved(config, NULL, err);
    }
    return true;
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
    if (stdin_readers > 1)
        return error_set(err, ERROR_INVALID, "receivers: only one can have stdin as its source");
    for (const struct setting *setting = config->table; setting->key; setting++)
        if (setting->type == SETTING_LIST &&
            !check_named_receivers(config, layer_member(config->merged, setting->key), err))
            return false;
    return true;
}

static struct layered_config *load(const struct command_line *line, GPtrArray *archives,
                                   struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    config->archives = archives ? g_ptr_array_ref(archives) : NULL;
    if (!load_files(config, line->config_path, err) || !check_whole(config, err))
        g_clear_pointer(&config, settings_free);
    return config;
}

struct layered_config *settings_load(const struct command_line *line, struct error *err)
{
    return load(line, NULL, err);
}

struct layered_config *settings_reload(const struct layered_config *old,
                                       const struct command_line *line, struct error *err)
{
    struct layered_config *config = load(line, old->archives, err);
    if (!config)
        return NULL;
    /* Other changes come back as saved values. Only one receiver has flags, and no other setting is
     * both a flag and open to patches. */
    const cJSON *changes = layer_scope(old->layers[LAYER_CHANGES], default_receiver);
    const cJSON *flags = layer_scope(config->layers[LAYER_FLAGS], default_receiver);
    for (const cJSON *item = changes ? changes->child : NULL; item; item = item->next)
        if (layer_member(flags, item->string))
            layer_put(layer_open(layer_open(config->layers[LAYER_CHANGES], "receivers"),
                                 default_receiver),
                      item->string, cJSON_Duplicate(item, true));
    merge_layers(config);
    return config;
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

/* Like layer_merge, but keeps the nulls, so that the result is again a patch. */
static void compose_patches(cJSON *earlier, const cJSON *later)
{
    for (const cJSON *item = later->child; item; item = item->next) {
        if (cJSON_IsObject(item))
            compose_patches(layer_open(earlier, item->string), item);
        else
            layer_put(earlier, item->string, cJSON_Duplicate(item, true));
    }
}

struct layered_config *settings_patch(const struct layered_config *config, const cJSON *patch,
                                      const cJSON *in_force, struct error *err)
{
    g_autoptr(cJSON) change = patch_read(config->table, patch, in_force, config->merged, err);
    if (!change)
        return NULL;

    struct layered_config *next = config_create(config->table);
    next->archives = config->archives ? g_ptr_array_ref(config->archives) : NULL;
    for (int i = 0; i < LAYER_COUNT; i++)
        layer_merge(next->layers[i], config->layers[i]);
    layer_merge(next->layers[LAYER_SAVED], change);
    layer_merge(next->layers[LAYER_CHANGES], change);
    compose_patches(next->to_save, config->to_save);
    compose_patches(next->to_save, change);
    merge_layers(next);
    if (!check_whole(next, err))
        g_clear_pointer(&next, settings_free);
    return next;
}

bool settings_save(const struct layered_config *config, struct error *err)
{
    return saved_update(&config->values, config->to_save, err);
}

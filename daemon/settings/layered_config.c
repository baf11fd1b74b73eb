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
    cJSON *layers[LAYER_COUNT];
    cJSON *to_save;      /* every patch since start as one merge patch, so with its nulls */
    GPtrArray *archives; /* ids of the receivers that were imported before the start; or NULL */
    cJSON *merged;
    struct settings values; /* borrows from merged */
};

static const char default_receiver[] = "main";

static struct layered_config *stack_create(void)
{
    struct layered_config *stack = g_new0(struct layered_config, 1);
    for (int i = 0; i < LAYER_COUNT; i++)
        stack->layers[i] = cJSON_CreateObject();
    stack->to_save = cJSON_CreateObject();
    return stack;
}

void settings_free(struct layered_config *stack)
{
    if (!stack)
        return;
    fields_clear(&stack->values);
    for (int i = 0; i < LAYER_COUNT; i++)
        cJSON_Delete(stack->layers[i]);
    g_clear_pointer(&stack->archives, g_ptr_array_unref);
    cJSON_Delete(stack->to_save);
    cJSON_Delete(stack->merged);
    g_free(stack);
}

const struct settings *settings_values(const struct layered_config *stack)
{
    return &stack->values;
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

static bool is_configured(const struct layered_config *stack, const char *id)
{
    const cJSON *config = stack->layers[LAYER_CONFIG];
    if (layer_scope(config, id) || layer_scope(stack->layers[LAYER_FLAGS], id))
        return true;
    return g_str_equal(id, default_receiver) &&
           cJSON_GetArraySize(layer_member(config, "receivers")) == 0;
}

static void merge_layers(struct layered_config *stack)
{
    fields_clear(&stack->values);
    cJSON_Delete(stack->merged);
    stack->merged = cJSON_CreateObject();

    g_autofree char *state_dir = default_state_dir();
    cJSON_AddStringToObject(stack->merged, "state_dir", state_dir);
    for (int i = 0; i < LAYER_COUNT; i++)
        layer_merge(stack->merged, stack->layers[i]);
    cJSON *receivers = layer_open(stack->merged, "receivers");
    if (is_configured(stack, default_receiver))
        layer_open(receivers, default_receiver);
    for (guint i = 0; stack->archives && i < stack->archives->len; i++) {
        const char *id = stack->archives->pdata[i];
        if (!is_configured(stack, id))
            layer_put(layer_open(receivers, id), "source",
                      cJSON_CreateString(FOLDERS_ARCHIVE_SOURCE));
    }
    fields_fill(&stack->values, stack->merged);
}

static void anchor_paths(cJSON *values, enum setting_scope scope, const char *folder)
{
    for (const struct setting *setting = setting_table; setting->key; setting++) {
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

static bool load_config(cJSON *config, const char *path, struct error *err)
{
    g_autoptr(cJSON) document = layer_parse_file(path, err);
    if (!document)
        return false;
    g_autoptr(cJSON) layer = layer_read(document, NULL, err);
    if (!layer)
        return error_set(err, err->code, "%s: %s", path, err->text);
    layer_merge(config, layer);

    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    anchor_paths(config, SCOPE_DAEMON, folder);
    for (cJSON *values = layer_open(config, "receivers")->child; values; values = values->next)
        anchor_paths(values, SCOPE_RECEIVER, folder);
    return true;
}

static void load_flags(cJSON *flags, const struct command_line *line)
{
    for (const cJSON *item = line->settings->child; item; item = item->next) {
        cJSON *values = setting_find(SCOPE_DAEMON, item->string)
                            ? flags
                            : layer_open(layer_open(flags, "receivers"), default_receiver);
        layer_put(values, item->string, cJSON_Duplicate(item, true));
    }
}

/* Only --source adds a receiver: a stray --gain should not open a dongle that nobody named. */
static bool check_flags_have_receiver(const struct layered_config *stack, const char *config_path,
                                      struct error *err)
{
    const cJSON *config = stack->layers[LAYER_CONFIG];
    const cJSON *flags = layer_scope(stack->layers[LAYER_FLAGS], default_receiver);
    if (!flags || layer_member(flags, "source") || layer_scope(config, default_receiver) ||
        cJSON_GetArraySize(layer_member(config, "receivers")) == 0)
        return true;
    return error_set(
        err, ERROR_USAGE, "--%s applies to the receiver \"%s\", which %s does not have",
        setting_find(SCOPE_RECEIVER, flags->child->string)->flag, default_receiver, config_path);
}

static void log_overrides(const struct layered_config *stack, const char *receiver)
{
    const cJSON *saved = layer_scope(stack->layers[LAYER_SAVED], receiver);
    const cJSON *config = layer_scope(stack->layers[LAYER_CONFIG], receiver);
    const cJSON *flags = layer_scope(stack->layers[LAYER_FLAGS], receiver);
    for (const cJSON *item = saved ? saved->child : NULL; item; item = item->next) {
        const cJSON *configured = layer_member(config, item->string);
        if (g_str_equal(item->string, "receivers") || !configured ||
            layer_member(flags, item->string) || cJSON_Compare(item, configured, true))
            continue;
        g_autofree char *name = layer_full_key(receiver, item->string);
        g_autofree char *value =
            cJSON_IsArray(item) ? g_strdup("list") : cJSON_PrintUnformatted(item);
        g_autofree char *path = saved_path(&stack->values);
        log_info("%s: the saved %s overrides the config file; it is kept in %s", name, value, path);
    }
}

static bool load_saved(struct layered_config *stack, struct error *err)
{
    g_autoptr(cJSON) saved = saved_read(&stack->values, err);
    if (!saved)
        return false;
    layer_merge(stack->layers[LAYER_SAVED], saved);
    merge_layers(stack);

    log_overrides(stack, NULL);
    for (size_t i = 0; i < stack->values.receiver_count; i++)
        log_overrides(stack, stack->values.receivers[i].id);
    return true;
}

struct layered_config *settings_from_flags(const struct command_line *line, struct error *err)
{
    (void)err;
    struct layered_config *stack = stack_create();
    load_flags(stack->layers[LAYER_FLAGS], line);
    merge_layers(stack);
    return stack;
}

static bool load_files(struct layered_config *stack, const char *config_path, struct error *err)
{
    if (config_path && !(load_config(stack->layers[LAYER_CONFIG], config_path, err) &&
                         check_flags_have_receiver(stack, config_path, err)))
        return false;
    /* Which saved values apply depends on the state directory and the sources. */
    merge_layers(stack);
    if (!stack->archives)
        stack->archives = folders_list_archives(stack->values.state_dir);
    merge_layers(stack);
    return load_saved(stack, err);
}

static bool check_named_receivers(const struct layered_config *stack, const cJSON *list,
                                  struct error *err)
{
    for (const cJSON *item = list->child; item; item = item->next) {
        const char *receiver = cJSON_GetStringValue(layer_member(item, "receiver"));
        if (!receiver || layer_scope(stack->merged, receiver))
            continue;
        error_set(err, ERROR_INVALID, "%s: \"%s\" names the receiver \"%s\", which does not exist",
                  list->string, layer_member(item, "name")->valuestring, receiver);
        bool was_saved_earlier = layer_member(stack->layers[LAYER_SAVED], list->string) &&
                                 !layer_member(stack->layers[LAYER_CHANGES], list->string);
        return was_saved_earlier && settings_mention_saved(stack, NULL, err);
    }
    return true;
}

/* What no single value can show. */
static bool check_whole(const struct layered_config *stack, struct error *err)
{
    const struct settings *values = &stack->values;
    if (!values->tls_certificate != !values->tls_key)
        return error_set(err, ERROR_INVALID, "tls_certificate and tls_key must be set together");
    size_t stdin_readers = 0;
    for (size_t i = 0; i < values->receiver_count; i++)
        stdin_readers += g_str_equal(values->receivers[i].source, "-");
    if (stdin_readers > 1)
        return error_set(err, ERROR_INVALID, "receivers: only one can have stdin as its source");
    return check_named_receivers(stack, values->bands, err) &&
           check_named_receivers(stack, values->rules, err);
}

static struct layered_config *load(const struct command_line *line, GPtrArray *archives,
                                   struct error *err)
{
    struct layered_config *stack = settings_from_flags(line, err);
    stack->archives = archives ? g_ptr_array_ref(archives) : NULL;
    if (!load_files(stack, line->config_path, err) || !check_whole(stack, err))
        g_clear_pointer(&stack, settings_free);
    return stack;
}

struct layered_config *settings_load(const struct command_line *line, struct error *err)
{
    return load(line, NULL, err);
}

struct layered_config *settings_reload(const struct layered_config *old,
                                       const struct command_line *line, struct error *err)
{
    struct layered_config *stack = load(line, old->archives, err);
    if (!stack)
        return NULL;
    /* Other changes come back as saved values. Only one receiver has flags, and no other setting is
     * both a flag and open to patches. */
    const cJSON *changes = layer_scope(old->layers[LAYER_CHANGES], default_receiver);
    const cJSON *flags = layer_scope(stack->layers[LAYER_FLAGS], default_receiver);
    for (const cJSON *item = changes ? changes->child : NULL; item; item = item->next)
        if (layer_member(flags, item->string))
            layer_put(
                layer_open(layer_open(stack->layers[LAYER_CHANGES], "receivers"), default_receiver),
                item->string, cJSON_Duplicate(item, true));
    merge_layers(stack);
    return stack;
}

bool settings_mention_saved(const struct layered_config *stack, const char *receiver,
                            struct error *err)
{
    g_autofree char *path = saved_path(&stack->values);
    if (cJSON_GetArraySize(layer_scope(stack->layers[LAYER_SAVED], receiver)) > 0)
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

struct layered_config *settings_patch(const struct layered_config *stack, const cJSON *patch,
                                      const cJSON *in_force, struct error *err)
{
    g_autoptr(cJSON) change = patch_read(patch, in_force, stack->merged, err);
    if (!change)
        return NULL;

    struct layered_config *next = stack_create();
    next->archives = stack->archives ? g_ptr_array_ref(stack->archives) : NULL;
    for (int i = 0; i < LAYER_COUNT; i++)
        layer_merge(next->layers[i], stack->layers[i]);
    layer_merge(next->layers[LAYER_SAVED], change);
    layer_merge(next->layers[LAYER_CHANGES], change);
    compose_patches(next->to_save, stack->to_save);
    compose_patches(next->to_save, change);
    merge_layers(next);
    if (!check_whole(next, err))
        g_clear_pointer(&next, settings_free);
    return next;
}

bool settings_save(const struct layered_config *stack, struct error *err)
{
    return saved_update(&stack->values, stack->to_save, err);
}

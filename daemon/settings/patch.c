#include "settings/patch.h"

#include "settings/layer.h"
#include "settings/origin.h"
#include "settings/value.h"

struct current {
    const cJSON *in_force, *configured;
};

static bool repeats(const struct setting *setting, const cJSON *given, const cJSON *scope)
{
    const cJSON *value = layer_member(scope, setting->key);
    if (!value)
        return false;
    if (cJSON_Compare(given, value, true))
        return true;
    if (setting->type == SETTING_SOURCE &&
        g_strcmp0(cJSON_GetStringValue(given), origin_public_source(value->valuestring)) == 0)
        return true;
    struct error ignored;
    g_autoptr(cJSON) normal = value_read(setting, given, setting->key, &ignored);
    return cJSON_Compare(normal, value, true);
}

static bool forbid_receiver(const char *name, struct error *err)
{
    return error_set(err, ERROR_FORBIDDEN,
                     "%.80s: the API cannot make or delete a receiver; edit the config file", name);
}

static enum filter_result check_change(const void *context, const char *receiver,
                                       const struct setting *setting, const cJSON *given,
                                       struct error *err)
{
    const struct current *current = context;
    const cJSON *configured = layer_scope(current->configured, receiver);
    if (!setting) {
        if (configured && !cJSON_IsNull(given))
            return FILTER_TAKE;
        g_autofree char *name = g_strconcat("receivers.", receiver, NULL);
        forbid_receiver(name, err);
        return FILTER_REFUSE;
    }
    const char *source = cJSON_GetStringValue(layer_member(configured, "source"));
    bool is_remote = receiver && source && origin_is_remote(source);
    if (setting->change == SETTING_BY_API && !is_remote) {
        g_autoptr(cJSON) list = setting->check_patch
                                    ? setting->read_list(given, setting->key, &(struct error){0})
                                    : NULL;
        return !list || setting->check_patch(list, setting->key, err) ? FILTER_TAKE : FILTER_REFUSE;
    }
    if (repeats(setting, given, layer_scope(current->in_force, receiver)) ||
        repeats(setting, given, configured))
        return FILTER_SKIP;

    g_autofree char *name = layer_full_key(receiver, setting->key);
    if (setting->change == SETTING_BY_API)
        error_set(err, ERROR_FORBIDDEN,
                  "%s: this receiver is a remote site, which only its own page can change", name);
    else
        error_set(err, ERROR_FORBIDDEN,
                  "%s: the API cannot change this; set it in the config file or with --%s", name,
                  setting->flag);
    return FILTER_REFUSE;
}

static enum filter_result check_expected(const void *context, const char *receiver,
                                         const struct setting *setting, const cJSON *given,
                                         struct error *err)
{
    const struct current *current = context;
    if (!setting)
        return FILTER_TAKE;
    if (repeats(setting, given, layer_scope(current->in_force, receiver)) ||
        repeats(setting, given, layer_scope(current->configured, receiver)))
        return FILTER_SKIP;
    g_autofree char *name = layer_full_key(receiver, setting->key);
    error_set(err, ERROR_CONFLICT,
              "%s: somebody else has changed it meanwhile, so nothing was changed now", name);
    return FILTER_REFUSE;
}

/* A merge patch may name one member of a sweep, but a layer holds it whole. */
static void complete_sweeps(cJSON *patch, const cJSON *in_force)
{
    const cJSON *receivers = layer_member(patch, "receivers");
    for (const cJSON *values = cJSON_IsObject(receivers) ? receivers->child : NULL; values;
         values = values->next) {
        cJSON *given = layer_member(values, "sweep");
        const cJSON *sweep = layer_member(layer_scope(in_force, values->string), "sweep");
        if (!cJSON_IsObject(given) || !sweep)
            continue;
        for (const cJSON *item = sweep->child; item; item = item->next)
            if (!layer_member(given, item->string))
                layer_put(given, item->string, cJSON_Duplicate(item, false));
    }
}

cJSON *patch_read(const struct setting *table, const cJSON *patch, const cJSON *in_force,
                  const cJSON *configured, struct error *err)
{
    if (cJSON_IsNull(layer_member(patch, "receivers"))) {
        forbid_receiver("receivers", err);
        return NULL;
    }
    const struct current current = {in_force, configured};
    g_autoptr(cJSON) whole = cJSON_Duplicate(patch, true);
    g_autoptr(cJSON) expected = cJSON_DetachItemViaPointer(whole, layer_member(whole, "expect"));
    g_autoptr(cJSON) met =
        expected
            ? layer_read(table, expected, &(struct layer_filter){check_expected, &current}, err)
            : NULL;
    if (expected && !met)
        return NULL;
    complete_sweeps(whole, in_force);
    return layer_read(table, whole, &(struct layer_filter){check_change, &current}, err);
}

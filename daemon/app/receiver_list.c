#include "app/receiver_list.h"

#include <string.h>

#include "base/log.h"
#include "base/worker.h"

struct receiver_list {
    struct layered_config *config;
    struct opencl_context *opencl;
    GPtrArray *dispatchers;
    /* These lists can be long and seldom change, so they are kept as text. */
    cJSON *printed_bookmarks, *printed_band_plan;
    uint64_t lists_version;
};

static bool name_receiver(const struct settings *settings, size_t index, struct error *err)
{
    if (settings->receiver_count > 1)
        error_set(err, err->code, "receiver %s: %s", settings->receivers[index].id, err->text);
    return false;
}

static void print_list(cJSON **printed, const cJSON *list)
{
    char *text = cJSON_PrintUnformatted(list);
    cJSON_Delete(*printed);
    *printed = cJSON_CreateRaw(text);
    cJSON_free(text);
}

static void print_lists(struct receiver_list *receivers, const struct settings *settings)
{
    print_list(&receivers->printed_bookmarks, settings->bookmarks);
    print_list(&receivers->printed_band_plan, settings->band_plan);
    receivers->lists_version++;
}

bool receiver_list_create(uv_loop_t *loop, struct layered_config *config,
                          struct receiver_list **receivers, struct error *err)
{
    *receivers = g_new(struct receiver_list, 1);
    **receivers = (struct receiver_list){.config = config, .dispatchers = g_ptr_array_new()};
    const struct settings *settings = settings_values(config);
    print_lists(*receivers, settings);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct dispatcher *dispatcher =
            dispatcher_create(loop, &settings->receivers[i], settings->state_dir, err);
        if (!dispatcher) {
            name_receiver(settings, i, err);
            return settings_mention_saved(config, settings->receivers[i].id, err);
        }
        g_ptr_array_add((*receivers)->dispatchers, dispatcher);
    }
    return true;
}

bool receiver_list_open_device(struct receiver_list *receivers, struct error *err)
{
    receivers->opencl = opencl_open(receiver_list_settings(receivers)->opencl, err);
    return receivers->opencl != NULL;
}

bool receiver_list_start(struct receiver_list *receivers, struct error *err)
{
    const struct settings *settings = receiver_list_settings(receivers);
    for (size_t i = 0; i < settings->receiver_count; i++)
        if (!dispatcher_start(receiver_list_dispatcher(receivers, i), receivers->opencl, err))
            return name_receiver(settings, i, err);
    return true;
}

static void stop_dispatcher(void *dispatcher)
{
    dispatcher_stop(dispatcher);
}

/* In parallel, since each stalled dongle takes a second to close. */
void receiver_list_close(struct receiver_list *receivers)
{
    g_autofree struct worker *workers = g_new0(struct worker, receivers->dispatchers->len);
    for (size_t i = 0; i < receivers->dispatchers->len; i++) {
        struct dispatcher *dispatcher = receiver_list_dispatcher(receivers, i);
        struct error ignored;
        if (!worker_start(&workers[i], "stop", stop_dispatcher, dispatcher, &ignored))
            dispatcher_stop(dispatcher);
    }
    for (size_t i = 0; i < receivers->dispatchers->len; i++)
        worker_join(&workers[i]);
    for (size_t i = 0; i < receivers->dispatchers->len; i++)
        dispatcher_close(receiver_list_dispatcher(receivers, i));
}

void receiver_list_destroy(struct receiver_list *receivers)
{
    for (size_t i = 0; i < receivers->dispatchers->len; i++)
        dispatcher_destroy(receiver_list_dispatcher(receivers, i));
    g_ptr_array_unref(receivers->dispatchers);
    cJSON_Delete(receivers->printed_bookmarks);
    cJSON_Delete(receivers->printed_band_plan);
    opencl_close(receivers->opencl);
    settings_free(receivers->config);
    g_free(receivers);
}

const struct settings *receiver_list_settings(const struct receiver_list *receivers)
{
    return settings_values(receivers->config);
}

const struct layered_config *receiver_list_config(const struct receiver_list *receivers)
{
    return receivers->config;
}

uint64_t receiver_list_lists_version(const struct receiver_list *receivers)
{
    return receivers->lists_version;
}

const struct opencl_context *receiver_list_opencl(const struct receiver_list *receivers)
{
    return receivers->opencl;
}

struct dispatcher *receiver_list_dispatcher(const struct receiver_list *receivers, size_t index)
{
    return g_ptr_array_index(receivers->dispatchers, index);
}

struct dispatcher *receiver_list_find(const struct receiver_list *receivers, const char *id)
{
    const struct settings *settings = receiver_list_settings(receivers);
    for (size_t i = 0; i < settings->receiver_count; i++)
        if (strcmp(settings->receivers[i].id, id) == 0)
            return receiver_list_dispatcher(receivers, i);
    return NULL;
}

static struct receiver *receiver_at(const struct receiver_list *receivers, size_t index)
{
    return dispatcher_receiver(receiver_list_dispatcher(receivers, index));
}

cJSON *receiver_list_config_json(const struct receiver_list *receivers, bool is_owner)
{
    struct settings in_force = *receiver_list_settings(receivers);
    g_autofree struct receiver_settings *resolved =
        g_new(struct receiver_settings, in_force.receiver_count);
    for (size_t i = 0; i < in_force.receiver_count; i++) {
        resolved[i] = receiver_in_force(receiver_at(receivers, i));
        resolved[i].groups = in_force.receivers[i].groups;
    }
    in_force.receivers = resolved;
    in_force.bookmarks = receivers->printed_bookmarks;
    in_force.band_plan = receivers->printed_band_plan;
    return settings_to_json(&in_force, is_owner);
}

static bool changes_receiver(const struct receiver_list *receivers, const struct settings *next,
                             size_t index)
{
    return !settings_same_receiver(&receiver_list_settings(receivers)->receivers[index],
                                   &next->receivers[index]);
}

/* Only receivers that change are checked, so that one with a bad tuning does not lock the others.
 */
static bool sources_accept(struct receiver_list *receivers, const struct settings *next,
                           struct error *err)
{
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver_settings resolved = next->receivers[i];
        if (changes_receiver(receivers, next, i) &&
            !receiver_resolve(receiver_at(receivers, i), &resolved, err))
            return error_set(err, ERROR_INVALID, "receivers.%s: %s", resolved.id, err->text);
    }
    return true;
}

struct layered_config *receiver_list_propose(struct receiver_list *receivers, const cJSON *patch,
                                             struct error *err)
{
    cJSON *in_force = receiver_list_config_json(receivers, true);
    struct layered_config *config = settings_patch(receivers->config, patch, in_force, err);
    cJSON_Delete(in_force);
    if (config && !sources_accept(receivers, settings_values(config), err))
        g_clear_pointer(&config, settings_free);
    return config;
}

GArray *receiver_list_new_pipelines(struct receiver_list *receivers,
                                    const struct layered_config *config)
{
    GArray *params_list = g_array_new(false, false, sizeof(struct spectrum_params));
    const struct settings *next = settings_values(config);
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver_settings resolved = next->receivers[i];
        struct spectrum_params params;
        struct error ignored;
        if (receiver_resolve(receiver_at(receivers, i), &resolved, &ignored) &&
            receiver_needs_pipeline(receiver_at(receivers, i), &resolved, &params))
            g_array_append_val(params_list, params);
    }
    return params_list;
}

bool receiver_list_check_reload(struct receiver_list *receivers,
                                const struct layered_config *config, struct error *err)
{
    const char *key =
        settings_needs_restart(receiver_list_settings(receivers), settings_values(config));
    if (key)
        return error_set(err, ERROR_CONFLICT, "a change of %s needs a restart", key);
    return sources_accept(receivers, settings_values(config), err);
}

void receiver_list_adopt(struct receiver_list *receivers, struct layered_config *config)
{
    const struct settings *next = settings_values(config);
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver_settings resolved = next->receivers[i];
        struct error err;
        if (!changes_receiver(receivers, next, i))
            continue;
        if (receiver_resolve(receiver_at(receivers, i), &resolved, &err))
            receiver_apply(receiver_at(receivers, i), &resolved);
        else /* another tuner has appeared since the check */
            log_warning("%s: %s", resolved.id, err.text);
    }
    if (!cJSON_Compare(next->bookmarks, receiver_list_settings(receivers)->bookmarks, true) ||
        !cJSON_Compare(next->band_plan, receiver_list_settings(receivers)->band_plan, true))
        print_lists(receivers, next);
    for (size_t i = 0; i < next->receiver_count; i++)
        dispatcher_set_settings(receiver_list_dispatcher(receivers, i), &next->receivers[i]);
    settings_free(receivers->config);
    receivers->config = config;
    for (size_t i = 0; i < next->receiver_count; i++)
        dispatcher_announce_settings(receiver_list_dispatcher(receivers, i));
}

#include "app/receiver_list.h"

#include <pthread.h>
#include <string.h>

#include "base/log.h"

struct receiver_list {
    struct layered_config *stack;
    struct opencl_context *opencl;
    GPtrArray *dispatchers;
    /* These lists can be long and seldom change, so they are kept as text. */
    cJSON *printed_bookmarks, *printed_band_plan;
    uint64_t lists_edition;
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
    receivers->lists_edition++;
}

bool receiver_list_create(uv_loop_t *loop, struct layered_config *stack,
                          struct receiver_list **receivers, struct error *err)
{
    *receivers = g_new(struct receiver_list, 1);
    **receivers = (struct receiver_list){.stack = stack, .dispatchers = g_ptr_array_new()};
    const struct settings *settings = settings_values(stack);
    print_lists(*receivers, settings);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct dispatcher *dispatcher = dispatcher_create(loop, &settings->receivers[i], err);
        if (!dispatcher) {
            name_receiver(settings, i, err);
            return settings_mention_saved(stack, settings->receivers[i].id, err);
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

static void *stop_dispatcher(void *dispatcher)
{
    dispatcher_stop(dispatcher);
    return NULL;
}

/* Side by side, since each stalled dongle takes a second to let go. */
void receiver_list_close(struct receiver_list *receivers)
{
    g_autofree pthread_t *threads = g_new(pthread_t, receivers->dispatchers->len);
    size_t started = 0;
    for (size_t i = 0; i < receivers->dispatchers->len; i++) {
        if (pthread_create(&threads[started], NULL, stop_dispatcher,
                           receiver_list_dispatcher(receivers, i)) == 0)
            started++;
        else
            dispatcher_stop(receiver_list_dispatcher(receivers, i));
    }
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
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
    settings_free(receivers->stack);
    g_free(receivers);
}

const struct settings *receiver_list_settings(const struct receiver_list *receivers)
{
    return settings_values(receivers->stack);
}

const struct layered_config *receiver_list_stack(const struct receiver_list *receivers)
{
    return receivers->stack;
}

uint64_t receiver_list_lists_edition(const struct receiver_list *receivers)
{
    return receivers->lists_edition;
}

const struct opencl_context *receiver_list_opencl(const struct receiver_list *receivers)
{
    return receivers->opencl;
}

struct dispatcher *receiver_list_dispatcher(const struct receiver_list *receivers, size_t index)
{
    return g_ptr_array_index(receivers->dispatchers, index);
}

size_t receiver_list_index_of(const struct receiver_list *receivers,
                              const struct dispatcher *dispatcher)
{
    guint index = 0;
    g_ptr_array_find(receivers->dispatchers, dispatcher, &index);
    return index;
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
        resolved[i].share = in_force.receivers[i].share;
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
    struct layered_config *stack = settings_patch(receivers->stack, patch, in_force, err);
    cJSON_Delete(in_force);
    if (stack && !sources_accept(receivers, settings_values(stack), err))
        g_clear_pointer(&stack, settings_free);
    return stack;
}

GArray *receiver_list_new_pipelines(struct receiver_list *receivers,
                                    const struct layered_config *stack)
{
    GArray *params_list = g_array_new(false, false, sizeof(struct spectrum_params));
    const struct settings *next = settings_values(stack);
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

bool receiver_list_check_reload(struct receiver_list *receivers, const struct layered_config *stack,
                                struct error *err)
{
    const char *key =
        settings_needs_restart(receiver_list_settings(receivers), settings_values(stack));
    if (key)
        return error_set(err, ERROR_CONFLICT, "a change of %s needs a restart", key);
    return sources_accept(receivers, settings_values(stack), err);
}

void receiver_list_adopt(struct receiver_list *receivers, struct layered_config *stack)
{
    const struct settings *next = settings_values(stack);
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
    settings_free(receivers->stack);
    receivers->stack = stack;
    for (size_t i = 0; i < next->receiver_count; i++)
        dispatcher_announce_settings(receiver_list_dispatcher(receivers, i));
}

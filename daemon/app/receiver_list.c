#include "app/receiver_list.h"

#include <pthread.h>
#include <string.h>

#include "base/log.h"

struct station {
    struct settings_stack *stack;
    struct compute *compute;
    GPtrArray *hubs;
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

static void print_lists(struct station *station, const struct settings *settings)
{
    print_list(&station->printed_bookmarks, settings->bookmarks);
    print_list(&station->printed_band_plan, settings->band_plan);
    station->lists_edition++;
}

bool station_create(uv_loop_t *loop, struct settings_stack *stack, struct station **station,
                    struct error *err)
{
    *station = g_new(struct station, 1);
    **station = (struct station){.stack = stack, .hubs = g_ptr_array_new()};
    const struct settings *settings = settings_values(stack);
    print_lists(*station, settings);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        struct hub *hub = hub_create(loop, &settings->receivers[i], err);
        if (!hub) {
            name_receiver(settings, i, err);
            return settings_mention_saved(stack, settings->receivers[i].id, err);
        }
        g_ptr_array_add((*station)->hubs, hub);
    }
    return true;
}

bool station_open_device(struct station *station, struct error *err)
{
    station->compute = compute_open(station_settings(station)->opencl, err);
    return station->compute != NULL;
}

bool station_start(struct station *station, struct error *err)
{
    const struct settings *settings = station_settings(station);
    for (size_t i = 0; i < settings->receiver_count; i++)
        if (!hub_start(station_hub(station, i), station->compute, err))
            return name_receiver(settings, i, err);
    return true;
}

static void *stop_hub(void *hub)
{
    hub_stop(hub);
    return NULL;
}

/* Side by side, since each stalled dongle takes a second to let go. */
void station_close(struct station *station)
{
    g_autofree pthread_t *threads = g_new(pthread_t, station->hubs->len);
    size_t started = 0;
    for (size_t i = 0; i < station->hubs->len; i++) {
        if (pthread_create(&threads[started], NULL, stop_hub, station_hub(station, i)) == 0)
            started++;
        else
            hub_stop(station_hub(station, i));
    }
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < station->hubs->len; i++)
        hub_close(station_hub(station, i));
}

void station_destroy(struct station *station)
{
    for (size_t i = 0; i < station->hubs->len; i++)
        hub_destroy(station_hub(station, i));
    g_ptr_array_unref(station->hubs);
    cJSON_Delete(station->printed_bookmarks);
    cJSON_Delete(station->printed_band_plan);
    compute_close(station->compute);
    settings_free(station->stack);
    g_free(station);
}

const struct settings *station_settings(const struct station *station)
{
    return settings_values(station->stack);
}

const struct settings_stack *station_stack(const struct station *station)
{
    return station->stack;
}

uint64_t station_lists_edition(const struct station *station)
{
    return station->lists_edition;
}

const struct compute *station_compute(const struct station *station)
{
    return station->compute;
}

struct hub *station_hub(const struct station *station, size_t index)
{
    return g_ptr_array_index(station->hubs, index);
}

size_t station_index_of(const struct station *station, const struct hub *hub)
{
    guint index = 0;
    g_ptr_array_find(station->hubs, hub, &index);
    return index;
}

struct hub *station_find_hub(const struct station *station, const char *id)
{
    const struct settings *settings = station_settings(station);
    for (size_t i = 0; i < settings->receiver_count; i++)
        if (strcmp(settings->receivers[i].id, id) == 0)
            return station_hub(station, i);
    return NULL;
}

static struct receiver *receiver_at(const struct station *station, size_t index)
{
    return hub_receiver(station_hub(station, index));
}

cJSON *station_config_json(const struct station *station, bool is_owner)
{
    struct settings in_force = *station_settings(station);
    g_autofree struct receiver_settings *receivers =
        g_new(struct receiver_settings, in_force.receiver_count);
    for (size_t i = 0; i < in_force.receiver_count; i++) {
        receivers[i] = receiver_in_force(receiver_at(station, i));
        receivers[i].share = in_force.receivers[i].share;
    }
    in_force.receivers = receivers;
    in_force.bookmarks = station->printed_bookmarks;
    in_force.band_plan = station->printed_band_plan;
    return settings_to_json(&in_force, is_owner);
}

static bool changes_receiver(const struct station *station, const struct settings *next,
                             size_t index)
{
    return !settings_same_receiver(&station_settings(station)->receivers[index],
                                   &next->receivers[index]);
}

/* Only receivers that change are checked, so that one with a bad tuning does not lock the others.
 */
static bool sources_accept(struct station *station, const struct settings *next, struct error *err)
{
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver_settings resolved = next->receivers[i];
        if (changes_receiver(station, next, i) &&
            !receiver_resolve(receiver_at(station, i), &resolved, err))
            return error_set(err, ERROR_INVALID, "receivers.%s: %s", resolved.id, err->text);
    }
    return true;
}

struct settings_stack *station_propose(struct station *station, const cJSON *patch,
                                       struct error *err)
{
    cJSON *in_force = station_config_json(station, true);
    struct settings_stack *stack = settings_patch(station->stack, patch, in_force, err);
    cJSON_Delete(in_force);
    if (stack && !sources_accept(station, settings_values(stack), err))
        g_clear_pointer(&stack, settings_free);
    return stack;
}

GArray *station_new_pipelines(struct station *station, const struct settings_stack *stack)
{
    GArray *recipes = g_array_new(false, false, sizeof(struct recipe));
    const struct settings *next = settings_values(stack);
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver_settings resolved = next->receivers[i];
        struct recipe recipe;
        struct error ignored;
        if (receiver_resolve(receiver_at(station, i), &resolved, &ignored) &&
            receiver_needs_pipeline(receiver_at(station, i), &resolved, &recipe))
            g_array_append_val(recipes, recipe);
    }
    return recipes;
}

bool station_check_reload(struct station *station, const struct settings_stack *stack,
                          struct error *err)
{
    const char *key = settings_needs_restart(station_settings(station), settings_values(stack));
    if (key)
        return error_set(err, ERROR_CONFLICT, "a change of %s needs a restart", key);
    return sources_accept(station, settings_values(stack), err);
}

void station_adopt(struct station *station, struct settings_stack *stack)
{
    const struct settings *next = settings_values(stack);
    for (size_t i = 0; i < next->receiver_count; i++) {
        struct receiver_settings resolved = next->receivers[i];
        struct error err;
        if (!changes_receiver(station, next, i))
            continue;
        if (receiver_resolve(receiver_at(station, i), &resolved, &err))
            receiver_apply(receiver_at(station, i), &resolved);
        else /* another tuner has appeared since the check */
            log_warning("%s: %s", resolved.id, err.text);
    }
    if (!cJSON_Compare(next->bookmarks, station_settings(station)->bookmarks, true) ||
        !cJSON_Compare(next->band_plan, station_settings(station)->band_plan, true))
        print_lists(station, next);
    settings_free(station->stack);
    station->stack = stack;
    for (size_t i = 0; i < next->receiver_count; i++)
        hub_announce_settings(station_hub(station, i));
}

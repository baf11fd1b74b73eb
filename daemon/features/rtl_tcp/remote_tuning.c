#include <math.h>

#include "app/config_changes.h"
#include "base/log.h"
#include "features/rtl_tcp/server.h"

enum {
    GATHER_MS = 10, /* clients send their whole tuning as a burst of commands */
    PAUSE_MS = 100, /* between two changes */
};

const char *remote_tuning_obstacle(const struct share_server *server)
{
    if (!dispatcher_status(server->dispatcher)->source.is_tunable)
        return "this source cannot be tuned";
    if (!share_settings_of(dispatcher_settings(server->dispatcher))->share_tuning)
        return "share_tuning is off";
    return dispatcher_params(server->dispatcher)->is_sweeping ? "the receiver is sweeping" : NULL;
}

static cJSON *value_json(enum command_key key, double value)
{
    static const char *const branches[] = {"off", "i", "q"};
    if (key == COMMAND_DIRECT_SAMPLING)
        return cJSON_CreateString(branches[(int)value]);
    return isnan(value) ? cJSON_CreateString("agc") : cJSON_CreateNumber(value);
}

static cJSON *patch_json(const struct share_server *server)
{
    cJSON *patch = cJSON_CreateObject();
    cJSON *values = cJSON_AddObjectToObject(cJSON_AddObjectToObject(patch, "receivers"),
                                            dispatcher_id(server->dispatcher));
    unsigned keys = server->underway;
    /* Entering or leaving direct sampling is valid only together with its frequency. */
    if (keys == 1U << COMMAND_DIRECT_SAMPLING)
        keys |= server->retrying & 1U << COMMAND_FREQUENCY;
    for (enum command_key key = 0; key < COMMAND_NOTHING; key++)
        if (keys & 1U << key)
            cJSON_AddItemToObject(values, command_key_names[key],
                                  value_json(key, server->values[key]));
    return patch;
}

static unsigned first_of(unsigned keys)
{
    return keys & -keys;
}

static void on_due(uv_timer_t *timer);

static void on_done(void *context, const struct error *refusal)
{
    struct share_server *server = context;
    if (!refusal) {
        server->changes++;
    } else if (server->underway != first_of(server->underway)) {
        server->retrying = server->underway;
    } else {
        server->changes_refused++;
        share_log(server, log_warning, "refused a command: %s", refusal->text);
    }
    server->underway = 0;
    uv_timer_start(&server->tuning_timer, on_due, PAUSE_MS, 0);
}

static void on_due(uv_timer_t *timer)
{
    struct share_server *server = timer->data;
    if (remote_tuning_obstacle(server))
        server->waiting = server->retrying = 0;
    server->underway = server->retrying ? first_of(server->retrying) : server->waiting;
    server->waiting &= ~server->underway;
    server->retrying &= ~server->underway;
    if (server->underway)
        config_changes_apply(server->app->config_changes, patch_json(server), false, on_done,
                             server);
}

void remote_tuning_take(struct share_server *server, struct tuning_command command)
{
    server->commands++;
    if (remote_tuning_obstacle(server) || command.key == COMMAND_NOTHING) {
        server->commands_ignored++;
        return;
    }
    server->values[command.key] = command.value;
    server->waiting |= 1U << command.key;
    if (!server->underway && !uv_is_active((uv_handle_t *)&server->tuning_timer))
        uv_timer_start(&server->tuning_timer, on_due, GATHER_MS, 0);
}

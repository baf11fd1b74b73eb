#include "features/rtl_tcp/remote_tuning.h"

#include <math.h>

#include "app/config_changes.h"
#include "base/log.h"
#include "base/quantity.h"
#include "features/rtl_tcp/share_settings.h"

enum {
    GATHER_MS = 10, /* clients send their whole tuning as a burst of commands */
    PAUSE_MS = 100, /* between two changes */
};

struct remote_tuning {
    struct app *app;
    struct dispatcher *dispatcher;
    struct share_log *log;
    struct remote_tuning_counts counts;

    uv_timer_t timer;
    double values[COMMAND_NOTHING];
    /* Sets of keys, as bits. A change is all or nothing, so the keys of a refused one are
     * tried again one by one. */
    unsigned waiting, underway, retrying;
};

/* NULL if there is none. */
static const char *reason_to_ignore(const struct remote_tuning *remote)
{
    if (!dispatcher_status(remote->dispatcher)->source.is_tunable)
        return "this source cannot be tuned";
    if (!share_settings_of(dispatcher_settings(remote->dispatcher))->share_tuning)
        return "share_tuning is off";
    return dispatcher_params(remote->dispatcher)->is_sweeping ? "the receiver is sweeping" : NULL;
}

static cJSON *value_json(enum command_key key, double value)
{
    static const char *const branches[] = {"off", "i", "q"};
    if (key == COMMAND_DIRECT_SAMPLING)
        return cJSON_CreateString(branches[(int)value]);
    return isnan(value) ? cJSON_CreateString("auto") : cJSON_CreateNumber(value);
}

static cJSON *patch_json(const struct remote_tuning *remote)
{
    cJSON *patch = cJSON_CreateObject();
    cJSON *values = cJSON_AddObjectToObject(cJSON_AddObjectToObject(patch, "receivers"),
                                            dispatcher_id(remote->dispatcher));
    unsigned keys = remote->underway;
    /* Entering or leaving direct sampling is valid only together with its frequency. */
    if (keys == 1U << COMMAND_DIRECT_SAMPLING)
        keys |= remote->retrying & 1U << COMMAND_FREQUENCY;
    for (enum command_key key = 0; key < COMMAND_NOTHING; key++)
        if (keys & 1U << key)
            cJSON_AddItemToObject(values, command_key_names[key],
                                  value_json(key, remote->values[key]));
    return patch;
}

static unsigned first_of(unsigned keys)
{
    return keys & -keys;
}

static void on_due(uv_timer_t *timer);

static void on_done(void *context, const struct error *refusal)
{
    struct remote_tuning *remote = context;
    if (!refusal) {
        remote->counts.changes++;
    } else if (remote->underway != first_of(remote->underway)) {
        remote->retrying = remote->underway;
    } else {
        remote->counts.changes_refused++;
        share_log(remote->log, log_warning, "refused a command: %s", refusal->text);
    }
    remote->underway = 0;
    uv_timer_start(&remote->timer, on_due, PAUSE_MS, 0);
}

static void on_due(uv_timer_t *timer)
{
    struct remote_tuning *remote = timer->data;
    if (!remote_tuning_obeys(remote))
        remote->waiting = remote->retrying = 0;
    remote->underway = remote->retrying ? first_of(remote->retrying) : remote->waiting;
    remote->waiting &= ~remote->underway;
    remote->retrying &= ~remote->underway;
    if (remote->underway)
        config_changes_apply_unsaved(remote->app->config_changes, patch_json(remote), on_done,
                                     remote);
}

/* A client that assumes another tuning decodes nothing, and has no way to find out why. */
static void warn_of_mismatch(struct remote_tuning *remote, struct tuning_command command,
                             const char *reason)
{
    const struct iq_tuning *tuning = &dispatcher_params(remote->dispatcher)->tuning;
    bool is_rate = command.key == COMMAND_SAMPLE_RATE;
    double actual = is_rate ? tuning->sample_rate_hz : tuning->frequency_hz;
    const char *unit = is_rate ? "S/s" : "Hz";
    if ((is_rate || command.key == COMMAND_FREQUENCY) && fabs(command.value - actual) >= 1)
        share_log(remote->log, log_warning, "a client asks for %s and gets %s: %s",
                  quantity_format(command.value, unit).text,
                  quantity_format(round(actual), unit).text, reason);
}

void remote_tuning_take(struct remote_tuning *remote, struct tuning_command command)
{
    const char *reason = reason_to_ignore(remote);
    remote->counts.commands++;
    if (reason)
        warn_of_mismatch(remote, command, reason);
    if (reason || command.key == COMMAND_NOTHING) {
        remote->counts.commands_ignored++;
        return;
    }
    remote->values[command.key] = command.value;
    remote->waiting |= 1U << command.key;
    if (!remote->underway && !uv_is_active((uv_handle_t *)&remote->timer))
        uv_timer_start(&remote->timer, on_due, GATHER_MS, 0);
}

struct remote_tuning *remote_tuning_create(struct app *app, struct dispatcher *dispatcher,
                                           struct share_log *log)
{
    struct remote_tuning *remote = g_new(struct remote_tuning, 1);
    *remote = (struct remote_tuning){.app = app, .dispatcher = dispatcher, .log = log};
    uv_timer_init(app->loop, &remote->timer);
    remote->timer.data = remote;
    return remote;
}

void remote_tuning_close(struct remote_tuning *remote)
{
    uv_close((uv_handle_t *)&remote->timer, NULL);
}

void remote_tuning_destroy(struct remote_tuning *remote)
{
    g_free(remote);
}

bool remote_tuning_obeys(const struct remote_tuning *remote)
{
    return !reason_to_ignore(remote);
}

struct remote_tuning_counts remote_tuning_get_counts(const struct remote_tuning *remote)
{
    return remote->counts;
}

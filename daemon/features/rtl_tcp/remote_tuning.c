#include "features/rtl_tcp/remote_tuning.h"

#include <math.h>

#include "app/config_changes.h"
#include "base/log.h"
#include "base/quantity.h"

enum {
    GATHER_MS = 10, /* clients send their whole tuning as a burst of commands */
    PAUSE_MS = 100, /* between two changes */
};

struct remote_tuning {
    struct app *app;
    size_t index;
    struct log_limit *log_limit;
    struct remote_tuning_counts counts;

    uv_timer_t timer;
    double values[COMMAND_NOTHING];
    /* Sets of keys, as bits. A change is all or nothing, so the keys of a refused one become
     * suspects, and are tried again one by one. */
    unsigned waiting, underway, suspects;
};

static const struct receiver_settings *settings_of(const struct remote_tuning *remote_tuning)
{
    return &receiver_list_settings(remote_tuning->app->receivers)->receivers[remote_tuning->index];
}

static struct dispatcher *dispatcher_of(const struct remote_tuning *remote_tuning)
{
    return receiver_list_dispatcher(remote_tuning->app->receivers, remote_tuning->index);
}

/* NULL if there is none. */
static const char *reason_to_ignore(const struct remote_tuning *remote_tuning)
{
    if (!dispatcher_status(dispatcher_of(remote_tuning))->source.is_tunable)
        return "this source cannot be tuned";
    if (!settings_of(remote_tuning)->share.may_tune)
        return "share_tuning is off";
    return dispatcher_params(dispatcher_of(remote_tuning))->is_sweeping ? "the receiver is sweeping"
                                                                        : NULL;
}

static cJSON *value_json(enum command_key key, double value)
{
    static const char *const branches[] = {"off", "i", "q"};
    if (key == COMMAND_DIRECT_SAMPLING)
        return cJSON_CreateString(branches[(int)value]);
    return isnan(value) ? cJSON_CreateString("auto") : cJSON_CreateNumber(value);
}

static cJSON *patch_json(const struct remote_tuning *remote_tuning)
{
    cJSON *patch = cJSON_CreateObject();
    cJSON *values = cJSON_AddObjectToObject(cJSON_AddObjectToObject(patch, "receivers"),
                                            settings_of(remote_tuning)->id);
    unsigned keys = remote_tuning->underway;
    /* Entering or leaving direct sampling is valid only together with its frequency. */
    if (keys == 1U << COMMAND_DIRECT_SAMPLING)
        keys |= remote_tuning->suspects & 1U << COMMAND_FREQUENCY;
    for (enum command_key key = 0; key < COMMAND_NOTHING; key++)
        if (keys & 1U << key)
            cJSON_AddItemToObject(values, command_key_names[key],
                                  value_json(key, remote_tuning->values[key]));
    return patch;
}

static unsigned first_of(unsigned keys)
{
    return keys & -keys;
}

static void on_due(uv_timer_t *timer);

static void on_done(void *context, const struct error *refusal)
{
    struct remote_tuning *remote_tuning = context;
    if (!refusal) {
        remote_tuning->counts.changes++;
    } else if (remote_tuning->underway != first_of(remote_tuning->underway)) {
        remote_tuning->suspects = remote_tuning->underway;
    } else {
        remote_tuning->counts.changes_refused++;
        remark(remote_tuning->log_limit, log_warning, "refused a command: %s", refusal->text);
    }
    remote_tuning->underway = 0;
    uv_timer_start(&remote_tuning->timer, on_due, PAUSE_MS, 0);
}

static void on_due(uv_timer_t *timer)
{
    struct remote_tuning *remote_tuning = timer->data;
    if (!remote_tuning_obeys(remote_tuning))
        remote_tuning->waiting = remote_tuning->suspects = 0;
    remote_tuning->underway =
        remote_tuning->suspects ? first_of(remote_tuning->suspects) : remote_tuning->waiting;
    remote_tuning->waiting &= ~remote_tuning->underway;
    remote_tuning->suspects &= ~remote_tuning->underway;
    if (remote_tuning->underway)
        config_changes_apply_unsaved(remote_tuning->app->config_changes, patch_json(remote_tuning),
                                     on_done, remote_tuning);
}

/* A client that assumes another tuning decodes nothing, and has no way to find out why. */
static void remark_on_mismatch(struct remote_tuning *remote_tuning, struct command command,
                               const char *reason)
{
    const struct iq_tuning *tuning = &dispatcher_params(dispatcher_of(remote_tuning))->tuning;
    bool is_rate = command.key == COMMAND_SAMPLE_RATE;
    double actual = is_rate ? tuning->sample_rate_hz : tuning->frequency_hz;
    const char *unit = is_rate ? "S/s" : "Hz";
    if ((is_rate || command.key == COMMAND_FREQUENCY) && fabs(command.value - actual) >= 1)
        remark(remote_tuning->log_limit, log_warning, "a client asks for %s and gets %s: %s",
               quantity_format(command.value, unit).text, quantity_format(round(actual), unit).text,
               reason);
}

void remote_tuning_take(struct remote_tuning *remote_tuning, struct command command)
{
    const char *reason = reason_to_ignore(remote_tuning);
    remote_tuning->counts.commands++;
    if (reason)
        remark_on_mismatch(remote_tuning, command, reason);
    if (reason || command.key == COMMAND_NOTHING) {
        remote_tuning->counts.commands_ignored++;
        return;
    }
    remote_tuning->values[command.key] = command.value;
    remote_tuning->waiting |= 1U << command.key;
    if (!remote_tuning->underway && !uv_is_active((uv_handle_t *)&remote_tuning->timer))
        uv_timer_start(&remote_tuning->timer, on_due, GATHER_MS, 0);
}

struct remote_tuning *remote_tuning_create(struct app *app, size_t index,
                                           struct log_limit *log_limit)
{
    struct remote_tuning *remote_tuning = g_new(struct remote_tuning, 1);
    *remote_tuning = (struct remote_tuning){.app = app, .index = index, .log_limit = log_limit};
    uv_timer_init(app->loop, &remote_tuning->timer);
    remote_tuning->timer.data = remote_tuning;
    return remote_tuning;
}

void remote_tuning_close(struct remote_tuning *remote_tuning)
{
    uv_close((uv_handle_t *)&remote_tuning->timer, NULL);
}

void remote_tuning_destroy(struct remote_tuning *remote_tuning)
{
    g_free(remote_tuning);
}

bool remote_tuning_obeys(const struct remote_tuning *remote_tuning)
{
    return !reason_to_ignore(remote_tuning);
}

struct remote_tuning_counts remote_tuning_get_counts(const struct remote_tuning *remote_tuning)
{
    return remote_tuning->counts;
}

#include "features/rtl_tcp/remote_tuning.h"

#include <math.h>

#include "app/config_changes.h"
#include "base/log.h"
#include "base/quantity.h"

enum {
    GATHER_MS = 10, /* clients send their whole tuning as a burst of commands */
    PAUSE_MS = 100, /* between two changes */
};

struct steering {
    struct services *services;
    size_t index;
    struct remarks *remarks;
    struct steering_counts counts;

    uv_timer_t timer;
    double values[WISH_NOTHING];
    /* Sets of keys, as bits. A change is all or nothing, so the keys of a refused one become
     * suspects, and are tried again one by one. */
    unsigned waiting, underway, suspects;
};

static const struct receiver_settings *settings_of(const struct steering *steering)
{
    return &station_settings(steering->services->station)->receivers[steering->index];
}

static struct hub *hub_of(const struct steering *steering)
{
    return station_hub(steering->services->station, steering->index);
}

/* NULL if there is none. */
static const char *reason_to_ignore(const struct steering *steering)
{
    if (!hub_status(hub_of(steering))->source.is_tunable)
        return "this source cannot be tuned";
    if (!settings_of(steering)->share.may_tune)
        return "share_tuning is off";
    return hub_recipe(hub_of(steering))->is_sweeping ? "the receiver is sweeping" : NULL;
}

static cJSON *value_json(enum wish_key key, double value)
{
    static const char *const branches[] = {"off", "i", "q"};
    if (key == WISH_DIRECT_SAMPLING)
        return cJSON_CreateString(branches[(int)value]);
    return isnan(value) ? cJSON_CreateString("auto") : cJSON_CreateNumber(value);
}

static cJSON *patch_json(const struct steering *steering)
{
    cJSON *patch = cJSON_CreateObject();
    cJSON *values = cJSON_AddObjectToObject(cJSON_AddObjectToObject(patch, "receivers"),
                                            settings_of(steering)->id);
    unsigned keys = steering->underway;
    /* Entering or leaving direct sampling is valid only together with its frequency. */
    if (keys == 1U << WISH_DIRECT_SAMPLING)
        keys |= steering->suspects & 1U << WISH_FREQUENCY;
    for (enum wish_key key = 0; key < WISH_NOTHING; key++)
        if (keys & 1U << key)
            cJSON_AddItemToObject(values, wish_key_names[key],
                                  value_json(key, steering->values[key]));
    return patch;
}

static unsigned first_of(unsigned keys)
{
    return keys & -keys;
}

static void on_due(uv_timer_t *timer);

static void on_done(void *context, const struct error *refusal)
{
    struct steering *steering = context;
    if (!refusal) {
        steering->counts.changes++;
    } else if (steering->underway != first_of(steering->underway)) {
        steering->suspects = steering->underway;
    } else {
        steering->counts.changes_refused++;
        remark(steering->remarks, log_warning, "refused a command: %s", refusal->text);
    }
    steering->underway = 0;
    uv_timer_start(&steering->timer, on_due, PAUSE_MS, 0);
}

static void on_due(uv_timer_t *timer)
{
    struct steering *steering = timer->data;
    if (!steering_obeys(steering))
        steering->waiting = steering->suspects = 0;
    steering->underway = steering->suspects ? first_of(steering->suspects) : steering->waiting;
    steering->waiting &= ~steering->underway;
    steering->suspects &= ~steering->underway;
    if (steering->underway)
        config_changes_apply_unsaved(steering->services->config_changes, patch_json(steering),
                                     on_done, steering);
}

/* A client that assumes another tuning decodes nothing, and has no way to find out why. */
static void remark_on_mismatch(struct steering *steering, struct wish wish, const char *reason)
{
    const struct iq_tuning *tuning = &hub_recipe(hub_of(steering))->tuning;
    bool is_rate = wish.key == WISH_SAMPLE_RATE;
    double actual = is_rate ? tuning->sample_rate_hz : tuning->frequency_hz;
    const char *unit = is_rate ? "S/s" : "Hz";
    if ((is_rate || wish.key == WISH_FREQUENCY) && fabs(wish.value - actual) >= 1)
        remark(steering->remarks, log_warning, "a client asks for %s and gets %s: %s",
               quantity_format(wish.value, unit).text, quantity_format(round(actual), unit).text,
               reason);
}

void steering_take(struct steering *steering, struct wish wish)
{
    const char *reason = reason_to_ignore(steering);
    steering->counts.commands++;
    if (reason)
        remark_on_mismatch(steering, wish, reason);
    if (reason || wish.key == WISH_NOTHING) {
        steering->counts.commands_ignored++;
        return;
    }
    steering->values[wish.key] = wish.value;
    steering->waiting |= 1U << wish.key;
    if (!steering->underway && !uv_is_active((uv_handle_t *)&steering->timer))
        uv_timer_start(&steering->timer, on_due, GATHER_MS, 0);
}

struct steering *steering_create(struct services *services, size_t index, struct remarks *remarks)
{
    struct steering *steering = g_new(struct steering, 1);
    *steering = (struct steering){.services = services, .index = index, .remarks = remarks};
    uv_timer_init(services->loop, &steering->timer);
    steering->timer.data = steering;
    return steering;
}

void steering_close(struct steering *steering)
{
    uv_close((uv_handle_t *)&steering->timer, NULL);
}

void steering_destroy(struct steering *steering)
{
    g_free(steering);
}

bool steering_obeys(const struct steering *steering)
{
    return !reason_to_ignore(steering);
}

struct steering_counts steering_get_counts(const struct steering *steering)
{
    return steering->counts;
}

#include "features/emitters/receiver_emitters.h"

#include "base/clock.h"
#include "features/emitters/labeller.h"

/* NTP slews the monotonic clock too, so the two part only when the clock is set. */
static const double least_clock_step_s = 0.1;

struct listener {
    emitters_listener *call;
    void *context;
};

struct inventory *emitters_inventory(const struct app *app, const struct dispatcher *dispatcher)
{
    const struct receiver_emitters *emitters = feature_state(app, &emitters_feature, dispatcher);
    return emitters->inventory;
}

void emitters_listen(const struct app *app, const struct dispatcher *dispatcher,
                     emitters_listener *listener, void *context)
{
    struct receiver_emitters *emitters = feature_state(app, &emitters_feature, dispatcher);
    g_array_append_vals(emitters->listeners, &(struct listener){listener, context}, 1);
}

static void wake_loop(void *wake)
{
    uv_async_send(wake);
}

static void on_wake(uv_async_t *wake)
{
    const struct receiver_emitters *emitters = wake->data;
    struct emitter_notice notice;
    while (inventory_take_notice(emitters->inventory, &notice)) {
        for (guint i = 0; i < emitters->listeners->len; i++) {
            const struct listener *each = &g_array_index(emitters->listeners, struct listener, i);
            each->call(each->context, &notice);
        }
    }
}

static void follow_clock(struct receiver_emitters *emitters)
{
    double before_s = clock_monotonic_s(), offset_s = clock_utc_s() - before_s;
    /* The thread may have been held up between the two readings. */
    if (clock_monotonic_s() - before_s > least_clock_step_s / 10)
        return;
    if (fabs(offset_s - emitters->clock_offset_s) > least_clock_step_s)
        inventory_shift_clock(emitters->inventory, offset_s - emitters->clock_offset_s);
    emitters->clock_offset_s = offset_s;
}

void receiver_emitters_on_change(void *state, unsigned changes)
{
    struct receiver_emitters *emitters = state;
    const struct receiver_settings *settings = dispatcher_settings(emitters->dispatcher);
    if (changes & CHANGE_SETTINGS) {
        const struct emitter_settings *own = receiver_settings_of(settings, &emitter_setting_group);
        const struct event_settings *events = receiver_settings_of(settings, &event_setting_group);
        inventory_configure(emitters->inventory, own->learning_s, events->event_margin_db);
    }
    if (changes & CHANGE_TICK) {
        follow_clock(emitters);
        inventory_flush_if_idle(emitters->inventory);
    }
}

bool receiver_emitters_open(void *state, struct app *app, struct dispatcher *dispatcher,
                            struct error *err)
{
    struct receiver_emitters *emitters = state;
    struct inventory *inventory = inventory_create(0);
    *emitters = (struct receiver_emitters){
        .app = app,
        .dispatcher = dispatcher,
        .pipeline = feature_state(app, &events_feature, dispatcher),
        .inventory = inventory,
        .store = emitter_store_open(dispatcher_folder(dispatcher), inventory, err),
        .labeller = inventory_labeller(inventory),
        .clock_offset_s = clock_utc_s() - clock_monotonic_s(),
        .listeners = g_array_new(false, false, sizeof(struct listener))};
    uv_async_init(app->loop, &emitters->wake, on_wake);
    emitters->wake.data = emitters;
    inventory_set_waker(inventory, wake_loop, &emitters->wake);
    receiver_emitters_on_change(emitters, CHANGE_SETTINGS);
    event_pipeline_set_labeller(emitters->pipeline, &emitters->labeller);
    if (emitters->store)
        emitters->from_history = from_history_open(app, dispatcher, inventory);
    return emitters->store;
}

void receiver_emitters_close(void *state)
{
    struct receiver_emitters *emitters = state;
    event_pipeline_drain(emitters->pipeline);
    if (emitters->from_history)
        from_history_stop(emitters->from_history);
    inventory_flush(emitters->inventory);
    inventory_set_waker(emitters->inventory, NULL, NULL);
    /* The states are stored, so an alert that is not raised now never is. */
    on_wake(&emitters->wake);
    if (emitters->store)
        emitter_store_close(emitters->store);
    g_clear_pointer(&emitters->from_history, from_history_close);
    uv_close((uv_handle_t *)&emitters->wake, NULL);
}

void receiver_emitters_destroy(void *state)
{
    struct receiver_emitters *emitters = state;
    event_pipeline_set_labeller(emitters->pipeline, NULL);
    emitter_store_destroy(emitters->store);
    inventory_destroy(emitters->inventory);
    g_array_unref(emitters->listeners);
}

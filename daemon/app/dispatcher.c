#include "app/dispatcher.h"

#include <string.h>

#include "receiver/frame_queue.h"

enum {
    TICK_MS = 1000
};

struct hub {
    struct receiver *receiver;
    uv_async_t wake;
    uv_timer_t tick;
    struct receiver_status status;
    uint64_t announced_dropped;
    bool has_announced_sweep;
    struct frame *latest[LANE_COUNT];
    GQueue listeners[LANE_COUNT];
    bool is_behind;
    GList *next_to_call; /* kept valid while callbacks remove listeners */
};

static struct hub_listener *advance(struct hub *hub)
{
    GList *link = hub->next_to_call;
    hub->next_to_call = link ? link->next : NULL;
    return link ? link->data : NULL;
}

static void call_listeners(struct hub *hub, unsigned news)
{
    for (enum lane lane = LANE_MAIN; news && lane < LANE_COUNT; lane++) {
        hub->next_to_call = hub->listeners[lane].head;
        for (struct hub_listener *listener; (listener = advance(hub));)
            if (listener->on_news)
                listener->on_news(listener->context, news);
    }
}

static void announce(struct hub *hub, unsigned news)
{
    if (news & HUB_STATUS && hub->status.source.state != SOURCE_RUNNING)
        call_listeners(hub, HUB_SILENCE);
    call_listeners(hub, news);
}

/* Takes the reference. */
static void distribute(struct hub *hub, enum lane lane, struct frame *frame)
{
    frame_unref(hub->latest[lane]);
    hub->latest[lane] = frame;
    hub->is_behind = receiver_has_frame(hub->receiver, lane);
    hub->next_to_call = hub->listeners[lane].head;
    for (struct hub_listener *listener; (listener = advance(hub));)
        if (listener->on_frame)
            listener->on_frame(listener->context, frame);
}

static unsigned refresh_status(struct hub *hub)
{
    struct source_status before = hub->status.source;
    receiver_get_status(hub->receiver, &hub->status);
    const struct source_status *now = &hub->status.source;

    for (enum lane lane = LANE_MAIN + 1; lane < LANE_COUNT; lane++)
        if (!hub->status.is_lane_active[lane] && now->state != SOURCE_ENDED)
            g_clear_pointer(&hub->latest[lane], frame_unref);

    bool has_new_state =
        before.state != now->state || strcmp(before.public_error, now->public_error) != 0;
    bool has_new_device = strcmp(before.name, now->name) != 0 ||
                          before.gain_count != now->gain_count ||
                          before.frequency_count != now->frequency_count ||
                          before.frequencies[0].high_hz != now->frequencies[0].high_hz;
    return (has_new_state ? HUB_STATUS : 0) | (has_new_device ? HUB_SETTINGS : 0);
}

static void on_wake(uv_async_t *wake)
{
    struct hub *hub = wake->data;
    enum lane lane = LANE_MAIN;
    struct frame *frame = NULL;
    /* Bounded, so that a fast pipe cannot keep the loop from its sockets. */
    for (int taken = 0; taken < OUTBOX_FRAMES && (frame = receiver_take(hub->receiver, &lane));
         taken++)
        distribute(hub, lane, frame);
    if (frame)
        uv_async_send(wake);
    announce(hub, refresh_status(hub));
}

static void on_tick(uv_timer_t *tick)
{
    struct hub *hub = tick->data;
    unsigned news = HUB_TICK | refresh_status(hub);
    if (hub->status.recipe.is_sweeping && hub->status.source.state == SOURCE_RUNNING)
        news |= HUB_SWEEP;
    if (hub->status.samples_dropped != hub->announced_dropped)
        news |= HUB_STATUS;
    hub->announced_dropped = hub->status.samples_dropped;
    announce(hub, news);
}

static void wake_from_any_thread(void *context)
{
    struct hub *hub = context;
    uv_async_send(&hub->wake);
}

struct hub *hub_create(uv_loop_t *loop, const struct receiver_settings *settings, struct error *err)
{
    struct receiver *receiver = receiver_create(settings, err);
    if (!receiver)
        return NULL;
    struct hub *hub = g_new0(struct hub, 1);
    hub->receiver = receiver;
    uv_async_init(loop, &hub->wake, on_wake);
    uv_timer_init(loop, &hub->tick);
    hub->wake.data = hub->tick.data = hub;
    hub->has_announced_sweep = hub_recipe(hub)->is_sweeping;
    refresh_status(hub);
    return hub;
}

bool hub_start(struct hub *hub, const struct compute *compute, struct error *err)
{
    uv_timer_start(&hub->tick, on_tick, TICK_MS, TICK_MS);
    return receiver_start(hub->receiver, compute, wake_from_any_thread, hub, err);
}

void hub_stop(struct hub *hub)
{
    receiver_stop(hub->receiver);
}

void hub_close(struct hub *hub)
{
    uv_close((uv_handle_t *)&hub->wake, NULL);
    uv_close((uv_handle_t *)&hub->tick, NULL);
}

void hub_destroy(struct hub *hub)
{
    receiver_destroy(hub->receiver);
    for (enum lane lane = LANE_MAIN; lane < LANE_COUNT; lane++)
        frame_unref(hub->latest[lane]);
    g_free(hub);
}

struct receiver *hub_receiver(const struct hub *hub)
{
    return hub->receiver;
}

const struct recipe *hub_recipe(const struct hub *hub)
{
    return receiver_recipe(hub->receiver);
}

const struct receiver_status *hub_status(const struct hub *hub)
{
    return &hub->status;
}

bool hub_is_behind(const struct hub *hub)
{
    return hub->is_behind;
}

struct frame *hub_latest(const struct hub *hub, enum lane lane)
{
    struct frame *frame = hub->latest[lane];
    const struct source_status *source = &hub->status.source;
    if (!frame || source->state == SOURCE_ENDED)
        return frame;
    bool is_cut_off =
        source->state == SOURCE_WAITING || (source->state == SOURCE_STALLED && source->is_radio);
    return !is_cut_off && frame->info.generation == hub_recipe(hub)->tuning.generation ? frame
                                                                                       : NULL;
}

void hub_listen(struct hub *hub, enum lane lane, struct hub_listener *listener)
{
    listener->hub = hub;
    listener->lane = lane;
    listener->link = (GList){.data = listener};
    g_queue_push_tail_link(&hub->listeners[lane], &listener->link);
    if (hub->listeners[lane].length == 1)
        receiver_want_lane(hub->receiver, lane, true);
}

void hub_unlisten(struct hub_listener *listener)
{
    struct hub *hub = g_steal_pointer(&listener->hub);
    if (!hub)
        return;
    if (hub->next_to_call == &listener->link)
        advance(hub);
    g_queue_unlink(&hub->listeners[listener->lane], &listener->link);
    if (hub->listeners[listener->lane].length == 0)
        receiver_want_lane(hub->receiver, listener->lane, false);
}

void hub_announce_settings(struct hub *hub)
{
    bool concerns_sweep = hub->has_announced_sweep || hub_recipe(hub)->is_sweeping;
    hub->has_announced_sweep = hub_recipe(hub)->is_sweeping;
    announce(hub, HUB_SETTINGS | (concerns_sweep ? HUB_SWEEP : 0) | refresh_status(hub));
}

void hub_touch(struct hub *hub, enum lane lane)
{
    receiver_want_lane(hub->receiver, lane, hub->listeners[lane].length > 0);
}

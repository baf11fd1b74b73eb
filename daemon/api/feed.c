#include "api/feed.h"

#include <string.h>

#include "receiver/outbox.h"

enum {
    TICK_MS = 1000
};

struct feed {
    struct receiver *receiver;
    uv_async_t wake;
    uv_timer_t tick;
    struct receiver_status status;
    uint64_t announced_dropped;
    struct frame *latest[LANE_COUNT];
    GQueue listeners[LANE_COUNT];
    GList *next_to_call; /* kept valid while callbacks remove listeners */
};

static struct feed_listener *advance(struct feed *feed)
{
    GList *link = feed->next_to_call;
    feed->next_to_call = link ? link->next : NULL;
    return link ? link->data : NULL;
}

static void announce(struct feed *feed, unsigned news)
{
    for (enum lane lane = LANE_MAIN; news && lane < LANE_COUNT; lane++) {
        feed->next_to_call = feed->listeners[lane].head;
        for (struct feed_listener *listener; (listener = advance(feed));)
            if (listener->on_news)
                listener->on_news(listener->context, news);
    }
}

/* Takes the reference. */
static void distribute(struct feed *feed, enum lane lane, struct frame *frame)
{
    frame_unref(feed->latest[lane]);
    feed->latest[lane] = frame;
    feed->next_to_call = feed->listeners[lane].head;
    for (struct feed_listener *listener; (listener = advance(feed));)
        if (listener->on_frame)
            listener->on_frame(listener->context, frame);
}

static unsigned refresh_status(struct feed *feed)
{
    struct source_status before = feed->status.source;
    receiver_get_status(feed->receiver, &feed->status);
    const struct source_status *now = &feed->status.source;

    for (enum lane lane = LANE_MAIN + 1; lane < LANE_COUNT; lane++)
        if (!feed->status.is_lane_active[lane] && now->state != SOURCE_ENDED)
            g_clear_pointer(&feed->latest[lane], frame_unref);

    bool has_new_state =
        before.state != now->state || strcmp(before.public_error, now->public_error) != 0;
    bool has_new_device = strcmp(before.name, now->name) != 0 ||
                          before.gain_count != now->gain_count ||
                          before.frequency_count != now->frequency_count ||
                          before.frequencies[0].high_hz != now->frequencies[0].high_hz;
    return (has_new_state ? FEED_STATUS : 0) | (has_new_device ? FEED_SETTINGS : 0);
}

static void on_wake(uv_async_t *wake)
{
    struct feed *feed = wake->data;
    enum lane lane = LANE_MAIN;
    struct frame *frame = NULL;
    /* Bounded, so that a fast pipe cannot keep the loop from its sockets. */
    for (int taken = 0; taken < OUTBOX_FRAMES && (frame = receiver_take(feed->receiver, &lane));
         taken++)
        distribute(feed, lane, frame);
    if (frame)
        uv_async_send(wake);
    announce(feed, refresh_status(feed));
}

static void on_tick(uv_timer_t *tick)
{
    struct feed *feed = tick->data;
    unsigned news = FEED_TICK | refresh_status(feed);
    if (feed->status.samples_dropped != feed->announced_dropped)
        news |= FEED_STATUS;
    feed->announced_dropped = feed->status.samples_dropped;
    announce(feed, news);
}

static void wake_from_any_thread(void *context)
{
    struct feed *feed = context;
    uv_async_send(&feed->wake);
}

struct feed *feed_create(uv_loop_t *loop, const struct receiver_settings *settings,
                         struct error *err)
{
    struct receiver *receiver = receiver_create(settings, err);
    if (!receiver)
        return NULL;
    struct feed *feed = g_new0(struct feed, 1);
    feed->receiver = receiver;
    uv_async_init(loop, &feed->wake, on_wake);
    uv_timer_init(loop, &feed->tick);
    feed->wake.data = feed->tick.data = feed;
    refresh_status(feed);
    return feed;
}

bool feed_start(struct feed *feed, const struct compute *compute, struct error *err)
{
    uv_timer_start(&feed->tick, on_tick, TICK_MS, TICK_MS);
    return receiver_start(feed->receiver, compute, wake_from_any_thread, feed, err);
}

void feed_close(struct feed *feed)
{
    g_clear_pointer(&feed->receiver, receiver_destroy);
    uv_close((uv_handle_t *)&feed->wake, NULL);
    uv_close((uv_handle_t *)&feed->tick, NULL);
}

void feed_destroy(struct feed *feed)
{
    for (enum lane lane = LANE_MAIN; lane < LANE_COUNT; lane++)
        frame_unref(feed->latest[lane]);
    g_free(feed);
}

struct receiver *feed_receiver(const struct feed *feed)
{
    return feed->receiver;
}

const struct recipe *feed_recipe(const struct feed *feed)
{
    return receiver_recipe(feed->receiver);
}

const struct receiver_status *feed_status(const struct feed *feed)
{
    return &feed->status;
}

bool feed_is_live(const struct feed *feed)
{
    enum source_state state = feed->status.source.state;
    return state == SOURCE_RUNNING || state == SOURCE_STARTING;
}

struct frame *feed_latest(const struct feed *feed, enum lane lane)
{
    struct frame *frame = feed->latest[lane];
    return frame && frame->info.generation == feed_recipe(feed)->tuning.generation ? frame : NULL;
}

void feed_listen(struct feed *feed, enum lane lane, struct feed_listener *listener)
{
    listener->feed = feed;
    listener->lane = lane;
    listener->link = (GList){.data = listener};
    g_queue_push_tail_link(&feed->listeners[lane], &listener->link);
    if (feed->listeners[lane].length == 1)
        receiver_want_lane(feed->receiver, lane, true);
}

void feed_unlisten(struct feed_listener *listener)
{
    struct feed *feed = g_steal_pointer(&listener->feed);
    if (!feed)
        return;
    if (feed->next_to_call == &listener->link)
        advance(feed);
    g_queue_unlink(&feed->listeners[listener->lane], &listener->link);
    if (feed->listeners[listener->lane].length == 0 && feed->receiver)
        receiver_want_lane(feed->receiver, listener->lane, false);
}

void feed_announce_settings(struct feed *feed)
{
    announce(feed, FEED_SETTINGS | refresh_status(feed));
}

void feed_touch(struct feed *feed, enum lane lane)
{
    receiver_want_lane(feed->receiver, lane, feed->listeners[lane].length > 0);
}

#include "features/events/event_feed.h"

#include "features/events/event.h"

enum {
    PAUSE_MS = 100,
    /* Analysis hands on up to 2 s of events at once. */
    MAX_BATCH = 1024,
};

/* Takes the events. Returns how many viewers missed them. */
static size_t offer(const struct event_feed *feed, const char *type, cJSON *events)
{
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", type);
    cJSON_AddItemToObject(message, "events", events);
    size_t missed = viewer_list_offer(feed->viewers, true, message);
    for (cJSON *event = events->child; event; event = event->next)
        event_json_restrict(event, feed->guest_view);
    missed += viewer_list_offer(feed->viewers, false, message);
    cJSON_Delete(message);
    return missed;
}

static void send_batch(uv_timer_t *pause)
{
    struct event_feed *feed = pause->data;
    size_t count = queue_get_counts(feed->unsent).items;
    if (atomic_exchange(&feed->has_ongoing_changed, false)) {
        /* A viewer that missed the last list would show it for good. */
        if (offer(feed, "ongoing", feed->list_ongoing(feed->context)) > 0)
            feed->has_ongoing_changed = true;
        uv_timer_start(pause, send_batch, PAUSE_MS, 0);
    }
    if (count == 0)
        return;
    cJSON *events = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(events, queue_pop(feed->unsent));
    feed->missed += count * offer(feed, "events", events);
    uv_timer_start(pause, send_batch, PAUSE_MS, 0);
}

static void on_wake(uv_async_t *wake)
{
    struct event_feed *feed = wake->data;
    if (!uv_is_active((uv_handle_t *)&feed->pause))
        send_batch(&feed->pause);
}

static void free_event(void *event)
{
    cJSON_Delete(event);
}

void event_feed_open(struct event_feed *feed, uv_loop_t *loop)
{
    feed->unsent =
        queue_create((struct queue_config){MAX_BATCH, QUEUE_DROP_NEWEST, .free_item = free_event});
    uv_async_init(loop, &feed->wake, on_wake);
    uv_timer_init(loop, &feed->pause);
    feed->wake.data = feed->pause.data = feed;
}

void event_feed_close(struct event_feed *feed)
{
    uv_close((uv_handle_t *)&feed->wake, NULL);
    uv_close((uv_handle_t *)&feed->pause, NULL);
}

void event_feed_destroy(struct event_feed *feed)
{
    queue_destroy(feed->unsent);
}

uint64_t event_feed_missed(const struct event_feed *feed)
{
    return feed->missed + queue_get_counts(feed->unsent).dropped;
}

void event_feed_add(struct event_feed *feed, cJSON *event)
{
    queue_push(feed->unsent, event);
    uv_async_send(&feed->wake);
}

void event_feed_note_change(struct event_feed *feed)
{
    feed->has_ongoing_changed = true;
    uv_async_send(&feed->wake);
}

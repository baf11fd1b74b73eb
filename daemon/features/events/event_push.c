#include "features/events/event_push.h"

#include "base/queue.h"

enum {
    PAUSE_MS = 100,
    MAX_BATCH = 256,
};

struct event_push {
    struct viewer_list *viewers;
    struct queue *waiting; /* of cJSON */
    uv_async_t wake;
    uv_timer_t pause;
    uint64_t missed; /* by viewers that were behind */
};

static void send_batch(uv_timer_t *pause)
{
    struct event_push *push = pause->data;
    size_t count = queue_get_counts(push->waiting).items;
    if (count == 0)
        return;
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", "events");
    cJSON *events = cJSON_AddArrayToObject(message, "events");
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(events, queue_pop(push->waiting));
    push->missed += count * viewer_list_offer(push->viewers, message);
    uv_timer_start(pause, send_batch, PAUSE_MS, 0);
}

static void on_wake(uv_async_t *wake)
{
    struct event_push *push = wake->data;
    if (!uv_is_active((uv_handle_t *)&push->pause))
        send_batch(&push->pause);
}

static void free_event(void *event)
{
    cJSON_Delete(event);
}

struct event_push *event_push_create(uv_loop_t *loop, struct viewer_list *viewers)
{
    struct event_push *push = g_new(struct event_push, 1);
    *push = (struct event_push){.viewers = viewers,
                                .waiting = queue_create((struct queue_config){
                                    MAX_BATCH, QUEUE_DROP_NEWEST, .free_item = free_event})};
    uv_async_init(loop, &push->wake, on_wake);
    uv_timer_init(loop, &push->pause);
    push->wake.data = push->pause.data = push;
    return push;
}

void event_push_close(struct event_push *push)
{
    uv_close((uv_handle_t *)&push->wake, NULL);
    uv_close((uv_handle_t *)&push->pause, NULL);
}

void event_push_destroy(struct event_push *push)
{
    queue_destroy(push->waiting);
    g_free(push);
}

void event_push_post(struct event_push *push, cJSON *event)
{
    queue_push(push->waiting, event);
    uv_async_send(&push->wake);
}

uint64_t event_push_missed(const struct event_push *push)
{
    return push->missed + queue_get_counts(push->waiting).dropped;
}

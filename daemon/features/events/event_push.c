#include "features/events/event_push.h"

enum {
    PAUSE_MS = 100,
    MAX_BATCH = 256,
};

struct event_push {
    struct viewer_list *viewer_list;
    const struct dispatcher *dispatcher;
    uv_async_t wake;
    uv_timer_t pause;
    _Atomic uint64_t missed;

    pthread_mutex_t mutex;
    cJSON *waiting; /* an array, or NULL */
    size_t count;
};

static void send_batch(uv_timer_t *pause)
{
    struct event_push *event_push = pause->data;
    pthread_mutex_lock(&event_push->mutex);
    cJSON *events = g_steal_pointer(&event_push->waiting);
    size_t count = event_push->count;
    event_push->count = 0;
    pthread_mutex_unlock(&event_push->mutex);
    if (!events)
        return;
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", "events");
    cJSON_AddItemToObject(message, "events", events);
    event_push->missed +=
        count * viewer_list_offer(event_push->viewer_list, event_push->dispatcher, message);
    uv_timer_start(pause, send_batch, PAUSE_MS, 0);
}

static void on_wake(uv_async_t *wake)
{
    struct event_push *event_push = wake->data;
    if (!uv_is_active((uv_handle_t *)&event_push->pause))
        send_batch(&event_push->pause);
}

struct event_push *event_push_create(uv_loop_t *loop, struct viewer_list *viewer_list,
                                     const struct dispatcher *dispatcher)
{
    struct event_push *event_push = g_new(struct event_push, 1);
    *event_push = (struct event_push){viewer_list, dispatcher, .mutex = PTHREAD_MUTEX_INITIALIZER};
    uv_async_init(loop, &event_push->wake, on_wake);
    uv_timer_init(loop, &event_push->pause);
    event_push->wake.data = event_push->pause.data = event_push;
    return event_push;
}

void event_push_close(struct event_push *event_push)
{
    uv_close((uv_handle_t *)&event_push->wake, NULL);
    uv_close((uv_handle_t *)&event_push->pause, NULL);
}

void event_push_destroy(struct event_push *event_push)
{
    cJSON_Delete(event_push->waiting);
    g_free(event_push);
}

void event_push_post(struct event_push *event_push, cJSON *event)
{
    pthread_mutex_lock(&event_push->mutex);
    if (!event_push->waiting)
        event_push->waiting = cJSON_CreateArray();
    if (event_push->count < MAX_BATCH) {
        cJSON_AddItemToArray(event_push->waiting, event);
        event_push->count++;
    } else {
        cJSON_Delete(event);
        event_push->missed++;
    }
    pthread_mutex_unlock(&event_push->mutex);
    uv_async_send(&event_push->wake);
}

uint64_t event_push_missed(const struct event_push *event_push)
{
    return event_push->missed;
}

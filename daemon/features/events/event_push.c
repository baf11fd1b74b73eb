#include "features/events/event_push.h"

enum {
    PAUSE_MS = 100,
    MAX_BATCH = 256,
};

struct bulletin {
    struct audience *audience;
    const struct hub *hub;
    uv_async_t wake;
    uv_timer_t pause;
    _Atomic uint64_t missed;

    pthread_mutex_t mutex;
    cJSON *waiting; /* an array, or NULL */
    size_t count;
};

static void send_batch(uv_timer_t *pause)
{
    struct bulletin *bulletin = pause->data;
    pthread_mutex_lock(&bulletin->mutex);
    cJSON *events = g_steal_pointer(&bulletin->waiting);
    size_t count = bulletin->count;
    bulletin->count = 0;
    pthread_mutex_unlock(&bulletin->mutex);
    if (!events)
        return;
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "type", "events");
    cJSON_AddItemToObject(message, "events", events);
    bulletin->missed += count * audience_offer(bulletin->audience, bulletin->hub, message);
    uv_timer_start(pause, send_batch, PAUSE_MS, 0);
}

static void on_wake(uv_async_t *wake)
{
    struct bulletin *bulletin = wake->data;
    if (!uv_is_active((uv_handle_t *)&bulletin->pause))
        send_batch(&bulletin->pause);
}

struct bulletin *bulletin_create(uv_loop_t *loop, struct audience *audience, const struct hub *hub)
{
    struct bulletin *bulletin = g_new(struct bulletin, 1);
    *bulletin = (struct bulletin){audience, hub, .mutex = PTHREAD_MUTEX_INITIALIZER};
    uv_async_init(loop, &bulletin->wake, on_wake);
    uv_timer_init(loop, &bulletin->pause);
    bulletin->wake.data = bulletin->pause.data = bulletin;
    return bulletin;
}

void bulletin_close(struct bulletin *bulletin)
{
    uv_close((uv_handle_t *)&bulletin->wake, NULL);
    uv_close((uv_handle_t *)&bulletin->pause, NULL);
}

void bulletin_destroy(struct bulletin *bulletin)
{
    cJSON_Delete(bulletin->waiting);
    g_free(bulletin);
}

void bulletin_post(struct bulletin *bulletin, cJSON *event)
{
    pthread_mutex_lock(&bulletin->mutex);
    if (!bulletin->waiting)
        bulletin->waiting = cJSON_CreateArray();
    if (bulletin->count < MAX_BATCH) {
        cJSON_AddItemToArray(bulletin->waiting, event);
        bulletin->count++;
    } else {
        cJSON_Delete(event);
        bulletin->missed++;
    }
    pthread_mutex_unlock(&bulletin->mutex);
    uv_async_send(&bulletin->wake);
}

uint64_t bulletin_missed(const struct bulletin *bulletin)
{
    return bulletin->missed;
}

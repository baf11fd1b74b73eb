#include "features/sites/inbox.h"

#include <string.h>

#include "base/clock.h"
#include "base/queue.h"

struct inbox {
    struct inbox_config config;
    struct publisher *publisher;
    struct mqtt_subscription *subscription;
    struct queue *waiting;
    uv_async_t wake;
    uv_timer_t timer;
    double allowance, allowed_at_s; /* in messages; monotonic */
};

static size_t message_bytes(const void *message)
{
    const size_t overhead_bytes = 64;
    return ((const struct inbox_message *)message)->size + overhead_bytes;
}

static void on_arrival(void *context, const struct mqtt_incoming *incoming)
{
    struct inbox *inbox = context;
    size_t size = incoming->size <= inbox->config.max_bytes ? incoming->size : 0;
    struct inbox_message *message = g_malloc(sizeof *message + size + 1);
    *message = (struct inbox_message){clock_utc_s(), incoming->is_retained, size};
    memcpy(message->payload, incoming->payload, size);
    message->payload[size] = '\0';
    queue_push(inbox->waiting, message);
    uv_async_send(&inbox->wake);
}

static void on_timer(uv_timer_t *timer);

static void deliver(struct inbox *inbox)
{
    double now_s = clock_monotonic_s(), per_s = inbox->config.max_per_s;
    inbox->allowance =
        fmin(inbox->allowance + (now_s - inbox->allowed_at_s) * per_s, fmax(per_s, 1));
    inbox->allowed_at_s = now_s;
    for (struct inbox_message *message;
         inbox->allowance >= 1 && (message = queue_pop(inbox->waiting));) {
        inbox->allowance--;
        inbox->config.on_message(inbox->config.context, message);
        g_free(message);
    }
    if (inbox->allowance < 1 && !uv_is_active((uv_handle_t *)&inbox->timer))
        uv_timer_start(&inbox->timer, on_timer, (uint64_t)ceil(1000 / per_s), 0);
}

static void on_timer(uv_timer_t *timer)
{
    deliver(timer->data);
}

static void on_wake(uv_async_t *wake)
{
    deliver(wake->data);
}

struct inbox *inbox_open(uv_loop_t *loop, struct publisher *publisher,
                         const struct inbox_config *config)
{
    struct inbox *inbox = g_new(struct inbox, 1);
    *inbox = (struct inbox){*config, publisher,
                            .waiting = queue_create((struct queue_config){
                                MAX(config->max_waiting_bytes, 1), QUEUE_DROP_OLDEST, g_free,
                                message_bytes, .min_items = 1})};
    uv_async_init(loop, &inbox->wake, on_wake);
    uv_timer_init(loop, &inbox->timer);
    inbox->wake.data = inbox->timer.data = inbox;
    g_autofree char *filter = g_strjoin("/", config->topic, config->leaf, NULL);
    inbox->subscription = publisher_subscribe(
        publisher, &(struct mqtt_subscriber){filter, MQTT_MAX_PAYLOAD_BYTES, config->is_reliable,
                                             on_arrival, inbox});
    return inbox;
}

static void free_inbox(uv_handle_t *timer)
{
    struct inbox *inbox = timer->data;
    queue_destroy(inbox->waiting);
    g_free(inbox);
}

static void close_timer(uv_handle_t *wake)
{
    uv_close((uv_handle_t *)&((struct inbox *)wake->data)->timer, free_inbox);
}

void inbox_close(struct inbox *inbox)
{
    if (!inbox)
        return;
    publisher_unsubscribe(inbox->publisher, inbox->subscription);
    uv_timer_stop(&inbox->timer);
    uv_close((uv_handle_t *)&inbox->wake, close_timer);
}

bool inbox_is_muted(const struct inbox *inbox)
{
    return subscription_is_muted(inbox->subscription);
}

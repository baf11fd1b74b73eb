#include "features/sites/inbox.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/queue.h"

enum {
    MUTE_MS = 10000,
    /* Past these in a second. Far more than a link's backlog brings at once. */
    FLOOD_EXCESS_MESSAGES = 500,
    FLOOD_BYTES = 16 << 20,
};

struct inbox {
    struct inbox_config config;
    struct publisher *publisher;
    char *filter;
    struct mqtt_subscription *subscription; /* NULL while muted */
    struct queue *waiting;
    uv_async_t wake;
    uv_timer_t timer;
    double allowance, allowed_at_s; /* in messages; monotonic */
    bool has_logged_flood;

    atomic_bool is_flooded;
    struct { /* the publisher's thread */
        double end_s;
        size_t messages, bytes;
    } second;
};

static size_t message_bytes(const void *message)
{
    const size_t overhead_bytes = 64;
    return ((const struct inbox_message *)message)->size + overhead_bytes;
}

static void on_arrival(void *context, const struct mqtt_incoming *incoming)
{
    struct inbox *inbox = context;
    double now_s = clock_monotonic_s();
    if (now_s > inbox->second.end_s) {
        inbox->second.end_s = now_s + 1;
        inbox->second.messages = inbox->second.bytes = 0;
    }
    inbox->second.bytes += incoming->size;
    if ((double)++inbox->second.messages > inbox->config.max_per_s + FLOOD_EXCESS_MESSAGES ||
        inbox->second.bytes > FLOOD_BYTES)
        inbox->is_flooded = true;

    /* One that is too large still counts towards a flood, and is then seen to be empty. */
    size_t size = incoming->size <= inbox->config.max_bytes ? incoming->size : 0;
    struct inbox_message *message = g_malloc(sizeof *message + size + 1);
    *message = (struct inbox_message){clock_utc_s(), incoming->is_retained, size};
    memcpy(message->payload, incoming->payload, size);
    message->payload[size] = '\0';
    queue_push(inbox->waiting, message);
    uv_async_send(&inbox->wake);
}

static void subscribe(struct inbox *inbox)
{
    inbox->is_flooded = false;
    inbox->subscription = publisher_subscribe(
        inbox->publisher,
        &(struct mqtt_subscriber){inbox->filter, MQTT_MAX_PAYLOAD_BYTES, inbox->config.is_reliable,
                                  on_arrival, .context = inbox});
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
    struct inbox *inbox = timer->data;
    if (!inbox->subscription)
        subscribe(inbox);
    deliver(inbox);
}

static void on_wake(uv_async_t *wake)
{
    struct inbox *inbox = wake->data;
    if (!inbox->is_flooded) {
        deliver(inbox);
    } else if (inbox->subscription) {
        if (!inbox->has_logged_flood)
            log_warning("%s is flooded; it is left for %d s each time", inbox->filter,
                        MUTE_MS / 1000);
        inbox->has_logged_flood = true;
        publisher_unsubscribe(inbox->publisher, g_steal_pointer(&inbox->subscription));
        for (void *message; (message = queue_pop(inbox->waiting));)
            g_free(message);
        uv_timer_start(&inbox->timer, on_timer, MUTE_MS, 0);
    }
}

struct inbox *inbox_open(uv_loop_t *loop, struct publisher *publisher,
                         const struct inbox_config *config)
{
    struct inbox *inbox = g_new(struct inbox, 1);
    *inbox = (struct inbox){*config, publisher, g_strjoin("/", config->topic, config->leaf, NULL),
                            .waiting = queue_create((struct queue_config){
                                MAX(config->max_waiting_bytes, 1), QUEUE_DROP_OLDEST, g_free,
                                message_bytes, .min_items = 1})};
    uv_async_init(loop, &inbox->wake, on_wake);
    uv_timer_init(loop, &inbox->timer);
    inbox->wake.data = inbox->timer.data = inbox;
    subscribe(inbox);
    return inbox;
}

static void free_inbox(uv_handle_t *timer)
{
    struct inbox *inbox = timer->data;
    queue_destroy(inbox->waiting);
    g_free(inbox->filter);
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

uint64_t inbox_dropped(const struct inbox *inbox)
{
    return queue_get_counts(inbox->waiting).dropped;
}

bool inbox_is_muted(const struct inbox *inbox)
{
    return !inbox->subscription;
}

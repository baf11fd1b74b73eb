#include "features/alerts/outbox.h"

#include <math.h>

#include "app/describe.h"
#include "base/clock.h"
#include "features/alerts/webhook.h"

/* libcurl notices a stop within a second, unless it waits for a resolver. */
static const double closing_s = 1.5;

static struct destination *next_destination(struct outbox *outbox)
{
    struct destination *destination = &outbox->destinations[outbox->count];
    destination->log = outbox->log;
    destination->index = outbox->count++;
    return destination;
}

/* A webhook is known by a digest, which keeps its secret out of the file. */
static struct alert_log *open_log(const char *folder, const GPtrArray *urls, bool has_broker,
                                  struct error *err)
{
    g_auto(GStrv) keys = g_new0(char *, urls->len + 2);
    for (guint i = 0; i < urls->len; i++)
        keys[i] = g_compute_checksum_for_string(G_CHECKSUM_SHA256, urls->pdata[i], -1);
    keys[urls->len] = has_broker ? g_strdup("mqtt") : NULL;
    return alert_log_open(folder, (const char *const *)keys, err);
}

bool outbox_open(struct outbox *outbox, const char *folder, const cJSON *webhooks,
                 struct publisher *publisher, bool broker_has_identity, struct error *err)
{
    g_autoptr(GPtrArray) urls = g_ptr_array_new();
    for (const cJSON *url = webhooks->child; url; url = url->next)
        if (!g_ptr_array_find_with_equal_func(urls, url->valuestring, g_str_equal, NULL))
            g_ptr_array_add(urls, url->valuestring);
    outbox->log = open_log(folder, urls, publisher != NULL, err);
    if (!outbox->log)
        return false;

    outbox->destinations = g_new0(struct destination, urls->len + 1);
    for (; outbox->webhook_count < urls->len; outbox->webhook_count++) {
        struct destination *destination = next_destination(outbox);
        g_snprintf(destination->name, sizeof destination->name, "webhook %zu", outbox->count);
        if (!webhook_init(destination, urls->pdata[destination->index], err))
            return false;
    }
    if (publisher) {
        struct destination *destination = next_destination(outbox);
        g_strlcpy(destination->name, "the broker", sizeof destination->name);
        outbox->to_broker = g_new0(struct to_broker, 1);
        to_broker_init(destination, outbox->to_broker, publisher);
        destination->has_identity = broker_has_identity;
    }
    for (size_t i = 0; i < outbox->count; i++)
        if (!destination_start(&outbox->destinations[i], err))
            return false;
    return true;
}

void outbox_show_identity_to_broker(struct outbox *outbox, bool has_identity)
{
    if (outbox->to_broker)
        outbox->destinations[outbox->webhook_count].has_identity = has_identity;
}

void outbox_close(struct outbox *outbox)
{
    double end_s = clock_monotonic_s() + closing_s;
    for (size_t i = 0; i < outbox->count; i++)
        worker_stop(&outbox->destinations[i].worker);
    for (size_t i = 0; i < outbox->webhook_count; i++)
        outbox->is_stuck |= !worker_join_within(&outbox->destinations[i].worker,
                                                fmax(end_s - clock_monotonic_s(), 0.01));
    if (outbox->to_broker)
        worker_join(&outbox->destinations[outbox->webhook_count].worker);
}

void outbox_clear(struct outbox *outbox)
{
    if (outbox->log)
        alert_log_close(outbox->log);
    if (!outbox->log || outbox->is_stuck)
        return;
    for (size_t i = 0; i < outbox->webhook_count; i++)
        webhook_clear(&outbox->destinations[i]);
    g_free(outbox->destinations);
    g_free(outbox->to_broker);
    alert_log_destroy(outbox->log);
}

void outbox_add(struct outbox *outbox, cJSON *alert)
{
    alert_log_add(outbox->log, alert);
    for (size_t i = 0; i < outbox->count; i++)
        worker_wake(&outbox->destinations[i].worker);
}

cJSON *outbox_describe(const struct outbox *outbox)
{
    cJSON *json = cJSON_CreateObject();
    struct error store_error = alert_log_error(outbox->log);
    describe_error(json, "store_error", &store_error, NULL);
    cJSON *list = cJSON_AddArrayToObject(json, "destinations");
    for (size_t i = 0; i < outbox->count; i++)
        cJSON_AddItemToArray(list, destination_describe(&outbox->destinations[i]));
    return json;
}

#include "features/mqtt/latest_messages.h"

#include <glib.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"

enum {
    MIN_WINDOW = 2, /* one batch on the wire, and one behind it */
    MAX_WINDOW = 64,
};

struct batch {
    int marker_id;
    double sent_s;
};

struct latest_messages {
    pthread_mutex_t mutex;
    GHashTable *waiting; /* GBytes by topic */
    bool is_connected;
    struct batch unanswered[MAX_WINDOW]; /* oldest first */
    size_t unanswered_count;
    double min_round_trip_s;
    struct latest_counts counts;
};

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

struct latest_messages *latest_messages_create(void)
{
    struct latest_messages *latest = g_new0(struct latest_messages, 1);
    latest->waiting = new_table();
    return latest;
}

void latest_messages_destroy(struct latest_messages *latest)
{
    g_hash_table_unref(latest->waiting);
    g_free(latest);
}

void latest_messages_put(struct latest_messages *latest, const struct mqtt_outgoing *message)
{
    pthread_mutex_lock(&latest->mutex);
    latest->counts.dropped +=
        !latest->is_connected || !g_hash_table_insert(latest->waiting, g_strdup(message->topic),
                                                      g_bytes_new(message->payload, message->size));
    pthread_mutex_unlock(&latest->mutex);
}

/* A long link carries more batches at once than a short one, without any of them waiting. */
static bool has_room(const struct latest_messages *latest)
{
    if (latest->unanswered_count < MIN_WINDOW)
        return latest->is_connected;
    return latest->unanswered_count < MAX_WINDOW && isfinite(latest->min_round_trip_s) &&
           clock_monotonic_s() - latest->unanswered[0].sent_s < latest->min_round_trip_s;
}

bool latest_messages_have_room(struct latest_messages *latest)
{
    pthread_mutex_lock(&latest->mutex);
    bool result = has_room(latest);
    pthread_mutex_unlock(&latest->mutex);
    return result;
}

struct latest_counts latest_messages_get_counts(struct latest_messages *latest)
{
    pthread_mutex_lock(&latest->mutex);
    struct latest_counts counts = latest->counts;
    pthread_mutex_unlock(&latest->mutex);
    return counts;
}

void latest_messages_set_connected(struct latest_messages *latest, bool is_connected)
{
    pthread_mutex_lock(&latest->mutex);
    latest->counts.dropped += g_hash_table_size(latest->waiting);
    g_hash_table_remove_all(latest->waiting);
    latest->is_connected = is_connected;
    latest->unanswered_count = 0;
    latest->min_round_trip_s = INFINITY;
    pthread_mutex_unlock(&latest->mutex);
}

/* While it is on, the marker shares a packet with the end of the batch. */
static void set_cork(struct mosquitto *client, int is_on)
{
    setsockopt(mosquitto_socket(client), IPPROTO_TCP, TCP_CORK, &is_on, sizeof is_on);
}

static int send_batch(struct latest_messages *latest, GHashTable *batch, struct mosquitto *client,
                      int *marker_id)
{
    int result = MOSQ_ERR_SUCCESS;
    set_cork(client, true);
    GHashTableIter each;
    g_hash_table_iter_init(&each, batch);
    for (void *topic, *bytes; !result && g_hash_table_iter_next(&each, &topic, &bytes);) {
        result = mosquitto_publish(client, NULL, topic, (int)g_bytes_get_size(bytes),
                                   g_bytes_get_data(bytes, NULL), 0, false);
        if (result == MOSQ_ERR_OVERSIZE_PACKET) { /* for this broker */
            result = MOSQ_ERR_SUCCESS;
            pthread_mutex_lock(&latest->mutex);
            latest->counts.sent--;
            latest->counts.dropped++;
            pthread_mutex_unlock(&latest->mutex);
        }
    }
    /* The library sends no ping on request. Leaving a topic that was never joined does as well. */
    if (!result)
        result = mosquitto_unsubscribe(client, marker_id, "-");
    set_cork(client, false);
    return result;
}

int latest_messages_send(struct latest_messages *latest, struct mosquitto *client)
{
    g_autoptr(GHashTable) batch = NULL;
    pthread_mutex_lock(&latest->mutex);
    struct batch *record = &latest->unanswered[latest->unanswered_count];
    if (g_hash_table_size(latest->waiting) > 0 && has_room(latest) &&
        !mosquitto_want_write(client)) {
        batch = latest->waiting;
        latest->waiting = new_table();
        latest->counts.sent += g_hash_table_size(batch);
        latest->unanswered_count++;
        record->sent_s = clock_monotonic_s();
    }
    pthread_mutex_unlock(&latest->mutex);
    return batch ? send_batch(latest, batch, client, &record->marker_id) : MOSQ_ERR_SUCCESS;
}

void latest_messages_on_ack(struct latest_messages *latest, int message_id)
{
    pthread_mutex_lock(&latest->mutex);
    struct batch *batches = latest->unanswered;
    for (size_t i = 0; i < latest->unanswered_count; i++) {
        if (batches[i].marker_id != message_id)
            continue;
        latest->min_round_trip_s =
            fmin(latest->min_round_trip_s, clock_monotonic_s() - batches[i].sent_s);
        latest->unanswered_count -= i + 1;
        memmove(batches, &batches[i + 1], latest->unanswered_count * sizeof *batches);
        break;
    }
    pthread_mutex_unlock(&latest->mutex);
}

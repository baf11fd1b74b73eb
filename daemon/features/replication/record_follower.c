#include "features/replication/record_follower.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/queue.h"

enum {
    MAX_WAITING_BYTES = 1 << 20,
    ENTRY_BYTES = 4096, /* so that small batches are bounded too */
};

static const double repeat_request_s = 5;
/* Of the thread's time, so that one site's flood leaves it to the others. */
static const double max_cpu_share = 0.2;

struct entry {
    enum record_kind kind;
    GBytes *payload;
};

struct progress {
    struct record_lack lack;
    struct record_range asked;
    double asked_s;
};

struct record_follower {
    struct publisher *publisher;
    struct mqtt_subscription *subscription;
    struct record_stores *stores;
    struct worker *worker;
    char *request_topic;
    struct queue *waiting;
    struct progress kinds[RECORD_KINDS];
    double due_s;

    pthread_mutex_t mutex; /* for the rest */
    struct record_follower_status status;
    struct error errors[RECORD_KINDS];
};

static void entry_free(void *item)
{
    g_autofree struct entry *entry = item;
    g_bytes_unref(entry->payload);
}

static size_t entry_bytes(const void *item)
{
    return ENTRY_BYTES + g_bytes_get_size(((const struct entry *)item)->payload);
}

static void on_batch(void *context, const struct mqtt_incoming *message)
{
    struct record_follower *follower = context;
    const char *name = strrchr(message->topic, '/') + 1;
    /* A retained one would be from long ago, and pass for a site whose ids have started again. */
    for (int kind = 0; kind < RECORD_KINDS && !message->is_retained; kind++) {
        if (strcmp(name, record_kind_names[kind]) != 0)
            continue;
        struct entry entry = {kind, g_bytes_new(message->payload, message->size)};
        queue_push(follower->waiting, g_memdup2(&entry, sizeof entry));
        worker_wake(follower->worker);
    }
}

struct record_follower *record_follower_create(struct publisher *publisher, const char *topic,
                                               struct record_stores *stores, struct worker *worker)
{
    struct record_follower *follower = g_new(struct record_follower, 1);
    *follower = (struct record_follower){
        .publisher = publisher,
        .stores = stores,
        .worker = worker,
        .request_topic = g_strconcat(topic, "/request", NULL),
        .waiting = queue_create((struct queue_config){MAX_WAITING_BYTES, QUEUE_DROP_NEWEST,
                                                      entry_free, entry_bytes, 1}),
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    g_autofree char *filter = g_strconcat(topic, "/records/+", NULL);
    follower->subscription = publisher_subscribe(
        publisher, &(struct mqtt_subscriber){filter, RECORD_BATCH_MAX_BYTES, .on_message = on_batch,
                                             .context = follower});
    return follower;
}

void record_follower_destroy(struct record_follower *follower)
{
    publisher_unsubscribe(follower->publisher, follower->subscription);
    queue_destroy(follower->waiting);
    g_free(follower->request_topic);
    g_free(follower);
}

/* A request or its answer may be lost, and then the site's next batch has it sent again. */
static void ask(struct record_follower *follower, enum record_kind kind, double now_s)
{
    struct progress *progress = &follower->kinds[kind];
    struct record_range wanted = progress->lack.wanted;
    bool is_same = wanted.from == progress->asked.from &&
                   (kind != RECORD_HISTORY || wanted.to == progress->asked.to);
    if (wanted.from >= wanted.to || (is_same && now_s < progress->asked_s + repeat_request_s))
        return;
    progress->asked = wanted;
    progress->asked_s = now_s;
    g_autofree char *text = record_request_encode(kind, wanted);
    publisher_put(follower->publisher,
                  &(struct mqtt_outgoing){follower->request_topic, text, strlen(text),
                                          .delivery = MQTT_QUEUED});
}

static void store(struct record_follower *follower, const struct entry *entry, double now_s)
{
    enum record_kind kind = entry->kind;
    struct record_lack *lack = &follower->kinds[kind].lack;
    struct record_batch batch;
    struct error err = {0};
    bool ok = record_batch_decode(entry->payload, &batch, &err) &&
              record_types[kind].write(follower->stores, &batch, lack, &err);
    g_bytes_unref(batch.body);
    if (ok)
        ask(follower, kind, now_s);

    pthread_mutex_lock(&follower->mutex);
    follower->errors[kind] = ok ? (struct error){0} : err;
    follower->status.has_heard[kind] |= ok;
    follower->status.missing[kind] = lack->total;
    follower->status.refused += !ok;
    pthread_mutex_unlock(&follower->mutex);
}

double record_follower_step(struct record_follower *follower)
{
    double now_s = clock_monotonic_s(), cpu_s = clock_thread_cpu_s();
    if (now_s < follower->due_s)
        return follower->due_s;
    bool is_trimming = record_stores_trim(follower->stores);
    struct entry *entry = queue_pop(follower->waiting);
    if (!entry && !is_trimming)
        return INFINITY;
    if (entry) {
        store(follower, entry, now_s);
        entry_free(entry);
    }
    follower->due_s = now_s + (clock_thread_cpu_s() - cpu_s) / max_cpu_share;
    return is_trimming || queue_get_counts(follower->waiting).items > 0 ? follower->due_s
                                                                        : INFINITY;
}

struct record_follower_status record_follower_get_status(struct record_follower *follower)
{
    pthread_mutex_lock(&follower->mutex);
    struct record_follower_status status = follower->status;
    for (int kind = 0; kind < RECORD_KINDS; kind++)
        status.error = follower->errors[kind].code ? follower->errors[kind] : status.error;
    pthread_mutex_unlock(&follower->mutex);
    status.refused += queue_get_counts(follower->waiting).dropped;
    return status;
}

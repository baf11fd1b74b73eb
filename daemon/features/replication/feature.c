/* Replication: a site's events, emitters and history reach its hubs, live and after an outage. One
 * thread serves all receivers in turn. */
#include <math.h>

#include "app/describe.h"
#include "base/clock.h"
#include "base/worker.h"
#include "features/emitters/emitters.h"
#include "features/replication/record_follower.h"
#include "features/replication/record_sender.h"
#include "features/sites/follower.h"

extern const struct embedded_file replication_files[];
extern const struct feature replication_feature, history_feature;

struct replication {
    struct worker worker; /* starts with the first link */
    pthread_mutex_t mutex;
    GPtrArray *links; /* only grows */
};

/* Has a sender, a follower or neither. */
struct link {
    struct replication *replication;
    struct record_stores stores;
    pthread_mutex_t mutex; /* held during a step, and to close it */
    struct record_sender *sender;
    struct record_follower *follower;
};

static struct link *link_at(struct replication *replication, guint index)
{
    pthread_mutex_lock(&replication->mutex);
    struct link *link = index < replication->links->len ? replication->links->pdata[index] : NULL;
    pthread_mutex_unlock(&replication->mutex);
    return link;
}

static double step(struct link *link)
{
    pthread_mutex_lock(&link->mutex);
    double due_s = link->sender     ? record_sender_step(link->sender)
                   : link->follower ? record_follower_step(link->follower)
                                    : INFINITY;
    pthread_mutex_unlock(&link->mutex);
    return due_s;
}

static void run(void *context)
{
    struct replication *replication = context;
    double deadline_s;
    do {
        deadline_s = INFINITY;
        struct link *link;
        for (guint i = 0;
             !worker_is_stopping(&replication->worker) && (link = link_at(replication, i)); i++)
            deadline_s = fmin(deadline_s, step(link));
    } while (worker_wait(&replication->worker, deadline_s));
}

static bool open_replication(void *state, struct app *app G_GNUC_UNUSED,
                             struct dispatcher *dispatcher G_GNUC_UNUSED,
                             struct error *err G_GNUC_UNUSED)
{
    ((struct replication *)state)->links = g_ptr_array_new();
    return true;
}

static void close_replication(void *state)
{
    worker_join(&((struct replication *)state)->worker);
}

static void destroy_replication(void *state)
{
    g_ptr_array_unref(((struct replication *)state)->links);
}

static void on_change(void *state, unsigned changes G_GNUC_UNUSED)
{
    struct link *link = state;
    if (!link->follower)
        return;
    int64_t quota_bytes = link->stores.history->is_wanted ? link->stores.history->quota_bytes : 0;
    if (atomic_exchange(&link->stores.history_quota_bytes, quota_bytes) != quota_bytes)
        worker_wake(&link->replication->worker);
}

static bool open_link(void *state, struct app *app, struct dispatcher *dispatcher,
                      struct error *err)
{
    const struct sites_receiver *role = feature_state(app, &sites_feature, dispatcher);
    struct replication *replication = feature_state(app, &replication_feature, NULL);
    struct worker *worker = &replication->worker;
    struct link *link = state;
    if (!role->site && !role->follower)
        return true;
    if (!worker->is_joinable && !worker_start(worker, "replication", run, replication, err))
        return false;
    *link = (struct link){replication,
                          .stores = {dispatcher_folder(dispatcher),
                                     feature_state(app, &events_feature, dispatcher),
                                     emitters_inventory(app, dispatcher),
                                     .history = feature_state(app, &history_feature, dispatcher)}};
    if (role->site) {
        link->stores.site = role->site;
        link->sender =
            record_sender_create(mqtt_publisher(app), role->site->topic, &link->stores, worker);
    } else {
        link->follower = record_follower_create(mqtt_publisher(app), role->follower->topic,
                                                &link->stores, worker);
    }
    on_change(link, CHANGE_SETTINGS);
    pthread_mutex_lock(&replication->mutex);
    g_ptr_array_add(replication->links, link);
    pthread_mutex_unlock(&replication->mutex);
    worker_wake(worker);
    return true;
}

/* The others go on, since a link also closes when a receiver that was found with it fails. */
static void close_link(void *state)
{
    struct link *link = state;
    pthread_mutex_lock(&link->mutex);
    g_clear_pointer(&link->sender, record_sender_destroy);
    g_clear_pointer(&link->follower, record_follower_destroy);
    g_clear_pointer(&link->stores.replica, history_replica_destroy);
    pthread_mutex_unlock(&link->mutex);
}

static void describe(void *state, bool is_owner G_GNUC_UNUSED, cJSON *status)
{
    const struct link *link = state;
    if (!link->follower)
        return;
    struct record_follower_status now = record_follower_get_status(link->follower);
    cJSON *json = cJSON_AddObjectToObject(status, "replication");
    cJSON *lacks = cJSON_AddArrayToObject(json, "incomplete");
    for (int kind = 0; kind < RECORD_KINDS; kind++)
        if (!now.has_heard[kind] || now.missing[kind] > 0)
            cJSON_AddItemToArray(lacks, cJSON_CreateString(record_kind_names[kind]));
    cJSON_AddNumberToObject(json, "history_missing_s", (double)now.missing[RECORD_HISTORY]);
    describe_error(json, "error", &now.error, NULL);
}

static const struct metric metrics[] = {
    {"replication_sent_bytes_total", .help = "Size of the records published for hubs."},
    {"replication_requests_total", .help = "Requests of hubs that were answered."},
    {"replication_dropped_total", .help = "Requests or batches that were wrong or came too fast."},
    {"replication_missing_seconds", .help = "History that a followed site has yet to send."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    const struct link *link = state;
    if (link->sender) {
        struct record_sender_counts counts = record_sender_get_counts(link->sender);
        prometheus_add(out, "replication_sent_bytes_total", counts.sent_bytes);
        prometheus_add(out, "replication_requests_total", counts.requests_answered);
        prometheus_add(out, "replication_dropped_total", counts.requests_dropped);
    } else if (link->follower) {
        struct record_follower_status now = record_follower_get_status(link->follower);
        prometheus_add(out, "replication_dropped_total", now.refused);
        prometheus_add(out, "replication_missing_seconds", now.missing[RECORD_HISTORY]);
    }
}

const struct feature replication_feature = {
    .openapi = replication_files,
    .daemon = {sizeof(struct replication), .open = open_replication, .close = close_replication,
               .destroy = destroy_replication},
    .receiver = {sizeof(struct link), .open = open_link, .close = close_link,
                 .on_change = on_change, .describe = describe, .metrics = metrics,
                 .add_metrics = add_metrics},
};

#include "features/replication/record_sender.h"

#include <math.h>

#include "base/clock.h"
#include "base/queue.h"

enum {
    MAX_REQUESTS = 32,
    /* A larger step of the history's head may be a step of the clock. */
    MAX_HISTORY_STEP_S = 60,
};

static const double poll_s = 0.25, room_poll_s = 0.05;
/* An empty batch tells a hub that has been away where the site is. */
static const double heartbeat_s = 3;
/* How far new records may run ahead of the rate, and how long they may hold up a request for the
 * history. Other requests take turns with them, since a hub can use no new events until it has the
 * old. */
static const double max_debt_s = 3, max_history_wait_s = 5;

struct request {
    enum record_kind kind;
    struct record_range range;
};

struct progress {
    char *topic;
    int64_t sent, head;
    double sent_s, due_s;
};

struct record_sender {
    struct publisher *publisher;
    struct mqtt_subscription *subscription;
    struct record_stores *stores;
    struct worker *worker;
    struct queue *requests, *history_requests;

    struct progress kinds[RECORD_KINDS];
    double paid_s;        /* when all that was sent will be within the rate */
    double history_due_s; /* for requests too */
    struct request answered;
    double answered_s;
    bool has_sent_news; /* since the last answer */
    _Atomic uint64_t sent_bytes, requests_answered, requests_refused;
};

/* Hubs that miss the same records ask at the same time, and one answer serves them all. */
static bool differs(void *context, void *item)
{
    const struct request *a = context, *b = item;
    return a->kind != b->kind || a->range.from != b->range.from ||
           (a->kind == RECORD_HISTORY && a->range.to != b->range.to);
}

static void on_request(void *context, const struct mqtt_incoming *message)
{
    struct record_sender *sender = context;
    struct request request;
    struct error ignored;
    if (!record_request_decode(message->payload, message->size, &request.kind, &request.range,
                               &ignored)) {
        sender->requests_refused++;
        return;
    }
    struct queue *queue =
        request.kind == RECORD_HISTORY ? sender->history_requests : sender->requests;
    if (queue_visit(queue, differs, &request))
        queue_push(queue, g_memdup2(&request, sizeof request));
    worker_wake(sender->worker);
}

struct record_sender *record_sender_create(struct publisher *publisher, const char *topic,
                                           struct record_stores *stores, struct worker *worker)
{
    struct queue_config bound = {MAX_REQUESTS, QUEUE_DROP_NEWEST, .free_item = g_free};
    struct record_sender *sender = g_new(struct record_sender, 1);
    *sender = (struct record_sender){.publisher = publisher,
                                     .stores = stores,
                                     .worker = worker,
                                     .requests = queue_create(bound),
                                     .history_requests = queue_create(bound)};
    for (int kind = 0; kind < RECORD_KINDS; kind++)
        sender->kinds[kind].topic = g_strconcat(topic, "/records/", record_kind_names[kind], NULL);
    g_autofree char *filter = g_strconcat(topic, "/request", NULL);
    sender->subscription = publisher_subscribe(
        publisher, &(struct mqtt_subscriber){filter, RECORD_REQUEST_MAX_BYTES,
                                             .on_message = on_request, .context = sender});
    return sender;
}

void record_sender_destroy(struct record_sender *sender)
{
    publisher_unsubscribe(sender->publisher, sender->subscription);
    queue_destroy(sender->requests);
    queue_destroy(sender->history_requests);
    for (int kind = 0; kind < RECORD_KINDS; kind++)
        g_free(sender->kinds[kind].topic);
    g_free(sender);
}

/* Narrows the range to what was sent, and returns the time that this takes at the rate. A store
 * that cannot be read says so in the status itself, and the hub will ask again. */
static double send_batch(struct record_sender *sender, enum record_kind kind,
                         struct record_range *range, bool is_asked_for, double now_s)
{
    struct record_batch batch = {*range, .head = sender->kinds[kind].head};
    batch.file = record_types[kind].file ? record_types[kind].file(sender->stores) : 0;
    struct error ignored;
    if (range->from < range->to &&
        !record_types[kind].read(sender->stores, &batch, is_asked_for, &ignored))
        return 0;
    g_autoptr(GBytes) payload = record_batch_encode(&batch);
    g_bytes_unref(batch.body);
    *range = batch.range;
    size_t size = g_bytes_get_size(payload);
    publisher_put(sender->publisher, &(struct mqtt_outgoing){sender->kinds[kind].topic,
                                                             g_bytes_get_data(payload, NULL), size,
                                                             .delivery = MQTT_LATEST});
    sender->sent_bytes += size;
    double cost_s =
        site_message_bits(sender->kinds[kind].topic, size) / sender->stores->site->spare_bits_per_s;
    sender->paid_s = fmax(sender->paid_s, now_s) + cost_s;
    return cost_s;
}

static void update_heads(struct record_sender *sender, bool is_connected, double now_s)
{
    for (int kind = 0; kind < RECORD_KINDS; kind++) {
        struct progress *progress = &sender->kinds[kind];
        int64_t head = record_types[kind].head(sender->stores);
        /* The writer may be about to move the rows of a wrong clock into the time in between. */
        if (kind == RECORD_HISTORY && progress->head && head > progress->head + MAX_HISTORY_STEP_S)
            sender->history_due_s = now_s + HISTORY_WRITER_BATCH_S + 1;
        if (!is_connected || progress->sent_s == 0 || head < progress->sent)
            progress->sent = head;
        progress->head = head;
    }
}

/* The kind that has waited longest, or RECORD_KINDS. */
static enum record_kind find_due(const struct record_sender *sender, double now_s)
{
    enum record_kind found = RECORD_KINDS;
    for (int kind = 0; kind < RECORD_KINDS; kind++) {
        const struct progress *each = &sender->kinds[kind];
        if (now_s >= each->due_s && (kind != RECORD_HISTORY || now_s >= sender->history_due_s) &&
            (each->head > each->sent || now_s >= each->sent_s + heartbeat_s) &&
            (found == RECORD_KINDS || each->due_s < sender->kinds[found].due_s))
            found = kind;
    }
    return found;
}

static void send_news(struct record_sender *sender, enum record_kind kind, double now_s)
{
    struct progress *progress = &sender->kinds[kind];
    struct record_range range = {progress->sent, progress->head};
    double cost_s = send_batch(sender, kind, &range, false, now_s);
    progress->sent = range.to;
    progress->sent_s = now_s;
    sender->has_sent_news = true;
    progress->due_s =
        now_s + fmax(record_types[kind].interval_s, cost_s / record_types[kind].share);
}

static void answer(struct record_sender *sender, struct queue *queue, double now_s)
{
    g_autofree struct request *request = queue_pop(queue);
    bool has_crossed = !differs(request, &sender->answered) && now_s < sender->answered_s + 1;
    if (has_crossed || (request->kind == RECORD_HISTORY && now_s < sender->history_due_s))
        return;
    sender->answered = *request;
    sender->answered_s = now_s;
    sender->has_sent_news = false;
    int64_t head = sender->kinds[request->kind].head;
    struct record_range range = {MIN(request->range.from, head), request->kind == RECORD_HISTORY
                                                                     ? MIN(request->range.to, head)
                                                                     : head};
    send_batch(sender, request->kind, &range, true, now_s);
    sender->requests_answered++;
}

/* The queue whose turn it is, or NULL. */
static struct queue *find_asked(const struct record_sender *sender, bool has_news, double now_s)
{
    if (queue_get_counts(sender->requests).items > 0)
        return !has_news || sender->has_sent_news ? sender->requests : NULL;
    bool has_turn = (!has_news && sender->paid_s <= now_s + poll_s) ||
                    now_s > sender->answered_s + max_history_wait_s;
    return has_turn && queue_get_counts(sender->history_requests).items > 0
               ? sender->history_requests
               : NULL;
}

double record_sender_step(struct record_sender *sender)
{
    double now_s = clock_monotonic_s();
    bool is_connected = publisher_get_status(sender->publisher).state == PUBLISHER_CONNECTED;
    update_heads(sender, is_connected, now_s);
    if (!is_connected || sender->paid_s > now_s + max_debt_s)
        return now_s + poll_s;

    enum record_kind due = find_due(sender, now_s);
    struct queue *asked = find_asked(sender, due != RECORD_KINDS, now_s);
    if (due == RECORD_KINDS && !asked)
        return now_s + poll_s;
    if (!publisher_has_room(sender->publisher))
        return now_s + room_poll_s;
    if (asked)
        answer(sender, asked, now_s);
    else
        send_news(sender, due, now_s);
    return now_s;
}

struct record_sender_counts record_sender_get_counts(struct record_sender *sender)
{
    return (struct record_sender_counts){sender->sent_bytes, sender->requests_answered,
                                         sender->requests_refused +
                                             queue_get_counts(sender->requests).dropped +
                                             queue_get_counts(sender->history_requests).dropped};
}

#include "features/stream/broadcast.h"

#include <math.h>

#include "base/clock.h"
#include "features/stream/encoder.h"
#include "features/stream/merger.h"

/* Work is counted in bins read each second; sending a bin costs about forty times as much. The
 * limit keeps a round of the guests short, and admits 1000 different views of 1024 bins and two
 * traces. */
static const double work_per_sent_bin = 40;
static const double max_work = 2.5e9;
static const double crowd_work = 5e7;

enum {
    CROWD_SUBSCRIPTIONS = 32,
    /* Sending to this many takes a few milliseconds. More viewers get another broadcast. */
    MAX_SUBSCRIPTIONS = 512,
    MAX_DENSITY_VIEWS = 16,
    DENSITY_COLUMNS = 1024,
};

struct broadcasts {
    uv_loop_t *loop;
    struct dispatcher *dispatcher;
    double *work;
    struct round_robin *rounds;
    GHashTable *by_key; /* the newest broadcast of each view */
    struct encoder *encoder;
    unsigned subscriptions, density_views;
    uint64_t skipped;
    double catch_up_from_s; /* monotonic */
};

struct broadcast {
    struct broadcasts *all;
    char *key;
    struct view view;
    struct subscriber subscriber;
    bool is_in_rounds;
    GQueue subscriptions;
    double work;
    uint32_t sequence;
    struct merger *merger; /* for traces */

    /* A density is too large to compress on the loop. While `frame` is set, the job owns these. */
    struct {
        uv_work_t request;
        struct encoder *encoder;
        struct frame *frame;
        struct bins_selection columns;
        const GByteArray *encoded;
    } job;
    /* The latest, which each guest gets in its turn. */
    struct {
        GByteArray *encoded;
        struct websocket_message *message;
        uint64_t generation;
    } density;
};

/* A few viewers get every frame, even from a pipe that is faster than they are. */
static bool is_crowded(const void *context)
{
    const struct broadcasts *all = context;
    return all->subscriptions > CROWD_SUBSCRIPTIONS || *all->work > crowd_work;
}

struct broadcasts *broadcasts_create(uv_loop_t *loop, struct dispatcher *dispatcher, double *work)
{
    struct broadcasts *all = g_new0(struct broadcasts, 1);
    all->loop = loop;
    all->dispatcher = dispatcher;
    all->work = work;
    all->rounds = round_robin_create(loop, dispatcher, is_crowded, all);
    all->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    all->encoder = encoder_create();
    return all;
}

struct round_robin *broadcasts_rounds(const struct broadcasts *all)
{
    return all->rounds;
}

void broadcasts_close(struct broadcasts *all)
{
    round_robin_close(all->rounds);
}

void broadcasts_destroy(struct broadcasts *all)
{
    g_hash_table_unref(all->by_key);
    encoder_destroy(all->encoder);
    g_free(all);
}

uint64_t broadcasts_skipped(const struct broadcasts *all)
{
    return all->skipped + round_robin_dropped(all->rounds);
}

/* Flags tell what happened since a client's last frame, so one that missed some gets its own copy.
 */
static bool offer_with_flags(struct subscription *subscription, const GByteArray *encoded,
                             unsigned flags)
{
    g_autofree uint8_t *bytes = g_memdup2(encoded->data, encoded->len);
    bytes[ENCODER_FLAGS_OFFSET] = (uint8_t)flags;
    struct websocket_message *message = websocket_message_binary(bytes, encoded->len);
    bool is_sent = websocket_offer(subscription->socket, message);
    websocket_message_unref(message);
    return is_sent;
}

/* `message` holds the bytes of `encoded`. */
static void send_frame(struct subscription *subscription, const GByteArray *encoded,
                       struct websocket_message *message, uint64_t generation)
{
    unsigned shared_flags = encoded->data[ENCODER_FLAGS_OFFSET];
    unsigned flags = shared_flags | subscription->missed_flags;
    if (subscription->generation != 0 && subscription->generation != generation)
        flags |= FRAME_SETTINGS_CHANGED;
    bool is_sent = flags == shared_flags ? websocket_offer(subscription->socket, message)
                                         : offer_with_flags(subscription, encoded, flags);
    subscription->generation = generation;
    subscription->missed_flags = is_sent ? 0 : flags;
    subscription->broadcast->all->skipped += !is_sent;
}

static void send_traces(void *context, const struct frame_info *info, const float *mean,
                        const float *peak)
{
    struct broadcast *broadcast = context;
    const GByteArray *encoded = encoder_write_traces(
        broadcast->all->encoder, broadcast->view.encoding, info, broadcast->sequence++, mean, peak);
    struct websocket_message *message = websocket_message_binary(encoded->data, encoded->len);
    for (GList *link = broadcast->subscriptions.head; link; link = link->next)
        send_frame(link->data, encoded, message, info->generation);
    websocket_message_unref(message);
}

static void clear_density(struct broadcast *broadcast)
{
    g_clear_pointer(&broadcast->density.encoded, g_byte_array_unref);
    g_clear_pointer(&broadcast->density.message, websocket_message_unref);
}

static void broadcast_free(struct broadcast *broadcast)
{
    clear_density(broadcast);
    merger_destroy(broadcast->merger);
    encoder_destroy(broadcast->job.encoder);
    g_free(broadcast->key);
    g_free(broadcast);
}

static void encode_density(uv_work_t *request)
{
    struct broadcast *broadcast = request->data;
    broadcast->job.encoded = encoder_write_density(broadcast->job.encoder, broadcast->job.frame,
                                                   &broadcast->job.columns, broadcast->sequence);
}

static void send_density(void *context)
{
    struct subscription *subscription = context;
    const struct broadcast *broadcast = subscription->broadcast;
    send_frame(subscription, broadcast->density.encoded, broadcast->density.message,
               broadcast->density.generation);
}

static void on_density_encoded(uv_work_t *request, int status G_GNUC_UNUSED)
{
    struct broadcast *broadcast = request->data;
    const GByteArray *encoded = broadcast->job.encoded, *before = broadcast->density.encoded;
    unsigned flags_before = before ? before->data[ENCODER_FLAGS_OFFSET] : 0;
    clear_density(broadcast);
    broadcast->density.encoded =
        g_byte_array_append(g_byte_array_new(), encoded->data, encoded->len);
    broadcast->density.message = websocket_message_binary(encoded->data, encoded->len);
    broadcast->density.generation = broadcast->job.frame->info.generation;
    broadcast->sequence++;
    for (GList *link = broadcast->subscriptions.head; link; link = link->next) {
        struct subscription *subscription = link->data;
        if (subscription->is_owner) {
            send_density(subscription);
        } else if (subscription->density_task.link.data) { /* it gets this one instead */
            subscription->missed_flags |= flags_before;
            broadcast->all->skipped++;
        } else {
            round_robin_run(broadcast->all->rounds, &subscription->density_task);
        }
    }
    g_clear_pointer(&broadcast->job.frame, frame_unref);
    if (broadcast->subscriptions.length == 0)
        broadcast_free(broadcast);
}

static void on_frame(void *context, struct frame *frame)
{
    struct broadcast *broadcast = context;
    if (broadcast->merger) {
        merger_add(broadcast->merger, frame);
        return;
    }
    if (broadcast->job.frame) {
        broadcast->all->skipped +=
            broadcast->subscriptions.length; /* the next one holds its counts too */
        return;
    }
    broadcast->job.columns = bins_select(&frame->info.bins, broadcast->view.range, DENSITY_COLUMNS);
    if (broadcast->job.columns.count == 0)
        return;
    broadcast->job.frame = frame_ref(frame);
    uv_queue_work(broadcast->all->loop, &broadcast->job.request, encode_density,
                  on_density_encoded);
}

static double work_for(const struct broadcasts *all, enum fft_stream fft_stream,
                       const struct view *view)
{
    if (fft_stream == FFT_STREAM_PERSISTENCE)
        return 0;
    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(all->dispatcher), fft_stream);
    struct bins bins = spectrum_params_bins(&params);
    struct bins_selection selection = bins_select(&bins, view->range, view->bins);
    double fps = 1 / spectrum_params_frame_s(&params);
    double traces = view->traces == (TRACE_MEAN | TRACE_PEAK) ? 2 : 1;
    return traces * (selection.count * fps +
                     work_per_sent_bin * selection.merged.count * fmin(fps, view->fps));
}

static void set_work(struct broadcast *broadcast, double work)
{
    *broadcast->all->work += work - broadcast->work;
    broadcast->work = work;
}

static void on_change(void *context, unsigned changes)
{
    struct broadcast *broadcast = context;
    if (changes & CHANGE_SETTINGS)
        set_work(broadcast,
                 work_for(broadcast->all, broadcast->subscriber.fft_stream, &broadcast->view));
    if (changes & CHANGE_SILENCE && broadcast->merger)
        merger_flush(broadcast->merger);
}

static char *key_for(const struct subscription *subscription, enum fft_stream fft_stream,
                     const struct view *view)
{
    if (fft_stream == FFT_STREAM_PERSISTENCE)
        return g_strdup_printf("%a %a", view->range.start_hz, view->range.stop_hz);
    return g_strdup_printf("%d %a %a %d %u %a %u %d %d", subscription->is_owner,
                           view->range.start_hz, view->range.stop_hz, fft_stream, view->bins,
                           view->fps, view->traces, view->merge, view->encoding);
}

bool broadcasts_can_subscribe(const struct broadcasts *all, const struct subscription *subscription,
                              enum fft_stream fft_stream, const struct view *view,
                              struct error *err)
{
    g_autofree char *key = key_for(subscription, fft_stream, view);
    if (g_hash_table_contains(all->by_key, key))
        return true;

    bool frees_one = subscription->broadcast && subscription->broadcast->subscriptions.length == 1;
    if (fft_stream == FFT_STREAM_PERSISTENCE)
        return subscription->is_owner || all->density_views - frees_one < MAX_DENSITY_VIEWS ||
               error_set(err, ERROR_LIMIT,
                         "persistence is limited to %d different views, and all are in use",
                         MAX_DENSITY_VIEWS);

    double more_work =
        work_for(all, fft_stream, view) - (frees_one ? subscription->broadcast->work : 0);
    return subscription->is_owner || more_work <= 0 || *all->work + more_work <= max_work ||
           error_set(err, ERROR_LIMIT,
                     "the server is at its limit of different views; ask for fewer bins or fps");
}

/* Takes the key. */
static struct broadcast *broadcast_open(struct broadcasts *all, char *key, bool is_owner,
                                        enum fft_stream fft_stream, const struct view *view)
{
    struct broadcast *broadcast = g_new(struct broadcast, 1);
    *broadcast = (struct broadcast){
        .all = all,
        .view = *view,
        .subscriber = {.on_frame = on_frame, .on_change = on_change, .context = broadcast},
        .job.request.data = broadcast,
    };
    broadcast->key = key;
    if (fft_stream == FFT_STREAM_PERSISTENCE) {
        broadcast->job.encoder = encoder_create();
        all->density_views++;
    } else {
        broadcast->merger = merger_create(view, send_traces, broadcast);
    }
    set_work(broadcast, work_for(all, fft_stream, view));
    g_hash_table_replace(all->by_key, key, broadcast);
    broadcast->is_in_rounds = broadcast->merger && !is_owner;
    if (broadcast->is_in_rounds)
        round_robin_subscribe(all->rounds, fft_stream, &broadcast->subscriber);
    else
        dispatcher_subscribe(all->dispatcher, fft_stream, &broadcast->subscriber);
    return broadcast;
}

void broadcasts_subscribe(struct broadcasts *all, struct subscription *subscription,
                          enum fft_stream fft_stream, const struct view *view)
{
    g_autofree char *key = key_for(subscription, fft_stream, view);
    if (subscription->broadcast && g_str_equal(subscription->broadcast->key, key))
        return;
    struct broadcast *broadcast = g_hash_table_lookup(all->by_key, key);
    if (!broadcast || (broadcast->merger && broadcast->subscriptions.length >= MAX_SUBSCRIPTIONS))
        broadcast =
            broadcast_open(all, g_steal_pointer(&key), subscription->is_owner, fft_stream, view);
    broadcasts_unsubscribe(subscription);
    subscription->broadcast = broadcast;
    subscription->link = (GList){.data = subscription};
    subscription->density_task = (struct round_task){.run = send_density, .context = subscription};
    g_queue_push_tail_link(&broadcast->subscriptions, &subscription->link);
    all->subscriptions++;
}

static void send_to_new_viewer(void *context, const struct frame_info *info, const float *mean,
                               const float *peak)
{
    struct subscription *subscription = context;
    struct broadcast *broadcast = subscription->broadcast;
    broadcast->sequence = MAX(broadcast->sequence, 1);
    const GByteArray *encoded =
        encoder_write_traces(broadcast->all->encoder, broadcast->view.encoding, info,
                             broadcast->sequence - 1, mean, peak);
    offer_with_flags(subscription, encoded, info->flags);
    subscription->generation = info->generation;
}

void broadcasts_send_last_sweep(struct subscription *subscription)
{
    /* A wide sweep takes milliseconds to merge, so a rush of newcomers gets a tenth of the loop. */
    const double slow_sweep_s = 0.5, rest_per_busy = 9;
    struct broadcasts *all = subscription->broadcast->all;
    const struct frame *frame = dispatcher_latest(all->dispatcher, FFT_STREAM_MAIN);
    double began_s = clock_monotonic_s();
    if (!frame || !dispatcher_params(all->dispatcher)->is_sweeping ||
        frame->info.duration_s < slow_sweep_s || began_s < all->catch_up_from_s)
        return;
    struct merger *merger =
        merger_create(&subscription->broadcast->view, send_to_new_viewer, subscription);
    merger_add(merger, frame);
    merger_destroy(merger);
    double ended_s = clock_monotonic_s();
    all->catch_up_from_s = ended_s + rest_per_busy * (ended_s - began_s);
}

void broadcasts_unsubscribe(struct subscription *subscription)
{
    struct broadcast *broadcast = g_steal_pointer(&subscription->broadcast);
    if (!broadcast)
        return;
    round_robin_cancel(broadcast->all->rounds, &subscription->density_task);
    g_queue_unlink(&broadcast->subscriptions, &subscription->link);
    broadcast->all->subscriptions--;
    if (broadcast->subscriptions.length > 0)
        return;

    broadcast->all->density_views -= broadcast->subscriber.fft_stream == FFT_STREAM_PERSISTENCE;
    set_work(broadcast, 0);
    if (g_hash_table_lookup(broadcast->all->by_key, broadcast->key) == broadcast)
        g_hash_table_remove(broadcast->all->by_key, broadcast->key);
    if (broadcast->is_in_rounds)
        round_robin_unsubscribe(broadcast->all->rounds, &broadcast->subscriber);
    else
        dispatcher_unsubscribe(&broadcast->subscriber);
    if (!broadcast->job.frame)
        broadcast_free(broadcast);
}

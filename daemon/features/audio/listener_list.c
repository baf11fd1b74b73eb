#include "features/audio/listener_list.h"

#include "base/json.h"
#include "dsp/channelizer.h"
#include "features/audio/audio_worker.h"
#include "http/address_counter.h"
#include "http/query.h"

enum {
    /* Broadcast FM costs several times what the other modes do. */
    LISTENERS_PER_WIDE_ONE = 8,
    LEAST_WIDE_LISTENERS = 8,
};

/* The listeners of one receiver. */
struct room {
    struct listener_list *listener_list;
    struct subscriber changes;
    struct audio_worker *audio_worker;
    uv_async_t wakeup;
    GQueue listeners; /* that have a tap */
    uint64_t blocks_dropped;
};

struct listener_list {
    struct receiver_list *receivers;
    struct room *rooms;
    size_t room_count;
    GHashTable *by_address;
    unsigned size;
};

static void stop(struct listener *listener)
{
    if (!listener->audio_queue)
        return;
    g_queue_unlink(&listener->room->listeners, &listener->link);
    audio_queue_close(listener->audio_queue);
    g_clear_pointer(&listener->audio_queue, audio_queue_unref);
}

static void end(struct listener *listener, const struct error *why)
{
    stop(listener);
    listener->outlet->end(listener, why);
}

static void serve(struct listener *listener)
{
    for (struct audio_block *audio_block; (audio_block = audio_queue_take(listener->audio_queue));
         audio_block_free(audio_block))
        listener->room->blocks_dropped += !listener->outlet->deliver(listener, audio_block);
    struct error why;
    if (audio_queue_has_run_dry(listener->audio_queue, &why))
        end(listener, &why);
}

static void on_wakeup(uv_async_t *wakeup)
{
    struct room *room = wakeup->data;
    for (GList *link = room->listeners.head, *next = NULL; link; link = next) {
        next = link->next;
        serve(link->data);
    }
}

static void wake(void *context)
{
    uv_async_send(&((struct room *)context)->wakeup);
}

static void on_change(void *context, unsigned changes G_GNUC_UNUSED)
{
    for (GList *link = ((struct room *)context)->listeners.head; link; link = link->next) {
        struct listener *listener = link->data;
        if (listener->outlet->refresh)
            listener->outlet->refresh(listener);
    }
}

static void open_room(struct room *room, struct listener_list *listener_list, uv_loop_t *loop,
                      struct dispatcher *dispatcher)
{
    struct receiver_status status;
    receiver_get_status(dispatcher_receiver(dispatcher), &status);
    struct audio_worker_config config = {.opencl = receiver_list_opencl(listener_list->receivers),
                                         .ring = receiver_ring(dispatcher_receiver(dispatcher)),
                                         .is_paced = !g_str_equal(status.source.kind, "stdin"),
                                         .wake = wake,
                                         .context = room};
    *room = (struct room){.listener_list = listener_list,
                          .changes = {.on_change = on_change, .context = room},
                          .audio_worker = audio_worker_create(&config),
                          .wakeup.data = room};
    uv_async_init(loop, &room->wakeup, on_wakeup);
    dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &room->changes);
}

struct listener_list *listener_list_create(struct app *app)
{
    size_t count = receiver_list_settings(app->receivers)->receiver_count;
    struct listener_list *listener_list = g_new(struct listener_list, 1);
    *listener_list = (struct listener_list){.receivers = app->receivers,
                                            .rooms = g_new(struct room, count),
                                            .room_count = count,
                                            .by_address = address_counter_new()};
    for (size_t i = 0; i < count; i++)
        open_room(&listener_list->rooms[i], listener_list, app->loop,
                  receiver_list_dispatcher(app->receivers, i));
    return listener_list;
}

void listener_list_close(struct listener_list *listener_list)
{
    for (struct room *room = listener_list->rooms;
         room < listener_list->rooms + listener_list->room_count; room++) {
        audio_worker_stop(room->audio_worker);
        dispatcher_unsubscribe(&room->changes);
        uv_close((uv_handle_t *)&room->wakeup, NULL);
    }
}

void listener_list_destroy(struct listener_list *listener_list)
{
    for (size_t i = 0; i < listener_list->room_count; i++)
        audio_worker_destroy(listener_list->rooms[i].audio_worker);
    g_hash_table_unref(listener_list->by_address);
    g_free(listener_list->rooms);
    g_free(listener_list);
}

const struct settings *listener_list_settings(const struct listener_list *listener_list)
{
    return receiver_list_settings(listener_list->receivers);
}

struct listener_list_counts listener_list_get_counts(const struct listener_list *listener_list,
                                                     size_t index)
{
    const struct room *room = &listener_list->rooms[index];
    struct audio_worker_counts counts = audio_worker_get_counts(room->audio_worker);
    return (struct listener_list_counts){.listeners = room->listeners.length,
                                         .blocks_dropped =
                                             room->blocks_dropped + counts.blocks_dropped,
                                         .samples_dropped = counts.samples_dropped};
}

double listener_list_stuck_s(const struct listener_list *listener_list)
{
    double longest_s = 0;
    for (size_t i = 0; i < listener_list->room_count; i++) {
        double stuck_s = audio_worker_stuck_s(listener_list->rooms[i].audio_worker);
        longest_s = MAX(longest_s, stuck_s);
    }
    return longest_s;
}

void listener_list_dismiss(struct listener_list *listener_list, const char *reason)
{
    struct error why;
    error_set(&why, ERROR_FORBIDDEN, "%s", reason);
    for (size_t i = 0; i < listener_list->room_count; i++)
        while (listener_list->rooms[i].listeners.head)
            end(listener_list->rooms[i].listeners.head->data, &why);
}

static bool check_receiver(const struct dispatcher *dispatcher, struct error *err)
{
    if (receiver_is_archive(dispatcher_receiver(dispatcher)))
        return error_set(err, ERROR_CONFLICT, "this receiver has only history, and no sound");
    if (dispatcher_params(dispatcher)->is_sweeping)
        return error_set(err, ERROR_CONFLICT, "there is no sound while the receiver sweeps");
    if (dispatcher_status(dispatcher)->source.state == SOURCE_ENDED)
        return error_set(err, ERROR_CONFLICT, "the receiver's input has ended");
    return channelizer_check_rate(dispatcher_params(dispatcher)->tuning.sample_rate_hz, err);
}

bool listener_list_check(const struct request_context *ctx, struct error *err)
{
    const struct listener_list *listener_list = ctx->feature;
    const struct settings *settings = receiver_list_settings(listener_list->receivers);
    if (!check_receiver(ctx->dispatcher, err))
        return false;
    if (listener_list->size >= settings->max_listeners)
        return error_set(err, ERROR_LIMIT,
                         "this server has no room for more listeners: "
                         "max_listeners is %u",
                         settings->max_listeners);
    if (!ctx->client.is_direct_loopback &&
        address_counter_get(listener_list->by_address, ctx->client.address) >=
            settings->max_listeners_per_address)
        return error_set(err, ERROR_LIMIT,
                         "too many listeners from your address: max_listeners_per_address is %u",
                         settings->max_listeners_per_address);
    return true;
}

static bool check_mode(const struct listener_list *listener_list, enum mode mode, struct error *err)
{
    if (mode != MODE_WFM)
        return true;
    unsigned limit =
        MAX(listener_list_settings(listener_list)->max_listeners / LISTENERS_PER_WIDE_ONE,
            LEAST_WIDE_LISTENERS);
    unsigned count = 0;
    for (size_t i = 0; i < listener_list->room_count; i++)
        for (const GList *link = listener_list->rooms[i].listeners.head; link; link = link->next)
            count += ((const struct listener *)link->data)->tuning.mode == MODE_WFM;
    return count < limit ||
           error_set(err, ERROR_LIMIT, "max_listeners leaves room for only %u listeners in wfm",
                     limit);
}

bool listener_list_read_query(const struct request_context *ctx, struct tuning *tuning,
                              const char *const *formats, int *format, struct error *err)
{
    double frequency_hz = 0;
    struct query_parameter parameters[TUNING_FIELDS + 3] = {
        [TUNING_FREQUENCY] = {.type = QUERY_HZ, .value = &frequency_hz},
        [TUNING_FIELDS] = {.name = "ticket"},
        {formats ? "format" : NULL, QUERY_CHOICE, format, .choices = formats},
    };
    for (size_t i = 0; i < TUNING_FIELDS; i++)
        parameters[i].name = tuning_keys[i];
    if (!query_read(ctx->request, parameters, err))
        return false;
    /* The query's own reader also knows an exponent whose plus has become a space. */
    g_autoptr(cJSON) query = cJSON_Duplicate(ctx->request->query, true);
    const char *key = tuning_keys[TUNING_FREQUENCY];
    if (cJSON_GetObjectItemCaseSensitive(query, key))
        cJSON_ReplaceItemInObjectCaseSensitive(query, key, cJSON_CreateNumber(frequency_hz));
    return tuning_read(tuning, query, tuning_keys, err) &&
           check_mode(ctx->feature, tuning->mode, err);
}

void listener_join(struct listener *listener, const struct request_context *ctx)
{
    struct listener_list *listener_list = ctx->feature;
    listener->dispatcher = ctx->dispatcher;
    listener->room =
        &listener_list->rooms[receiver_list_index_of(listener_list->receivers, ctx->dispatcher)];
    listener->client = ctx->client;
    listener->link.data = listener;
    listener_list->size++;
    address_counter_add(listener_list->by_address, listener->client.address, 1);
}

bool listener_start(struct listener *listener, struct ogg_opus *opus, struct error *err)
{
    struct room *room = listener->room;
    listener->audio_queue = audio_queue_create(&listener->tuning, opus);
    g_queue_push_tail_link(&room->listeners, &listener->link);
    if (audio_worker_serve(room->audio_worker, listener->audio_queue, room->listeners.length == 1,
                           err))
        return true;
    stop(listener);
    return false;
}

bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err)
{
    if (tuning->mode != listener->tuning.mode &&
        !check_mode(listener->room->listener_list, tuning->mode, err))
        return false;
    listener->tuning = *tuning;
    if (listener->audio_queue)
        audio_queue_retune(listener->audio_queue, tuning);
    return true;
}

void listener_leave(struct listener *listener)
{
    struct listener_list *listener_list = listener->room->listener_list;
    stop(listener);
    listener_list->size--;
    address_counter_add(listener_list->by_address, listener->client.address, -1);
}

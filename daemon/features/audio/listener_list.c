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
    struct hall *hall;
    struct hub_listener news;
    struct studio *studio;
    uv_async_t wakeup;
    GQueue listeners; /* that have a tap */
    uint64_t blocks_dropped;
};

struct hall {
    struct station *station;
    struct room *rooms;
    size_t room_count;
    GHashTable *by_address;
    unsigned size;
};

static void stop(struct listener *listener)
{
    if (!listener->tap)
        return;
    g_queue_unlink(&listener->room->listeners, &listener->link);
    tap_close(listener->tap);
    g_clear_pointer(&listener->tap, tap_unref);
}

static void end(struct listener *listener, const struct error *why)
{
    stop(listener);
    listener->outlet->end(listener, why);
}

static void serve(struct listener *listener)
{
    for (struct parcel *parcel; (parcel = tap_take(listener->tap)); parcel_free(parcel))
        listener->room->blocks_dropped += !listener->outlet->deliver(listener, parcel);
    struct error why;
    if (tap_has_run_dry(listener->tap, &why))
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

static void on_news(void *context, unsigned news G_GNUC_UNUSED)
{
    for (GList *link = ((struct room *)context)->listeners.head; link; link = link->next) {
        struct listener *listener = link->data;
        if (listener->outlet->refresh)
            listener->outlet->refresh(listener);
    }
}

static void open_room(struct room *room, struct hall *hall, uv_loop_t *loop, struct hub *hub)
{
    struct receiver_status status;
    receiver_get_status(hub_receiver(hub), &status);
    struct studio_config config = {.compute = station_compute(hall->station),
                                   .ring = receiver_ring(hub_receiver(hub)),
                                   .is_paced = !g_str_equal(status.source.kind, "stdin"),
                                   .wake = wake,
                                   .context = room};
    *room = (struct room){.hall = hall,
                          .news = {.on_news = on_news, .context = room},
                          .studio = studio_create(&config),
                          .wakeup.data = room};
    uv_async_init(loop, &room->wakeup, on_wakeup);
    hub_listen(hub, LANE_MAIN, &room->news);
}

struct hall *hall_create(struct services *services)
{
    size_t count = station_settings(services->station)->receiver_count;
    struct hall *hall = g_new(struct hall, 1);
    *hall = (struct hall){.station = services->station,
                          .rooms = g_new(struct room, count),
                          .room_count = count,
                          .by_address = tally_new()};
    for (size_t i = 0; i < count; i++)
        open_room(&hall->rooms[i], hall, services->loop, station_hub(services->station, i));
    return hall;
}

void hall_close(struct hall *hall)
{
    for (struct room *room = hall->rooms; room < hall->rooms + hall->room_count; room++) {
        studio_stop(room->studio);
        hub_unlisten(&room->news);
        uv_close((uv_handle_t *)&room->wakeup, NULL);
    }
}

void hall_destroy(struct hall *hall)
{
    for (size_t i = 0; i < hall->room_count; i++)
        studio_destroy(hall->rooms[i].studio);
    g_hash_table_unref(hall->by_address);
    g_free(hall->rooms);
    g_free(hall);
}

const struct settings *hall_settings(const struct hall *hall)
{
    return station_settings(hall->station);
}

struct hall_counts hall_get_counts(const struct hall *hall, size_t index)
{
    const struct room *room = &hall->rooms[index];
    struct studio_counts counts = studio_get_counts(room->studio);
    return (struct hall_counts){.listeners = room->listeners.length,
                                .blocks_dropped = room->blocks_dropped + counts.blocks_dropped,
                                .samples_dropped = counts.samples_dropped};
}

double hall_stuck_s(const struct hall *hall)
{
    double longest_s = 0;
    for (size_t i = 0; i < hall->room_count; i++) {
        double stuck_s = studio_stuck_s(hall->rooms[i].studio);
        longest_s = MAX(longest_s, stuck_s);
    }
    return longest_s;
}

void hall_dismiss(struct hall *hall, const char *reason)
{
    struct error why;
    error_set(&why, ERROR_FORBIDDEN, "%s", reason);
    for (size_t i = 0; i < hall->room_count; i++)
        while (hall->rooms[i].listeners.head)
            end(hall->rooms[i].listeners.head->data, &why);
}

static bool check_receiver(const struct hub *hub, struct error *err)
{
    if (receiver_is_archive(hub_receiver(hub)))
        return error_set(err, ERROR_CONFLICT, "this receiver has only history, and no sound");
    if (hub_recipe(hub)->is_sweeping)
        return error_set(err, ERROR_CONFLICT, "there is no sound while the receiver sweeps");
    if (hub_status(hub)->source.state == SOURCE_ENDED)
        return error_set(err, ERROR_CONFLICT, "the receiver's input has ended");
    return channelizer_check_rate(hub_recipe(hub)->tuning.sample_rate_hz, err);
}

bool hall_check(const struct call *call, struct error *err)
{
    const struct hall *hall = call->feature;
    const struct settings *settings = station_settings(hall->station);
    if (!check_receiver(call->hub, err))
        return false;
    if (hall->size >= settings->max_listeners)
        return error_set(err, ERROR_LIMIT,
                         "this server has no room for more listeners: "
                         "max_listeners is %u",
                         settings->max_listeners);
    if (!call->client.is_direct_loopback &&
        tally_get(hall->by_address, call->client.address) >= settings->max_listeners_per_address)
        return error_set(err, ERROR_LIMIT,
                         "too many listeners from your address: max_listeners_per_address is %u",
                         settings->max_listeners_per_address);
    return true;
}

static bool check_mode(const struct hall *hall, enum mode mode, struct error *err)
{
    if (mode != MODE_WFM)
        return true;
    unsigned limit =
        MAX(hall_settings(hall)->max_listeners / LISTENERS_PER_WIDE_ONE, LEAST_WIDE_LISTENERS);
    unsigned count = 0;
    for (size_t i = 0; i < hall->room_count; i++)
        for (const GList *link = hall->rooms[i].listeners.head; link; link = link->next)
            count += ((const struct listener *)link->data)->tuning.mode == MODE_WFM;
    return count < limit ||
           error_set(err, ERROR_LIMIT, "max_listeners leaves room for only %u listeners in wfm",
                     limit);
}

bool hall_read_query(const struct call *call, struct tuning *tuning, const char *const *formats,
                     int *format, struct error *err)
{
    double frequency_hz = 0;
    struct query_parameter parameters[TUNING_FIELDS + 3] = {
        [TUNING_FREQUENCY] = {.type = QUERY_HZ, .value = &frequency_hz},
        [TUNING_FIELDS] = {.name = "ticket"},
        {formats ? "format" : NULL, QUERY_CHOICE, format, .choices = formats},
    };
    for (size_t i = 0; i < TUNING_FIELDS; i++)
        parameters[i].name = tuning_keys[i];
    if (!query_read(call->request, parameters, err))
        return false;
    /* The query's own reader also knows an exponent whose plus has become a space. */
    g_autoptr(cJSON) query = cJSON_Duplicate(call->request->query, true);
    const char *key = tuning_keys[TUNING_FREQUENCY];
    if (cJSON_GetObjectItemCaseSensitive(query, key))
        cJSON_ReplaceItemInObjectCaseSensitive(query, key, cJSON_CreateNumber(frequency_hz));
    return tuning_read(tuning, query, tuning_keys, err) &&
           check_mode(call->feature, tuning->mode, err);
}

void listener_join(struct listener *listener, const struct call *call)
{
    struct hall *hall = call->feature;
    listener->hub = call->hub;
    listener->room = &hall->rooms[station_index_of(hall->station, call->hub)];
    listener->client = call->client;
    listener->link.data = listener;
    hall->size++;
    tally_add(hall->by_address, listener->client.address, 1);
}

bool listener_start(struct listener *listener, struct ogg_opus *opus, struct error *err)
{
    struct room *room = listener->room;
    listener->tap = tap_create(&listener->tuning, opus);
    g_queue_push_tail_link(&room->listeners, &listener->link);
    if (studio_serve(room->studio, listener->tap, room->listeners.length == 1, err))
        return true;
    stop(listener);
    return false;
}

bool listener_retune(struct listener *listener, const struct tuning *tuning, struct error *err)
{
    if (tuning->mode != listener->tuning.mode &&
        !check_mode(listener->room->hall, tuning->mode, err))
        return false;
    listener->tuning = *tuning;
    if (listener->tap)
        tap_retune(listener->tap, tuning);
    return true;
}

void listener_leave(struct listener *listener)
{
    struct hall *hall = listener->room->hall;
    stop(listener);
    hall->size--;
    tally_add(hall->by_address, listener->client.address, -1);
}

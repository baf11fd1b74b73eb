/* GET events. Listings are answered on libuv's pool, one at a time and the owner's first. */
#include <math.h>
#include <string.h>

#include "features/events/internal.h"
#include "http/query.h"
#include "http/reply.h"

enum {
    USUAL_LIMIT = 100,
    MAX_LIMIT = 1000,
    MAX_WAITING = 128,
    MAX_WAITING_PER_ADDRESS = 8,
};

struct listing {
    uv_work_t work;
    uv_loop_t *loop;
    struct watch *watch;
    struct event_pipeline *event_pipeline;
    struct http_request *request; /* NULL once the client has left */
    struct auth_client client;
    bool is_owner;

    struct event_query query;
    char *rule;
    size_t room; /* for more events */
    bool wants_captured, has_more;
    GString *body; /* NULL after a failure */
    struct error err;
};

static void listing_free(struct listing *listing)
{
    if (listing->body)
        g_string_free(listing->body, true);
    g_free(listing->rule);
    g_free(listing);
}

static bool append_event(void *context, const struct event_record *record)
{
    struct listing *listing = context;
    g_autofree char *capture =
        listing->wants_captured
            ? capture_dir_name_of(listing->event_pipeline->capture_dir, record->id)
            : NULL;
    if (listing->wants_captured && !capture)
        return true;
    listing->has_more = listing->room == 0;
    if (listing->has_more)
        return false;
    listing->room--;
    g_autoptr(cJSON) json = event_pipeline_describe_event(listing->event_pipeline, record);
    char *text = cJSON_PrintUnformatted(json);
    GString *body = listing->body;
    g_string_append(body->str[body->len - 1] == '[' ? body : g_string_append_c(body, ','), text);
    cJSON_free(text);
    return true;
}

static void gather(uv_work_t *work)
{
    struct listing *listing = work->data;
    listing->body = g_string_new("{\"events\":[");
    if (event_store_list(listing->event_pipeline->store, &listing->query, append_event, listing,
                         &listing->err))
        g_string_append_printf(listing->body, "],\"more\":%s}",
                               listing->has_more ? "true" : "false");
    else
        g_string_free(g_steal_pointer(&listing->body), true);
}

static void answer(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct listing *listing = work->data;
    GQueue *listings = &listing->watch->listings;
    if (listing->request && listing->body)
        reply_json_bytes(listing->request, 200,
                         g_string_free_to_bytes(g_steal_pointer(&listing->body)));
    else if (listing->request)
        reply_error(listing->request, &listing->err);
    listing_free(g_queue_pop_head(listings));
    struct listing *next = g_queue_peek_head(listings);
    if (next)
        uv_queue_work(next->loop, &next->work, gather, answer);
}

static void on_abandon(void *context)
{
    struct listing *listing = context;
    listing->request = NULL;
    if (listing != g_queue_peek_head(&listing->watch->listings)) {
        g_queue_remove(&listing->watch->listings, listing);
        listing_free(listing);
    }
}

static bool has_room(const struct request_context *ctx, const GQueue *listings, struct error *err)
{
    unsigned alike = 0, own = 0;
    for (const GList *link = listings->head; link; link = link->next) {
        const struct listing *listing = link->data;
        alike += listing->is_owner == ctx->is_owner;
        own += !listing->is_owner && g_str_equal(listing->client.address, ctx->client.address);
    }
    if (own >= MAX_WAITING_PER_ADDRESS && !ctx->is_owner && !ctx->client.is_direct_loopback)
        return error_set(err, ERROR_LIMIT, "your address is waiting for %d lists of events already",
                         MAX_WAITING_PER_ADDRESS);
    return alike < MAX_WAITING ||
           error_set(err, ERROR_LIMIT, "%d lists of events are being made; try again later",
                     MAX_WAITING);
}

static void enqueue(struct listing *listing)
{
    GQueue *listings = &listing->watch->listings;
    GList *behind = listings->tail;
    while (listing->is_owner && behind != listings->head &&
           !((struct listing *)behind->data)->is_owner)
        behind = behind->prev;
    g_queue_insert_after(listings, behind, listing);
    listing->work.data = listing;
    http_defer(listing->request, on_abandon, listing);
    if (listings->length == 1)
        uv_queue_work(listing->loop, &listing->work, gather, answer);
}

static bool read_query(const struct http_request *request, struct listing *listing,
                       struct error *err)
{
    static const char *const orders[] = {"oldest", "newest", NULL};
    struct event_query *query = &listing->query;
    *query = event_query_all();
    double limit = USUAL_LIMIT, after = 0, before = (double)EVENT_ID_LIMIT;
    int order = 0;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &query->from_s},
        {"to", QUERY_TIME, .value = &query->to_s},
        {"start_hz", QUERY_HZ, .value = &query->band.start_hz},
        {"stop_hz", QUERY_HZ, .value = &query->band.stop_hz},
        {"limit", QUERY_WHOLE, &limit, .min = 1, .max = INFINITY},
        {"after", QUERY_WHOLE, &after, .max = (double)EVENT_ID_LIMIT},
        {"before", QUERY_WHOLE, &before, .max = (double)EVENT_ID_LIMIT},
        {"order", QUERY_CHOICE, &order, .choices = orders},
        {"min_snr_db", QUERY_NUMBER, &query->min_snr_db, .unit = "dB"},
        {"rule", QUERY_TEXT, .value = (void *)&query->rule},
        {"captured", QUERY_SWITCH, .value = &listing->wants_captured},
        {0},
    };
    if (!query_read(request, parameters, err))
        return false;
    if (query->from_s > query->to_s)
        return error_set(err, ERROR_INVALID, "to must not be before from");
    if (query->band.start_hz >= query->band.stop_hz)
        return error_set(err, ERROR_INVALID, "stop_hz must be above start_hz");
    query->after = (uint64_t)after;
    query->before = (uint64_t)before;
    query->is_newest_first = order == 1;
    query->rule = listing->rule = g_strdup(query->rule);
    /* A client that asks for more learns from `more` that it has to go on. */
    listing->room = (size_t)fmin(limit, MAX_LIMIT);
    return true;
}

bool route_events(const struct request_context *ctx, struct error *err)
{
    struct listing listing = {.loop = ctx->app->loop,
                              .watch = ctx->feature,
                              .event_pipeline = watch_event_pipeline_of(ctx),
                              .request = ctx->request,
                              .client = ctx->client,
                              .is_owner = ctx->is_owner};
    if (!has_room(ctx, &listing.watch->listings, err) || !read_query(ctx->request, &listing, err))
        return false;
    if (listing.wants_captured) {
        struct capture_dir_status capture_dir =
            capture_dir_get_status(listing.event_pipeline->capture_dir);
        listing.query.after = MAX(listing.query.after + 1, capture_dir.oldest_id) - 1;
        listing.query.before = MIN(listing.query.before, capture_dir.newest_id + 1);
    }
    enqueue(g_memdup2(&listing, sizeof listing));
    return true;
}

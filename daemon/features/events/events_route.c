/* GET events. Loop thread. */
#include <math.h>

#include "app/limited_jobs.h"
#include "features/events/events.h"
#include "http/query.h"

enum {
    DEFAULT_LIMIT = 100,
    MAX_LIMIT = 1000,
    MAX_WAITING = 128,
    MAX_WAITING_PER_ADDRESS = 8,
};

struct listing {
    struct event_pipeline *pipeline;
    struct event_query query;
    char *rule;
    unsigned view;
    size_t room; /* for more events */
    bool wants_captured, has_more;
    GString *body;
};

static bool append_event(void *context, const struct event_record *record)
{
    struct listing *listing = context;
    g_autofree char *capture =
        listing->wants_captured
            ? capture_dir_name_of(listing->pipeline->captures->dir, record->capture)
            : NULL;
    if (listing->wants_captured && !capture)
        return true;
    listing->has_more = listing->room == 0;
    if (listing->has_more)
        return false;
    listing->room--;
    g_autoptr(cJSON) json = event_pipeline_describe(listing->pipeline, record, listing->view);
    char *text = cJSON_PrintUnformatted(json);
    GString *body = listing->body;
    g_string_append(body->str[body->len - 1] == '[' ? body : g_string_append_c(body, ','), text);
    cJSON_free(text);
    return true;
}

static bool list_events(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                        struct job_reply *reply, struct error *err)
{
    struct listing *listing = context;
    g_autoptr(GString) body = listing->body = g_string_new("{\"events\":[");
    if (!event_store_list(listing->pipeline->store, &listing->query, append_event, listing, err))
        return false;
    g_autoptr(cJSON) ongoing = event_pipeline_list_ongoing(listing->pipeline, &listing->query);
    char *text = cJSON_PrintUnformatted(ongoing);
    g_string_append_printf(body, "],\"more\":%s,\"ongoing\":%s}",
                           listing->has_more ? "true" : "false", text);
    cJSON_free(text);
    reply->body = g_string_free_to_bytes(g_steal_pointer(&body));
    return true;
}

static void listing_free(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_autofree struct listing *listing = context;
    g_free(listing->rule);
}

static bool has_room(const struct request_context *ctx, const struct limiter *limiter,
                     struct error *err)
{
    static const struct limits limits = {MAX_WAITING, .count_per_address = MAX_WAITING_PER_ADDRESS};
    unsigned exceeded = limiter_check(limiter, &limits, &ctx->client, ctx->is_owner, 0);
    if (exceeded & LIMIT_ADDRESS)
        return error_set(err, ERROR_LIMIT, "your address is waiting for %d lists of events already",
                         MAX_WAITING_PER_ADDRESS);
    return !exceeded ||
           error_set(err, ERROR_LIMIT, "%d lists of events are being made; try again later",
                     MAX_WAITING);
}

static bool read_query(const struct http_request *request, struct listing *listing,
                       struct error *err)
{
    static const char *const orders[] = {"oldest", "newest", NULL};
    struct event_query *query = &listing->query;
    *query = event_query_all();
    double limit = DEFAULT_LIMIT, after = 0, before = (double)EVENT_ID_LIMIT;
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
        {"min_duration_s", QUERY_SECONDS, .value = &query->min_duration_s},
        {"max_duration_s", QUERY_SECONDS, .value = &query->max_duration_s},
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
    if (query->min_duration_s > query->max_duration_s)
        return error_set(err, ERROR_INVALID, "max_duration_s must not be below min_duration_s");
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
    static const struct job_type type = {.run = list_events, .finish = listing_free};
    struct limited_jobs *jobs = ctx->daemon_state;
    struct listing listing = {.pipeline = ctx->receiver_state,
                              .view = ctx->is_owner ? EVENT_VIEW_ALL : 0};
    if (!has_room(ctx, jobs->limiter, err) || !read_query(ctx->request, &listing, err))
        return false;
    if (listing.wants_captured) {
        struct capture_dir_status kept = capture_dir_get_status(listing.pipeline->captures->dir);
        listing.query.min_capture = kept.count ? kept.oldest : EVENT_ID_LIMIT;
        listing.query.after = MAX(listing.query.after, listing.query.min_capture - 1);
    }
    job_queue_submit(jobs->queue, ctx->request,
                     limiter_claim(jobs->limiter, &ctx->client, ctx->is_owner, 0), &type,
                     g_memdup2(&listing, sizeof listing));
    return true;
}

/* GET events. Loop thread. */
#include <math.h>

#include "app/limited_jobs.h"
#include "features/events/event_csv.h"
#include "features/events/events.h"
#include "http/query.h"

enum {
    DEFAULT_LIMIT = 100,
    MAX_LIMIT = 1000,
    MAX_CSV_ROWS = 100000,
    MAX_GUEST_CSV_ROWS = 10000,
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
    int is_csv;
    bool must_be_whole; /* a table cannot say that there are more */
    GString *body;
    const atomic_bool *is_cancelled;
};

static bool append_event(void *context, const struct event_record *record)
{
    struct listing *listing = context;
    g_autoptr(cJSON) json = event_pipeline_describe(listing->pipeline, record, listing->view);
    if (listing->wants_captured && cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(json, "capture")))
        return true;
    listing->has_more = listing->room == 0;
    if (listing->has_more || *listing->is_cancelled)
        return false;
    listing->room--;
    GString *body = listing->body;
    if (listing->is_csv) {
        event_csv_add_row(body, json);
        return true;
    }
    char *text = cJSON_PrintUnformatted(json);
    g_string_append(body->str[body->len - 1] == '[' ? body : g_string_append_c(body, ','), text);
    cJSON_free(text);
    return true;
}

static void end_json(const struct listing *listing)
{
    g_autoptr(cJSON) ongoing = event_pipeline_list_ongoing(listing->pipeline, &listing->query);
    char *text = cJSON_PrintUnformatted(ongoing);
    g_string_append_printf(listing->body, "],\"more\":%s,\"ongoing\":%s}",
                           listing->has_more ? "true" : "false", text);
    cJSON_free(text);
}

static bool list_events(void *context, const atomic_bool *is_cancelled, struct job_reply *reply,
                        struct error *err)
{
    struct listing *listing = context;
    size_t limit = listing->room;
    g_autoptr(GString) body = listing->body = g_string_new(listing->is_csv ? "" : "{\"events\":[");
    listing->is_cancelled = is_cancelled;
    if (listing->is_csv)
        event_csv_add_header(body);
    if (!event_store_list(listing->pipeline->store, &listing->query, append_event, listing, err))
        return false;
    if (listing->must_be_whole && listing->has_more)
        return error_set(err, ERROR_INVALID,
                         "over %zu events match; narrow the query, or page with limit and after",
                         limit);
    if (listing->is_csv) {
        reply->content_type = "text/csv; charset=utf-8";
        reply->file_name =
            g_strdup_printf("%s_events.csv", dispatcher_id(listing->pipeline->dispatcher));
    } else {
        end_json(listing);
    }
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

static bool check_query(const struct listing *listing, struct error *err)
{
    const struct event_query *query = &listing->query;
    if (query->from_s > query->to_s)
        return error_set(err, ERROR_INVALID, "to must not be before from");
    if (query->band.start_hz >= query->band.stop_hz)
        return error_set(err, ERROR_INVALID, "stop_hz must be above start_hz");
    if (query->min_duration_s > query->max_duration_s)
        return error_set(err, ERROR_INVALID, "max_duration_s must not be below min_duration_s");
    if (query->emitter && !(listing->view & EVENT_VIEW_EMITTER))
        return error_set(err, ERROR_UNAUTHORIZED, "emitter needs the token");
    if ((query->needs_messages || query->needs_no_messages) &&
        !(listing->view & EVENT_VIEW_MESSAGES))
        return error_set(err, ERROR_UNAUTHORIZED, "decoded needs the token");
    return true;
}

/* `limit` is NAN if none was given. */
static void set_limit(struct listing *listing, double limit, bool is_owner)
{
    double most = is_owner ? MAX_CSV_ROWS : MAX_GUEST_CSV_ROWS;
    listing->must_be_whole = listing->is_csv && !(limit <= most);
    /* A client that asks for more JSON learns from `more` that it has to go on. */
    listing->room =
        (size_t)(listing->is_csv ? fmin(limit, most)
                                 : fmin(isnan(limit) ? DEFAULT_LIMIT : limit, MAX_LIMIT));
}

static bool read_query(const struct request_context *ctx, struct listing *listing,
                       struct error *err)
{
    static const char *const orders[] = {"oldest", "newest", NULL};
    static const char *const formats[] = {"json", "csv", NULL};
    struct event_query *query = &listing->query;
    *query = event_query_all();
    double limit = NAN, after = 0, before = (double)EVENT_ID_LIMIT, emitter = 0;
    int order = 0, modulation = -1, coding = -1;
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
        {"modulation", QUERY_CHOICE, &modulation, .choices = modulation_names + 1},
        {"coding", QUERY_CHOICE, &coding, .choices = coding_names + 1},
        {"decoded", QUERY_SWITCH, .value = &query->needs_messages},
        {"emitter", QUERY_WHOLE, &emitter, .min = 1, .max = (double)EVENT_ID_LIMIT},
        {"format", QUERY_CHOICE, &listing->is_csv, .choices = formats},
        {0},
    };
    if (!query_read(ctx->request, parameters, err))
        return false;
    query->after = (uint64_t)after;
    query->before = (uint64_t)before;
    query->is_newest_first = order == 1;
    query->modulation = (enum modulation_kind)(modulation + 1);
    query->coding = (enum coding)(coding + 1);
    query->needs_no_messages =
        !query->needs_messages && cJSON_HasObjectItem(ctx->request->query, "decoded");
    query->emitter = (uint64_t)emitter;
    query->labeller = listing->pipeline->flow.labeller;
    set_limit(listing, limit, ctx->is_owner);
    return check_query(listing, err);
}

bool route_events(const struct request_context *ctx, struct error *err)
{
    static const struct job_type type = {.run = list_events, .finish = listing_free};
    struct limited_jobs *jobs = ctx->daemon_state;
    struct event_pipeline *pipeline = ctx->receiver_state;
    struct listing listing = {pipeline, .view = event_view_of(pipeline->app, ctx->is_owner)};
    if (!has_room(ctx, jobs->limiter, err) || !read_query(ctx, &listing, err))
        return false;
    listing.query.rule = listing.rule = g_strdup(listing.query.rule);
    if (listing.wants_captured) {
        uint64_t oldest = capture_dir_get_status(pipeline->captures.dir).oldest;
        listing.query.min_capture = oldest ? oldest : EVENT_ID_LIMIT;
    }
    job_queue_submit(jobs->queue, ctx->request,
                     limiter_claim(jobs->limiter, &ctx->client, ctx->is_owner, 0), &type,
                     g_memdup2(&listing, sizeof listing));
    return true;
}

/* GET transmissions: the events of all receivers, with those of one transmission joined. */
#include <math.h>

#include "app/limited_jobs.h"
#include "base/clock.h"
#include "features/coincidence/coincidence.h"
#include "features/events/events.h"
#include "features/sites/follower.h"
#include "features/sites/sites.h"
#include "http/query.h"

extern const struct embedded_file coincidence_files[];

enum {
    DEFAULT_LIMIT = 100,
    MAX_LIMIT = 1000,
    MAX_READ_EVENTS = 20000, /* of all receivers */
    DEFAULT_PERIOD_S = 600,
};

struct listed_receiver {
    const char *id;
    struct event_store *store;
    double clock_offset_s; /* NAN if unknown */
    uint64_t before;       /* the id from which on its events have been read; 0 once all have */
    double unread_s;       /* the start of the latest that has not */
};

struct listing {
    struct event_query query;
    double limit, min_receivers;
    GArray *receivers, *receptions;
    unsigned receiver; /* that is being read */
    size_t room;       /* for more of its events */
};

static struct listed_receiver *receiver_at(const struct listing *listing, guint index)
{
    return &g_array_index(listing->receivers, struct listed_receiver, index);
}

static bool is_comparable(const struct listed_receiver *receiver)
{
    return !(fabs(receiver->clock_offset_s) > COINCIDENCE_MAX_OFFSET_S);
}

static bool add_reception(void *context, const struct event_record *record)
{
    struct listing *listing = context;
    struct listed_receiver *receiver = receiver_at(listing, listing->receiver);
    if (listing->room-- == 0) {
        receiver->before = record->id + 1;
        receiver->unread_s = record->event.time_s;
        return false;
    }
    double offset_s = receiver->clock_offset_s;
    struct reception reception = {listing->receiver, isnan(offset_s) ? 0 : offset_s, record->id,
                                  record->event, .modulation = record->findings.modulation};
    g_array_append_val(listing->receptions, reception);
    return true;
}

static void move_fields(cJSON *to, cJSON *from, const char *const *keys)
{
    for (; *keys; keys++)
        cJSON_AddItemToObject(to, *keys, cJSON_DetachItemFromObjectCaseSensitive(from, *keys));
}

/* In dB-Hz. Plain SNRs do not compare, since a stronger burst is measured in a wider band. */
static double carrier_to_noise(const struct reception *reception)
{
    return reception->event.snr_db + 10 * log10(reception->event.bandwidth_hz);
}

/* The receiver with the most of that has measured it best. */
static cJSON *describe_transmission(const struct listing *listing, const struct reception *first)
{
    cJSON *json = cJSON_CreateObject(), *heard = cJSON_CreateArray();
    const struct reception *best = first;
    for (const struct reception *each = first; each; each = each->next) {
        g_autoptr(cJSON) event = event_to_json(&each->event);
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "receiver", receiver_at(listing, each->receiver)->id);
        cJSON_AddNumberToObject(item, "id", (double)each->id);
        move_fields(
            item, event,
            (const char *[]){"time", "peak_dbfs", "peak_dbm", "snr_db", "bandwidth_hz", NULL});
        cJSON_AddItemToArray(heard, item);
        best = carrier_to_noise(each) > carrier_to_noise(best) ? each : best;
    }
    g_autoptr(cJSON) event = event_to_json(&best->event);
    findings_add_to_json(&(struct findings){.modulation = best->modulation}, event);
    move_fields(
        json, event,
        (const char *[]){"time", "duration_s", "frequency_hz", "bandwidth_hz", "modulation", NULL});
    cJSON_AddItemToObject(json, "heard", heard);
    return json;
}

static cJSON *describe_clocks(const GArray *receivers)
{
    cJSON *clocks = cJSON_CreateArray();
    for (guint i = 0; i < receivers->len; i++) {
        const struct listed_receiver *each = &g_array_index(receivers, struct listed_receiver, i);
        cJSON *clock = cJSON_CreateObject();
        cJSON_AddStringToObject(clock, "receiver", each->id);
        cJSON_AddNumberToObject(clock, "offset_s", round(each->clock_offset_s * 1e3) / 1e3 + 0.0);
        cJSON_AddBoolToObject(clock, "is_comparable", is_comparable(each));
        cJSON_AddItemToArray(clocks, clock);
    }
    return clocks;
}

static unsigned count_receptions(const struct reception *first)
{
    unsigned count = 0;
    for (; first; first = first->next)
        count++;
    return count;
}

/* Shares what may still be read among the receivers that have more. */
static bool read_round(struct listing *listing, size_t most, struct error *err)
{
    size_t unfinished = 0, left = MAX_READ_EVENTS - listing->receptions->len;
    for (guint i = 0; i < listing->receivers->len; i++)
        unfinished += receiver_at(listing, i)->before > 0;
    for (guint i = 0; unfinished > 0 && i < listing->receivers->len; i++) {
        struct listed_receiver *each = receiver_at(listing, i);
        listing->query.before = each->before;
        listing->receiver = i;
        listing->room = MIN(left / unfinished, most);
        each->before = 0;
        if (listing->query.before &&
            !event_store_list(each->store, &listing->query, add_reception, listing, err))
            return false;
    }
    return true;
}

/* The time up to which some receiver's events were not read. */
static double find_horizon_s(const struct listing *listing)
{
    double horizon_s = -INFINITY;
    for (guint i = 0; i < listing->receivers->len; i++)
        if (receiver_at(listing, i)->before)
            horizon_s = fmax(horizon_s, receiver_at(listing, i)->unread_s);
    return horizon_s;
}

static bool list_transmissions(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                               struct job_reply *reply, struct error *err)
{
    struct listing *listing = context;
    /* Each event is in some row, unless rows are left out. Then the second round gives a busy
     * receiver what the quiet ones have left, so that it does not cut short the list for all. */
    bool has_all_rows = listing->min_receivers <= 1;
    size_t most = has_all_rows ? 2 * (size_t)listing->limit + 20 : SIZE_MAX;
    if (!read_round(listing, most, err) || (!has_all_rows && !read_round(listing, most, err)))
        return false;
    double horizon_s = find_horizon_s(listing);
    g_autoptr(GPtrArray) firsts = coincidence_join(listing->receptions);
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(json, "transmissions");
    bool has_more = isfinite(horizon_s);
    for (guint i = firsts->len, count = 0; i-- > 0;) {
        const struct reception *first = firsts->pdata[i];
        if (first->event.time_s <= horizon_s || count_receptions(first) < listing->min_receivers)
            continue;
        if (++count > listing->limit)
            has_more = true;
        else
            cJSON_AddItemToArray(list, describe_transmission(listing, first));
    }
    cJSON_AddBoolToObject(json, "more", has_more);
    cJSON_AddItemToObject(json, "clocks", describe_clocks(listing->receivers));
    char *text = cJSON_PrintUnformatted(json);
    reply->body = g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text);
    return true;
}

static void listing_free(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_autofree struct listing *listing = context;
    g_array_unref(listing->receivers);
    g_array_unref(listing->receptions);
}

static bool read_query(const struct http_request *request, struct listing *listing,
                       struct error *err)
{
    struct event_query *query = &listing->query;
    double from_s = NAN;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &from_s},
        {"to", QUERY_TIME, .value = &query->to_s},
        {"start_hz", QUERY_HZ, .value = &query->band.start_hz},
        {"stop_hz", QUERY_HZ, .value = &query->band.stop_hz},
        {"limit", QUERY_WHOLE, &listing->limit, .min = 1, .max = MAX_LIMIT},
        {"min_receivers", QUERY_WHOLE, &listing->min_receivers, .min = 1, .max = INFINITY},
        {0},
    };
    if (!query_read(request, parameters, err))
        return false;
    query->from_s = isnan(from_s) ? fmin(query->to_s, clock_utc_s()) - DEFAULT_PERIOD_S : from_s;
    query->is_newest_first = true;
    if (query->from_s > query->to_s)
        return error_set(err, ERROR_INVALID, "to must not be before from");
    /* Events that a wrong clock has put in the future would stay on top, and hide all others. */
    if (isinf(query->to_s))
        query->to_s = clock_utc_s() + 2 * COINCIDENCE_MAX_OFFSET_S;
    return !(query->band.start_hz >= query->band.stop_hz) ||
           error_set(err, ERROR_INVALID, "stop_hz must be above start_hz");
}

static void compare_clocks(const struct listing *listing)
{
    guint count = listing->receivers->len;
    g_autofree double *offsets_s = g_new(double, count);
    for (guint i = 0; i < count; i++)
        offsets_s[i] = receiver_at(listing, i)->clock_offset_s;
    double common_s = coincidence_common_offset_s(offsets_s, count);
    for (guint i = 0; i < count; i++) {
        struct listed_receiver *receiver = receiver_at(listing, i);
        receiver->clock_offset_s -= common_s;
        if (listing->min_receivers > 1 && !is_comparable(receiver))
            receiver->before = 0;
    }
}

static bool route_transmissions(const struct request_context *ctx, struct error *err)
{
    static const struct job_type type = {.run = list_transmissions, .finish = listing_free};
    static const struct limits limits = {32, .count_per_address = 4};
    struct limited_jobs *jobs = ctx->daemon_state;
    struct listing listing = {event_query_all(), DEFAULT_LIMIT, .min_receivers = 1};
    if (limiter_check(jobs->limiter, &limits, &ctx->client, ctx->is_owner, 0))
        return error_set(err, ERROR_LIMIT,
                         "too many lists of transmissions are being made; try again later");
    if (!read_query(ctx->request, &listing, err))
        return false;
    listing.receivers = g_array_new(false, false, sizeof(struct listed_receiver));
    listing.receptions = g_array_new(false, false, sizeof(struct reception));
    for (guint i = 0; i < ctx->app->dispatchers->len; i++) {
        const struct dispatcher *dispatcher = ctx->app->dispatchers->pdata[i];
        const struct event_pipeline *events = feature_state(ctx->app, &events_feature, dispatcher);
        const struct sites_receiver *role = feature_state(ctx->app, &sites_feature, dispatcher);
        struct listed_receiver receiver = {
            dispatcher_id(dispatcher), events->store,
            role->follower ? clock_offset_s(&role->follower->clock) : 0, .before = EVENT_ID_LIMIT};
        g_array_append_val(listing.receivers, receiver);
    }
    compare_clocks(&listing);
    job_queue_submit(jobs->queue, ctx->request,
                     limiter_claim(jobs->limiter, &ctx->client, ctx->is_owner, 0), &type,
                     g_memdup2(&listing, sizeof listing));
    return true;
}

static const struct route routes[] = {
    {"GET", ROUTE_API "transmissions", route_transmissions, FOR_READERS, NULL},
    {0},
};

const struct feature coincidence_feature = {
    .routes = routes,
    .openapi = coincidence_files,
    .daemon = {sizeof(struct limited_jobs), .open = limited_jobs_open, .close = limited_jobs_close,
               .destroy = limited_jobs_destroy},
};

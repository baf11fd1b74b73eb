/* The routes under emitters. Loop thread. */
#include "app/limited_jobs.h"
#include "features/emitters/edits.h"
#include "features/emitters/receiver_emitters.h"
#include "http/query.h"
#include "http/reply.h"

struct job {
    struct receiver_emitters *emitters;
    struct inventory_filter filter;
    unsigned view;
    cJSON *changed; /* the reply to a change that waits to be stored */
};

static bool run(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                struct job_reply *reply, struct error *err)
{
    const struct job *job = context;
    if (!job->changed) {
        reply->body = g_string_free_to_bytes(
            inventory_print(job->emitters->inventory, &job->filter, job->view));
        return true;
    }
    if (!emitter_store_sync(job->emitters->store, err))
        return false;
    char *text = cJSON_PrintUnformatted(job->changed);
    reply->body = g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text);
    return true;
}

static void finish(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_autofree struct job *job = context;
    cJSON_Delete(job->changed);
}

static bool has_room(const struct request_context *ctx, struct error *err)
{
    static const struct limits open = {.count = 16, .count_per_address = 4};
    const struct limited_jobs *jobs = ctx->daemon_state;
    return !limiter_check(jobs->limiter, &open, &ctx->client, ctx->is_owner, 0) ||
           error_set(err, ERROR_LIMIT, "too many requests for emitters are open; try again later");
}

static bool submit(const struct request_context *ctx, struct job job)
{
    static const struct job_type type = {.run = run, .finish = finish};
    const struct limited_jobs *jobs = ctx->daemon_state;
    job.emitters = ctx->receiver_state;
    job_queue_submit(jobs->queue, ctx->request,
                     limiter_claim(jobs->limiter, &ctx->client, ctx->is_owner, 0), &type,
                     g_memdup2(&job, sizeof job));
    return true;
}

static bool check_reader(const struct request_context *ctx, struct error *err)
{
    return app_shows_emitters(ctx->app, ctx->is_owner) ||
           error_set(err, ERROR_UNAUTHORIZED,
                     "emitters need the token, unless public_emitters is set");
}

static bool route_list(const struct request_context *ctx, struct error *err)
{
    struct job job = {.filter = inventory_filter_all(),
                      .view = ctx->is_owner ? EMITTER_PRIVATE : 0};
    struct inventory_filter *filter = &job.filter;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &filter->from_s},
        {"to", QUERY_TIME, .value = &filter->to_s},
        {"start_hz", QUERY_HZ, .value = &filter->band.start_hz},
        {"stop_hz", QUERY_HZ, .value = &filter->band.stop_hz},
        {"passing", QUERY_SWITCH, .value = &filter->has_passing},
        {0},
    };
    if (!check_reader(ctx, err) || !query_read(ctx->request, parameters, err))
        return false;
    if (filter->from_s > filter->to_s)
        return error_set(err, ERROR_INVALID, "to must not be before from");
    if (filter->band.start_hz >= filter->band.stop_hz)
        return error_set(err, ERROR_INVALID, "stop_hz must be above start_hz");
    return has_room(ctx, err) && submit(ctx, job);
}

static struct inventory *inventory_of(const struct request_context *ctx)
{
    return ((struct receiver_emitters *)ctx->receiver_state)->inventory;
}

static bool read_id(const struct request_context *ctx, uint64_t *id, struct error *err)
{
    guint64 number = 0;
    bool ok = g_ascii_string_to_unsigned(ctx->key, 10, 1, G_MAXINT64, &number, NULL);
    *id = number;
    return ok || error_set(err, ERROR_NOT_FOUND, "there is no such emitter");
}

static cJSON *describe(const struct request_context *ctx, uint64_t id, struct error *err)
{
    cJSON *json = inventory_get(inventory_of(ctx), id,
                                EMITTER_DETAIL | (ctx->is_owner ? EMITTER_PRIVATE : 0));
    if (!json)
        error_set(err, ERROR_NOT_FOUND, "there is no such emitter");
    return json;
}

static bool route_get(const struct request_context *ctx, struct error *err)
{
    uint64_t id = 0;
    cJSON *json = check_reader(ctx, err) && read_id(ctx, &id, err) ? describe(ctx, id, err) : NULL;
    if (json)
        reply_json(ctx->request, 200, json);
    return json;
}

static bool may_change(const struct request_context *ctx, uint64_t *id, struct error *err)
{
    return dispatcher_refuse_remote(ctx->dispatcher, "a change of its emitters", err) &&
           read_id(ctx, id, err) && has_room(ctx, err);
}

static bool route_change(const struct request_context *ctx, struct error *err)
{
    const struct http_request *request = ctx->request;
    uint64_t id = 0;
    g_autoptr(cJSON) body =
        may_change(ctx, &id, err)
            ? json_parse(request->body ? request->body : "", request->body_bytes, err)
            : NULL;
    bool ok = body && (g_str_equal(request->method, "PATCH")
                           ? inventory_change(inventory_of(ctx), id, body, err)
                           : inventory_regroup(inventory_of(ctx), &id, body, err));
    cJSON *json = ok ? describe(ctx, id, err) : NULL;
    return json && submit(ctx, (struct job){.changed = json});
}

static bool route_delete(const struct request_context *ctx, struct error *err)
{
    uint64_t id = 0;
    g_autoptr(cJSON) json = may_change(ctx, &id, err) ? describe(ctx, id, err) : NULL;
    return json && inventory_delete(inventory_of(ctx), id, err) &&
           submit(ctx, (struct job){.changed = g_steal_pointer(&json)});
}

const struct route emitter_routes[] = {
    {"GET", ROUTE_RECEIVER "emitters", route_list, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "emitters/KEY", route_get, FOR_READERS, NULL},
    {"PATCH", ROUTE_RECEIVER "emitters/KEY", route_change, FOR_OWNER, NULL},
    {"POST", ROUTE_RECEIVER "emitters/KEY", route_change, FOR_OWNER, NULL},
    {"DELETE", ROUTE_RECEIVER "emitters/KEY", route_delete, FOR_OWNER, NULL},
    {0},
};

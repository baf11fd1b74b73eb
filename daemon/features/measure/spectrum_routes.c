#include "features/measure/spectrum_text.h"
#include "http/reply.h"

static const double grace_s = 60;
static const double max_quick_s = 1;

struct job {
    struct spectrum_query query;
    struct frame *frame;
};

static bool write_reply(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                        struct job_reply *reply, struct error *err)
{
    const struct job *job = context;
    struct spectrum_text text = {g_string_new(""), &job->query, .frame = job->frame};
    g_autoptr(cJSON) json = cJSON_CreateObject();
    bool ok = spectrum_text_json(&text, json, err);
    reply->body = g_string_free_to_bytes(text.out);
    return ok;
}

static void free_job(void *job, bool is_answered G_GNUC_UNUSED)
{
    frame_unref(((struct job *)job)->frame);
    g_free(job);
}

/* Takes the claim, which is held until the reply has gone. */
static void send_reply(struct measure *measure, struct http_request *request,
                       const struct spectrum_query *query, struct frame *frame, struct claim *claim)
{
    static const struct job_type type = {.run = write_reply, .finish = free_job};
    struct job job = {*query, frame_ref(frame)};
    job_queue_submit(measure->replies, request, claim, &type, g_memdup2(&job, sizeof job));
}

struct pending {
    struct measure *measure;
    struct http_request *request;
    struct spectrum_query query;
    struct claim *claim;
    struct integration integration;
};

static void pending_free(void *context)
{
    struct pending *pending = context;
    integration_clear(&pending->integration);
    claim_release(pending->claim);
    g_free(pending);
}

static void on_end(void *context, const struct error *failure)
{
    struct pending *pending = context;
    struct frame *frame = failure ? NULL : frame_sum_result(&pending->integration.sum);
    struct error err;
    if (frame && bins_check_range(&frame->info.bins, pending->query.range, &err))
        send_reply(pending->measure, pending->request, &pending->query, frame,
                   g_steal_pointer(&pending->claim));
    else
        reply_error(pending->request, failure ? failure : &err);
    frame_unref(frame);
    pending_free(pending);
}

/* Takes the claim. */
static bool wait_for_frames(const struct request_context *ctx, const struct spectrum_query *query,
                            struct claim *claim, struct error *err)
{
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){
        .measure = ctx->daemon_state,
        .request = ctx->request,
        .query = *query,
        .claim = claim,
        .integration = {.seconds = query->seconds,
                        .grace_s = grace_s,
                        .holds_gain = ctx->is_owner && query->seconds > 0,
                        .on_end = on_end,
                        .context = pending},
    };
    if (!integration_start(&pending->integration, ctx->dispatcher, query->fft_stream, err)) {
        pending_free(pending);
        return false;
    }
    http_defer(ctx->request, pending_free, pending);
    return true;
}

static bool reply_live(const struct request_context *ctx, const struct spectrum_query *query,
                       struct error *err)
{
    struct frame *latest =
        query->seconds > 0 ? NULL : dispatcher_latest(ctx->dispatcher, query->fft_stream);
    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(ctx->dispatcher), query->fft_stream);
    struct bins bins = latest ? latest->info.bins : spectrum_params_bins(&params);
    if (!bins_check_range(&bins, query->range, err))
        return false;
    enum measure_use use = query->seconds > max_quick_s ? MEASURE_INTEGRATION : MEASURE_REPLY;
    struct claim *claim = measure_claim(ctx, use, bins.count, err);
    if (!claim)
        return false;
    if (!latest)
        return wait_for_frames(ctx, query, claim, err);
    dispatcher_touch(ctx->dispatcher, query->fft_stream);
    send_reply(ctx->daemon_state, ctx->request, query, latest, claim);
    return true;
}

bool route_spectrum(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    return spectrum_query_read(ctx, QUERY_HAS_RANGE | QUERY_HAS_MERGING | QUERY_HAS_SIGNAL, &query,
                               err) &&
           reply_live(ctx, &query, err);
}

bool route_measure(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    if (!spectrum_query_read(ctx, QUERY_HAS_RANGE | QUERY_HAS_SIGNAL | QUERY_HAS_MEASUREMENT,
                             &query, err))
        return false;
    return query.integration ? integration_reply(ctx, query.integration, &query, err)
                             : reply_live(ctx, &query, err);
}

/* The spectrum and measure routes: answer from the latest frame, or wait for the frames needed. */
#include "features/measure/integration.h"
#include "features/measure/integration_list.h"
#include "features/measure/spectrum_reply.h"
#include "http/reply.h"

static const double patience_s = 60;
static const double max_quick_s = 1;

struct pending {
    uv_loop_t *loop;
    struct http_request *request;
    struct question question;
    struct budget_claim *claim;
    struct exposure exposure;
};

static void pending_free(void *context)
{
    struct pending *pending = context;
    exposure_clear(&pending->exposure);
    budget_release(pending->claim);
    g_free(pending);
}

static void on_end(void *context, const struct error *failure)
{
    struct pending *pending = context;
    struct frame *frame = failure ? NULL : frame_sum_result(&pending->exposure.integration);
    struct error err;
    if (frame && bins_check_range(&frame->info.bins, pending->question.range, &err))
        answer_send(pending->loop, pending->request, &pending->question, frame,
                    cJSON_CreateObject(), g_steal_pointer(&pending->claim));
    else
        reply_error(pending->request, failure ? failure : &err);
    frame_unref(frame);
    pending_free(pending);
}

/* Takes the claim. */
static bool wait_for_frames(const struct request_context *ctx, const struct question *question,
                            struct budget_claim *claim, struct error *err)
{
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){
        .loop = ctx->app->loop,
        .request = ctx->request,
        .question = *question,
        .claim = claim,
        .exposure = {.seconds = question->seconds,
                     .patience_s = patience_s,
                     .on_end = on_end,
                     .context = pending},
    };
    if (!exposure_start(&pending->exposure, ctx->dispatcher, question->fft_stream, err)) {
        pending_free(pending);
        return false;
    }
    http_defer(ctx->request, pending_free, pending);
    return true;
}

static bool answer_live(const struct request_context *ctx, const struct question *question,
                        struct error *err)
{
    struct frame *latest =
        question->seconds > 0 ? NULL : dispatcher_latest(ctx->dispatcher, question->fft_stream);
    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(ctx->dispatcher), question->fft_stream);
    struct bins bins = latest ? latest->info.bins : spectrum_params_bins(&params);
    if (!bins_check_range(&bins, question->range, err))
        return false;
    enum budget_use use = question->seconds > max_quick_s ? BUDGET_INTEGRATION : BUDGET_ANSWER;
    struct budget_claim *claim = budget_claim(ctx, use, bins.count, err);
    if (!claim)
        return false;
    if (!latest)
        return wait_for_frames(ctx, question, claim, err);
    dispatcher_touch(ctx->dispatcher, question->fft_stream);
    answer_send(ctx->app->loop, ctx->request, question, latest, cJSON_CreateObject(), claim);
    return true;
}

bool route_spectrum(const struct request_context *ctx, struct error *err)
{
    struct question question;
    return question_read(ctx, ASKS_RANGE | ASKS_MERGING | ASKS_SIGNAL, &question, err) &&
           answer_live(ctx, &question, err);
}

bool route_measure(const struct request_context *ctx, struct error *err)
{
    struct question question;
    if (!question_read(ctx, ASKS_RANGE | ASKS_SIGNAL | ASKS_MEASUREMENT, &question, err))
        return false;
    return question.integration
               ? kept_integrations_answer(ctx, question.integration, &question, err)
               : answer_live(ctx, &question, err);
}

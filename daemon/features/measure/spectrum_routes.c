/* The spectrum and measure routes: answer from the latest frame, or wait for the frames needed. */
#include "features/measure/integration.h"
#include "features/measure/integration_list.h"
#include "features/measure/spectrum_reply.h"
#include "http/reply.h"

static const double patience_s = 60;
static const double max_quick_s = 1;

struct pending {
    uv_loop_t *loop;
    struct net_request *request;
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
    struct frame *frame = failure ? NULL : integration_result(&pending->exposure.integration);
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
static bool wait_for_frames(const struct call *call, const struct question *question,
                            struct budget_claim *claim, struct error *err)
{
    struct pending *pending = g_new(struct pending, 1);
    *pending = (struct pending){
        .loop = call->services->loop,
        .request = call->request,
        .question = *question,
        .claim = claim,
        .exposure = {.seconds = question->seconds,
                     .patience_s = patience_s,
                     .on_end = on_end,
                     .context = pending},
    };
    if (!exposure_start(&pending->exposure, call->hub, question->lane, err)) {
        pending_free(pending);
        return false;
    }
    net_defer(call->request, pending_free, pending);
    return true;
}

static bool answer_live(const struct call *call, const struct question *question, struct error *err)
{
    struct frame *latest = question->seconds > 0 ? NULL : hub_latest(call->hub, question->lane);
    struct recipe recipe = recipe_for_lane(hub_recipe(call->hub), question->lane);
    struct bins bins = latest ? latest->info.bins : recipe_bins(&recipe);
    if (!bins_check_range(&bins, question->range, err))
        return false;
    enum budget_use use = question->seconds > max_quick_s ? BUDGET_INTEGRATION : BUDGET_ANSWER;
    struct budget_claim *claim = budget_claim(call, use, bins.count, err);
    if (!claim)
        return false;
    if (!latest)
        return wait_for_frames(call, question, claim, err);
    hub_touch(call->hub, question->lane);
    answer_send(call->services->loop, call->request, question, latest, cJSON_CreateObject(), claim);
    return true;
}

bool route_spectrum(const struct call *call, struct error *err)
{
    struct question question;
    return question_read(call, ASKS_RANGE | ASKS_MERGING | ASKS_SIGNAL, &question, err) &&
           answer_live(call, &question, err);
}

bool route_measure(const struct call *call, struct error *err)
{
    struct question question;
    if (!question_read(call, ASKS_RANGE | ASKS_SIGNAL | ASKS_MEASUREMENT, &question, err))
        return false;
    return question.integration
               ? kept_integrations_answer(call, question.integration, &question, err)
               : answer_live(call, &question, err);
}

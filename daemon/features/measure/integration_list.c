#include "features/measure/integration_list.h"

#include <math.h>

#include "base/clock.h"
#include "base/random_key.h"
#include "features/measure/integration.h"
#include "features/measure/spectrum_reply.h"
#include "http/reply.h"

static const double guest_patience_s = 60;
static const double guest_keep_s = 10 * 60, owner_keep_s = 24 * 3600;

struct kept_integrations {
    GHashTable *by_key;
};

struct kept {
    struct kept_integrations *all;
    char key[RANDOM_KEY_CHARS];
    struct dispatcher *dispatcher;
    struct budget_claim *claim;
    struct exposure exposure;
    const char *state;
    double keep_s, expires_s;
    struct subscriber expiry;
};

static void kept_free(void *data)
{
    struct kept *kept = data;
    exposure_clear(&kept->exposure);
    dispatcher_unsubscribe(&kept->expiry);
    budget_release(kept->claim);
    g_free(kept);
}

struct kept_integrations *kept_integrations_create(void)
{
    struct kept_integrations *all = g_new(struct kept_integrations, 1);
    all->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, kept_free);
    return all;
}

void kept_integrations_destroy(struct kept_integrations *all)
{
    g_hash_table_unref(all->by_key);
    g_free(all);
}

static void expire_when_due(void *context, unsigned changes G_GNUC_UNUSED)
{
    struct kept *kept = context;
    if (clock_monotonic_s() > kept->expires_s)
        g_hash_table_remove(kept->all->by_key, kept->key);
}

static void on_end(void *context, const struct error *err)
{
    struct kept *kept = context;
    kept->state = err ? "interrupted" : "done";
    kept->expires_s = clock_monotonic_s() + kept->keep_s;
    kept->expiry = (struct subscriber){.on_change = expire_when_due, .context = kept};
    dispatcher_subscribe(kept->dispatcher, FFT_STREAM_MAIN, &kept->expiry);
}

static cJSON *progress_json(const struct kept *kept)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "key", kept->key);
    cJSON_AddStringToObject(json, "state", kept->state);
    cJSON_AddNumberToObject(json, "seconds", kept->exposure.seconds);
    cJSON_AddNumberToObject(json, "done_s", kept->exposure.integration.info.duration_s);
    return json;
}

bool route_start_integration(const struct request_context *ctx, struct error *err)
{
    struct question question;
    if (!question_read(ctx, ASKS_SIGNAL, &question, err))
        return false;
    if (question.seconds == 0)
        return error_set(err, ERROR_INVALID, "seconds must be given in the query, and above 0");

    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(ctx->dispatcher), question.fft_stream);
    struct kept *kept = g_new(struct kept, 1);
    *kept = (struct kept){
        .all = ctx->app->kept_integrations,
        .dispatcher = ctx->dispatcher,
        .claim = budget_claim(ctx, BUDGET_INTEGRATION, spectrum_params_bins(&params).count, err),
        .exposure = {.seconds = question.seconds,
                     .patience_s = ctx->is_owner ? INFINITY : guest_patience_s,
                     .on_end = on_end,
                     .context = kept},
        .state = "running",
        .keep_s = ctx->is_owner ? owner_keep_s : guest_keep_s,
    };
    if (!kept->claim || !random_key_make(kept->key, err) ||
        !exposure_start(&kept->exposure, ctx->dispatcher, question.fft_stream, err)) {
        kept_free(kept);
        return false;
    }
    g_hash_table_insert(kept->all->by_key, kept->key, kept);
    reply_json(ctx->request, 201, progress_json(kept));
    return true;
}

static struct kept *find(const struct request_context *ctx, const char *key, struct error *err)
{
    struct kept *kept = g_hash_table_lookup(ctx->app->kept_integrations->by_key, key);
    if (kept && kept->dispatcher == ctx->dispatcher)
        return kept;
    error_set(err, ERROR_NOT_FOUND, "there is no such integration: it may have expired");
    return NULL;
}

bool kept_integrations_answer(const struct request_context *ctx, const char *key,
                              const struct question *question, struct error *err)
{
    const struct kept *kept = find(ctx, key, err);
    if (!kept)
        return false;
    const struct frame_sum *sums = &kept->exposure.integration;
    if (sums->info.ffts == 0 && question->is_measurement)
        return error_set(err, ERROR_CONFLICT, "the integration holds no frame yet");
    if (sums->info.ffts == 0) {
        reply_json(ctx->request, 200, progress_json(kept));
        return true;
    }

    if (!bins_check_range(&sums->info.bins, question->range, err))
        return false;
    struct budget_claim *claim = budget_claim(ctx, BUDGET_ANSWER, sums->info.bins.count, err);
    if (!claim)
        return false;
    struct frame *frame = frame_sum_result(sums);
    answer_send(ctx->app->loop, ctx->request, question, frame, progress_json(kept), claim);
    frame_unref(frame);
    return true;
}

bool route_get_integration(const struct request_context *ctx, struct error *err)
{
    struct question question;
    return question_read(ctx, ASKS_RANGE | ASKS_MERGING, &question, err) &&
           kept_integrations_answer(ctx, ctx->key, &question, err);
}

bool route_delete_integration(const struct request_context *ctx, struct error *err)
{
    struct kept *kept = find(ctx, ctx->key, err);
    if (!kept)
        return false;
    reply_json(ctx->request, 200, progress_json(kept));
    g_hash_table_remove(kept->all->by_key, kept->key);
    return true;
}

#include <math.h>

#include "base/clock.h"
#include "base/random_key.h"
#include "features/measure/integration.h"
#include "features/measure/measure.h"
#include "http/reply.h"

static const double guest_grace_s = 60;
static const double guest_keep_s = 10 * 60, owner_keep_s = 24 * 3600;

struct entry {
    GHashTable *list;
    char key[RANDOM_KEY_CHARS];
    struct dispatcher *dispatcher;
    struct claim *claim;
    struct integration integration;
    const char *state;
    double keep_s, expires_s;
    struct subscriber expiry;
};

static void entry_free(void *data)
{
    struct entry *entry = data;
    integration_clear(&entry->integration);
    dispatcher_unsubscribe(&entry->expiry);
    claim_release(entry->claim);
    g_free(entry);
}

GHashTable *integration_list_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
}

static void expire_when_due(void *context, unsigned changes G_GNUC_UNUSED)
{
    struct entry *entry = context;
    if (clock_monotonic_s() > entry->expires_s)
        g_hash_table_remove(entry->list, entry->key);
}

static void on_end(void *context, const struct error *err)
{
    struct entry *entry = context;
    entry->state = err ? "interrupted" : "done";
    entry->expires_s = clock_monotonic_s() + entry->keep_s;
    entry->expiry = (struct subscriber){.on_change = expire_when_due, .context = entry};
    dispatcher_subscribe(entry->dispatcher, FFT_STREAM_MAIN, &entry->expiry);
}

static cJSON *progress_json(const struct entry *entry)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "key", entry->key);
    cJSON_AddStringToObject(json, "state", entry->state);
    cJSON_AddNumberToObject(json, "seconds", entry->integration.seconds);
    cJSON_AddNumberToObject(json, "done_s", entry->integration.sum.info.duration_s);
    return json;
}

bool route_start_integration(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    if (!spectrum_query_read(ctx, QUERY_HAS_SIGNAL, &query, err))
        return false;
    if (query.seconds == 0)
        return error_set(err, ERROR_INVALID, "seconds must be given in the query, and above 0");

    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(ctx->dispatcher), query.fft_stream);
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){
        .list = ((struct measure *)ctx->daemon_state)->integrations,
        .dispatcher = ctx->dispatcher,
        .claim = measure_claim(ctx, MEASURE_INTEGRATION, spectrum_params_bins(&params).count, err),
        .integration = {.seconds = query.seconds,
                        .grace_s = ctx->is_owner ? INFINITY : guest_grace_s,
                        .on_end = on_end,
                        .context = entry},
        .state = "running",
        .keep_s = ctx->is_owner ? owner_keep_s : guest_keep_s,
    };
    if (!entry->claim || !random_key_make(entry->key, err) ||
        !integration_start(&entry->integration, ctx->dispatcher, query.fft_stream, err)) {
        entry_free(entry);
        return false;
    }
    g_hash_table_insert(entry->list, entry->key, entry);
    reply_json(ctx->request, 201, progress_json(entry));
    return true;
}

static struct entry *find(const struct request_context *ctx, const char *key, struct error *err)
{
    struct entry *entry =
        g_hash_table_lookup(((struct measure *)ctx->daemon_state)->integrations, key);
    if (entry && entry->dispatcher == ctx->dispatcher)
        return entry;
    error_set(err, ERROR_NOT_FOUND, "there is no such integration: it may have expired");
    return NULL;
}

bool integration_list_reply(const struct request_context *ctx, const char *key,
                            const struct spectrum_query *query, struct error *err)
{
    const struct entry *entry = find(ctx, key, err);
    if (!entry)
        return false;
    const struct frame_sum *sums = &entry->integration.sum;
    if (sums->info.ffts == 0 && query->is_measurement)
        return error_set(err, ERROR_CONFLICT, "the integration holds no frame yet");
    if (sums->info.ffts == 0) {
        reply_json(ctx->request, 200, progress_json(entry));
        return true;
    }

    if (!bins_check_range(&sums->info.bins, query->range, err))
        return false;
    struct claim *claim = measure_claim(ctx, MEASURE_REPLY, sums->info.bins.count, err);
    if (!claim)
        return false;
    struct frame *frame = frame_sum_result(sums);
    spectrum_reply_send(ctx->daemon_state, ctx->request, query, frame, progress_json(entry), claim);
    frame_unref(frame);
    return true;
}

bool route_get_integration(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    return spectrum_query_read(ctx, QUERY_HAS_RANGE | QUERY_HAS_MERGING, &query, err) &&
           integration_list_reply(ctx, ctx->key, &query, err);
}

bool route_delete_integration(const struct request_context *ctx, struct error *err)
{
    struct entry *entry = find(ctx, ctx->key, err);
    if (!entry)
        return false;
    reply_json(ctx->request, 200, progress_json(entry));
    g_hash_table_remove(entry->list, entry->key);
    return true;
}

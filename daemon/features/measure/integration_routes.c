/* The routes under receivers/ID/integrations. */
#include "base/json.h"
#include "base/timestamp.h"
#include "features/measure/spectrum_text.h"
#include "http/reply.h"

enum {
    MAX_CSV_ROWS = 1 << 20
};

static const char *const state_names[] = {"running", "done", "interrupted"};

static struct integration_list *list_of(const struct request_context *ctx)
{
    return &((struct measure_receiver *)ctx->receiver_state)->integrations;
}

static void add_text(cJSON *json, const char *name, const char *text)
{
    cJSON_AddItemToObject(json, name, *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static cJSON *progress_json(const struct entry *entry)
{
    struct record record = entry_progress(entry);
    const struct bins *bins = &record.info.bins;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "key", record.key);
    cJSON_AddStringToObject(json, "state", state_names[record.state]);
    cJSON_AddNumberToObject(json, "seconds", record.seconds);
    cJSON_AddNumberToObject(json, "done_s", record.done_s);
    add_text(json, "name", record.name);
    add_text(json, "reason", record.reason);
    cJSON_AddBoolToObject(json, "kept", entry->is_kept);
    add_text(json, "storage_error",
             entry->is_kept ? store_get_status(entry->list->store).error.text : "");
    cJSON_AddNumberToObject(json, "repeat", record.repeat);
    cJSON_AddNumberToObject(json, "parts", record.parts);
    cJSON_AddNumberToObject(json, "frequency_hz",
                            bins->start_hz + (bins->count >> 1) * bins->bin_hz);
    cJSON_AddNumberToObject(json, "span_hz", bins->count * bins->bin_hz);
    cJSON_AddNumberToObject(json, "fft_bin_hz", bins->bin_hz);
    return json;
}

static bool report_missing(struct error *err)
{
    return error_set(err, ERROR_NOT_FOUND,
                     "there is no such integration: it may have been deleted, or have expired");
}

static struct entry *find(const struct request_context *ctx, const char *key, struct error *err)
{
    struct entry *entry = integration_list_find(list_of(ctx), key);
    return (entry && entry->record.deleted_s == 0) || report_missing(err) ? entry : NULL;
}

/* Where a job finds one integration's parts. */
struct origin {
    struct record record;
    struct part *latest; /* may be NULL */
};

struct job {
    struct spectrum_query query;
    cJSON *json;
    struct store *store;
    struct origin origin, reference; /* a reference of no parts is none */
    uint32_t first, end;             /* parts */
    struct store_reader reader;
};

static struct part *get_part(struct job *job, const struct origin *origin, uint32_t index,
                             struct error *err)
{
    if (origin->latest && origin->latest->index == index)
        return part_ref(origin->latest);
    if (!job->reader.pending)
        job->reader = store_reader_open(job->store);
    return store_reader_get(&job->reader, origin->record.key, index, err);
}

static bool write_part(struct job *job, struct spectrum_text text, const struct part *part,
                       bool is_first, struct error *err)
{
    const struct spectrum_query *query = &job->query;
    text.frame = part->frame;
    text.frame_peak = part->frame_peak;
    if (!bins_check_range(&part->frame->info.bins, query->range, err))
        return false;
    if (query->is_csv && query->is_series)
        spectrum_text_csv_row(&text, is_first);
    else if (query->is_csv)
        spectrum_text_csv(&text);
    if (query->is_csv)
        return true;
    if (query->is_series && !is_first)
        g_string_append_c(text.out, ',');
    g_autoptr(cJSON) json = query->is_series ? cJSON_CreateObject() : g_steal_pointer(&job->json);
    cJSON_AddNumberToObject(json, "part", part->index);
    return spectrum_text_json(&text, json, err);
}

/* A failing disk may have dropped some. A series goes on without them, and the latest is the
 * latest that was kept. */
static bool write_parts(struct job *job, struct spectrum_text text, const atomic_bool *is_cancelled,
                        struct error *err)
{
    bool is_series = job->query.is_series, has_any = false;
    for (uint32_t i = 0; i < job->end - job->first && (is_series || !has_any) && !*is_cancelled;
         i++) {
        struct part *part =
            get_part(job, &job->origin, is_series ? job->first + i : job->end - 1 - i, err);
        bool ok = part ? write_part(job, text, part, !has_any, err) : err->code == ERROR_NOT_FOUND;
        has_any |= part != NULL;
        part_unref(part);
        if (!ok)
            return false;
    }
    return has_any || *is_cancelled;
}

/* ASCII only, since it goes into a header. */
static char *file_name(const struct record *record)
{
    g_autofree char *name = g_str_to_ascii(*record->name ? record->name : "integration", "C");
    char *file = g_strdup_printf("%s_%.19sZ.csv", name, timestamp_format(record->info.time_s).text);
    return g_strcanon(file, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._", '-');
}

static bool write_reply(void *context, const atomic_bool *is_cancelled, struct job_reply *reply,
                        struct error *err)
{
    struct job *job = context;
    uint32_t reference_parts = job->reference.record.parts;
    struct part *reference =
        reference_parts ? get_part(job, &job->reference, reference_parts - 1, err) : NULL;
    bool ok = reference || !reference_parts, has_rows = job->query.is_series && !job->query.is_csv;
    struct spectrum_text text = {g_string_new(""), &job->query,
                                 .reference = reference ? reference->frame : NULL};
    if (has_rows) {
        spectrum_text_open(text.out, job->json);
        g_string_append(text.out, ",\"rows\":[");
    }
    ok = ok && write_parts(job, text, is_cancelled, err);
    part_unref(reference);
    store_reader_close(&job->reader);
    reply->body = g_string_free_to_bytes(g_string_append(text.out, has_rows ? "]}" : ""));
    if (job->query.is_csv) {
        reply->content_type = "text/csv; charset=utf-8";
        reply->file_name = file_name(&job->origin.record);
    }
    return ok;
}

static void free_job(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_autofree struct job *job = context;
    part_unref(job->origin.latest);
    part_unref(job->reference.latest);
    cJSON_Delete(job->json);
}

static bool check_reference(const struct job *job, struct error *err)
{
    const struct record *record = &job->origin.record, *reference = &job->reference.record;
    const struct bins *own = &record->info.bins, *other = &reference->info.bins;
    double rbw_hz = record->info.noise_bandwidth_hz, other_hz = reference->info.noise_bandwidth_hz;
    if (reference->parts == 0)
        return error_set(err, ERROR_CONFLICT, "reference: it holds no frame yet");
    if (!job->query.shifts_reference &&
        (own->start_hz >= other->start_hz + other->count * other->bin_hz ||
         other->start_hz >= own->start_hz + own->count * own->bin_hz))
        return error_set(err, ERROR_CONFLICT,
                         "reference: it is of other frequencies; shift_reference=true moves it to "
                         "this tuning");
    return (fabs(rbw_hz / other_hz - 1) < 1e-6 && fabs(own->bin_hz / other->bin_hz - 1) < 1e-6) ||
           error_set(err, ERROR_CONFLICT, "reference: its RBW is %.4g Hz, and this one's %.4g Hz",
                     other_hz, rbw_hz);
}

/* Chooses the parts, and gives the size of the work in bins. */
static bool plan(struct job *job, uint32_t *bins, struct error *err)
{
    const struct spectrum_query *query = &job->query;
    const struct record *record = &job->origin.record;
    if (query->part >= record->parts)
        return error_set(err, ERROR_INVALID, "part: there are %u, counted from 0", record->parts);
    if (!bins_check_range(&record->info.bins, query->range, err))
        return false;
    job->first = isnan(query->part) ? 0 : (uint32_t)query->part;
    job->end = query->is_series || isnan(query->part) ? record->parts : job->first + 1;
    uint64_t levels = (uint64_t)(query->is_series ? job->end - job->first : 1) *
                      bins_select(&record->info.bins, query->range, query->bins).merged.count;
    unsigned limit = query->is_csv && !query->is_series ? MAX_CSV_ROWS : MAX_REPLY_LEVELS;
    *bins = (uint32_t)MAX(levels, record->info.bins.count);
    return levels <= limit ||
           error_set(
               err, ERROR_INVALID,
               "a reply holds at most %u levels; ask for fewer with start_hz and stop_hz, or bins",
               limit);
}

bool integration_reply(const struct request_context *ctx, const char *key,
                       const struct spectrum_query *query, struct error *err)
{
    const struct entry *entry = find(ctx, key, err), *reference = NULL;
    if (!entry)
        return false;
    if (query->reference && !(reference = find(ctx, query->reference, err)))
        return error_set(err, err->code, "reference: %s", err->text);
    struct job job = {*query, .store = entry->list->store, .origin.record = entry_progress(entry)};
    if (job.origin.record.parts == 0 && (query->is_measurement || query->is_csv))
        return error_set(err, ERROR_CONFLICT, "the integration holds no frame yet");
    if (job.origin.record.parts == 0) {
        reply_json(ctx->request, 200, progress_json(entry));
        return true;
    }

    if (reference)
        job.reference.record = entry_progress(reference);
    uint32_t bins = 0;
    if (!plan(&job, &bins, err) || (reference && !check_reference(&job, err)))
        return false;
    struct claim *claim = measure_claim(ctx, MEASURE_REPLY, bins, err);
    if (!claim)
        return false;
    job.json = progress_json(entry);
    job.origin.latest = entry_latest(entry);
    job.reference.latest = reference ? entry_latest(reference) : NULL;
    static const struct job_type type = {.run = write_reply, .finish = free_job};
    job_queue_submit(((struct measure *)ctx->daemon_state)->replies, ctx->request, claim, &type,
                     g_memdup2(&job, sizeof job));
    return true;
}

bool route_get_integration(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    return spectrum_query_read(ctx, QUERY_HAS_RANGE | QUERY_HAS_MERGING | QUERY_HAS_PARTS, &query,
                               err) &&
           integration_reply(ctx, ctx->key, &query, err);
}

bool route_list_integrations(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    if (!spectrum_query_read(ctx, 0, &query, err))
        return false;
    const struct integration_list *list = list_of(ctx);
    struct batch_writer_status status = store_get_status(list->store);
    cJSON *json = cJSON_CreateObject(), *items = cJSON_AddArrayToObject(json, "integrations");
    for (guint i = list->entries->len; i-- > 0;) {
        const struct entry *entry = list->entries->pdata[i];
        if (!entry->is_kept || entry->record.deleted_s > 0)
            continue;
        struct frame_info info = entry_progress(entry).info;
        cJSON *item = progress_json(entry);
        cJSON_AddNumberToObject(item, "time", info.time_s);
        cJSON_AddNumberToObject(item, "noise_bandwidth_hz", info.noise_bandwidth_hz);
        cJSON_AddNumberToObject(item, "gain_db", info.gain_db);
        cJSON_AddNumberToObject(item, "calibration_db", info.calibration_db);
        cJSON_AddItemToArray(items, item);
    }
    cJSON_AddNumberToObject(json, "bytes", (double)integration_list_bytes(list));
    cJSON_AddNumberToObject(json, "quota_bytes", (double)list->quota_bytes);
    cJSON_AddNumberToObject(json, "writes_dropped", (double)status.dropped);
    add_text(json, "storage_error", status.error.text);
    reply_json(ctx->request, 200, json);
    return true;
}

static bool set_name(struct record *record, const char *name, struct error *err)
{
    bool is_valid = name && g_utf8_validate(name, -1, NULL) &&
                    g_utf8_strlen(name, -1) <= RECORD_NAME_CHARACTERS;
    for (const char *c = name; is_valid && *c; c++)
        is_valid = !g_ascii_iscntrl(*c);
    if (!is_valid)
        return error_set(err, ERROR_INVALID, "name: must be one line of at most %d characters",
                         RECORD_NAME_CHARACTERS);
    g_strlcpy(record->name, name, sizeof record->name);
    g_strstrip(record->name);
    return true;
}

bool route_start_integration(const struct request_context *ctx, struct error *err)
{
    struct spectrum_query query;
    if (!spectrum_query_read(ctx, QUERY_HAS_SIGNAL | QUERY_HAS_PLAN, &query, err))
        return false;
    if (query.seconds == 0)
        return error_set(err, ERROR_INVALID, "seconds must be given in the query, and above 0");
    if (!ctx->is_owner && (query.name || query.repeat > 1))
        return error_set(err, ERROR_UNAUTHORIZED, "a name or a repeat needs the token");
    struct record record = {.seconds = query.seconds, .repeat = (uint32_t)query.repeat};
    if (query.name && !set_name(&record, query.name, err))
        return false;

    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(ctx->dispatcher), query.fft_stream);
    struct claim *claim =
        measure_claim(ctx, MEASURE_INTEGRATION, spectrum_params_bins(&params).count, err);
    const struct entry *entry =
        claim ? integration_list_start(list_of(ctx), &record, query.fft_stream, claim, err) : NULL;
    if (entry)
        reply_json(ctx->request, 201, progress_json(entry));
    return entry != NULL;
}

/* A link gives others the key, so that alone changes only what nobody has named. */
static bool may_change(const struct request_context *ctx, const struct entry *entry,
                       struct error *err)
{
    return ctx->is_owner || (!*entry->record.name && entry->record.repeat == 1) ||
           error_set(err, ERROR_UNAUTHORIZED, "changing this integration needs the token");
}

static bool read_patch(const struct request_context *ctx, const struct entry *entry,
                       struct record *record, struct error *err)
{
    g_autoptr(cJSON) patch = json_parse(ctx->request->body, ctx->request->body_bytes, err);
    if (!patch)
        return error_set(err, ERROR_INVALID, "the request's body: %s", err->text);
    bool ok = cJSON_IsObject(patch);
    for (const cJSON *item = patch->child; ok && item; item = item->next) {
        if (g_str_equal(item->string, "running") && cJSON_IsFalse(item))
            record->state = RECORD_INTERRUPTED;
        else if (!ctx->is_owner)
            return error_set(err, ERROR_UNAUTHORIZED, "only stopping needs no token");
        else if (!entry->is_kept)
            return error_set(err, ERROR_CONFLICT, "a guest's integration is not kept");
        else if (g_str_equal(item->string, "deleted") && cJSON_IsFalse(item))
            record->deleted_s = 0;
        else if (!g_str_equal(item->string, "name"))
            ok = false;
        else if (!set_name(record, cJSON_IsNull(item) ? "" : cJSON_GetStringValue(item), err))
            return false;
    }
    return ok || error_set(err, ERROR_INVALID,
                           "the body may hold a name, \"running\": false and \"deleted\": false");
}

bool route_patch_integration(const struct request_context *ctx, struct error *err)
{
    struct entry *entry = integration_list_find(list_of(ctx), ctx->key);
    if (!entry)
        return report_missing(err);
    struct record record = entry->record;
    if (!may_change(ctx, entry, err) || !read_patch(ctx, entry, &record, err))
        return false;
    if (record.deleted_s > 0)
        return report_missing(err);
    g_strlcpy(entry->record.name, record.name, sizeof record.name);
    entry->record.deleted_s = 0;
    if (record.state != RECORD_RUNNING)
        entry_stop(entry, "it was stopped");
    if (entry->is_kept)
        entry_save(entry);
    reply_json(ctx->request, 200, progress_json(entry));
    return true;
}

bool route_delete_integration(const struct request_context *ctx, struct error *err)
{
    struct entry *entry = find(ctx, ctx->key, err);
    if (!entry || !may_change(ctx, entry, err))
        return false;
    reply_json(ctx->request, 200, progress_json(entry));
    entry_delete(entry);
    return true;
}

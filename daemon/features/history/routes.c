#include "features/history/routes.h"

#include <malloc.h>
#include <math.h>

#include "features/history/formats.h"
#include "features/history/recorder.h"
#include "features/history/series.h"
#include "features/history/store/band.h"
#include "features/history/store/tunings.h"
#include "features/history/text.h"
#include "features/notes/store.h"
#include "http/query.h"

enum {
    DEFAULT_ROWS = 1000,
    MAX_GUEST_ROWS = 4096,
    MAX_OWNER_ROWS = 100000,
    MAX_GUEST_CELLS = 1 << 22,
    MAX_OWNER_CELLS = 1 << 24,
    DEFAULT_PICTURE_BINS = 1024,
    MAX_PICTURE_SIDE = 4096,
};

enum format {
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_PNG,
    FORMAT_BINARY,
};

static const char *const unit_names[] = {"dbfs", "dbm", NULL};

/* One request, with the parameters of all three routes. */
struct job {
    bool (*answer)(const struct job *job, const struct history_source *source,
                   struct job_reply *reply, struct error *err);
    struct history_query query;
    double threshold_db;
    enum format format;
    int unit; /* of unit_names */
    char zone[ZONE_NAME_BYTES];

    struct history_jobs *jobs;
    struct recorder *recorder;
    struct auth_client client;
    bool is_owner, sees_notes;
    GPtrArray *recent;
};

/* Replies count against the limits until they have left. */
static bool prepare(void *context, struct error *err)
{
    static const struct limits unsent = {UINT_MAX, 0, 96 << 20, 16 << 20};
    struct job *job = context;
    if (limiter_check(job->jobs->jobs.limiter, &unsent, &job->client, job->is_owner, 1)) {
        job->jobs->refused++;
        return error_set(
            err, ERROR_LIMIT,
            "earlier replies of history are still being sent; try again when they are");
    }
    job->recent = recorder_recent(job->recorder);
    return true;
}

static bool run(void *context, const atomic_bool *is_cancelled, struct job_reply *reply,
                struct error *err)
{
    const struct job *job = context;
    struct history_source source = {dispatcher_folder(job->recorder->dispatcher), job->recent,
                                    is_cancelled};
    bool ok = job->answer(job, &source, reply, err);
    malloc_trim(0);
    return ok;
}

static void finish(void *context, bool is_answered)
{
    struct job *job = context;
    job->jobs->answered += is_answered;
    g_clear_pointer(&job->recent, g_ptr_array_unref);
    g_free(job);
}

static bool submit(const struct request_context *ctx, struct job *job, struct error *err)
{
    static const struct limits open = {.count = 64, .count_per_address = 8};
    static const struct job_type type = {prepare, run, finish, .claims_reply_bytes = true};
    job->jobs = ctx->daemon_state;
    job->recorder = ctx->receiver_state;
    job->query.is_dbm = job->unit == 1;
    job->client = ctx->client;
    job->is_owner = ctx->is_owner;
    job->sees_notes = app_shows_emitters(ctx->app, ctx->is_owner);
    struct limiter *limiter = job->jobs->jobs.limiter;
    unsigned exceeded = limiter_check(limiter, &open, &ctx->client, ctx->is_owner, 0);
    job->jobs->refused += exceeded != 0;
    if (exceeded & LIMIT_ADDRESS)
        return error_set(err, ERROR_LIMIT,
                         "without the token, an address may have %u requests for history open",
                         open.count_per_address);
    if (exceeded)
        return error_set(err, ERROR_LIMIT, "%u requests for history are open; try again later",
                         open.count);
    job_queue_submit(job->jobs->jobs.queue, ctx->request,
                     limiter_claim(limiter, &ctx->client, ctx->is_owner, 0), &type,
                     g_memdup2(job, sizeof *job));
    return true;
}

static struct job_reply file_reply(const struct job *job, GBytes *body, const char *content_type,
                                   const char *name)
{
    const char *id = dispatcher_id(job->recorder->dispatcher);
    return (struct job_reply){body, content_type, g_strdup_printf("%s-%s", id, name)};
}

static bool read_query(const struct request_context *ctx, const struct query_parameter *parameters,
                       struct history_query *query, struct error *err)
{
    *query = (struct history_query){.period = {NAN, NAN}, .range = {NAN, NAN}};
    if (!query_read(ctx->request, parameters, err))
        return false;
    if (query->period.from_s >= query->period.to_s)
        return error_set(err, ERROR_INVALID, "from must be before to");
    return !(query->range.start_hz >= query->range.stop_hz) ||
           error_set(err, ERROR_INVALID, "start_hz must be below stop_hz");
}

/* ---- history ---- */

static GBytes *draw_view(const struct job *job, const struct history_view *view, GTimeZone *zone,
                         struct error *err)
{
    const struct dispatcher *dispatcher = job->recorder->dispatcher;
    const struct note_filter all = {-INFINITY, INFINITY, -INFINITY, INFINITY};
    g_autoptr(GArray) notes =
        job->sees_notes ? notes_read(dispatcher_folder(dispatcher), all, err) : NULL;
    if (job->sees_notes && !notes)
        return NULL;
    return format_png(view, job->query.trace, dispatcher_id(dispatcher), zone, notes, err);
}

static bool answer_view(const struct job *job, const struct history_source *source,
                        struct job_reply *reply, struct error *err)
{
    enum history_trace trace = job->query.trace;
    g_autoptr(GTimeZone) zone = text_open_zone(job->zone, err);
    g_auto(HistoryView) view = {0};
    if (!zone || !history_view_read(source, &job->query, &view, err))
        return false;
    if (job->format == FORMAT_JSON)
        reply->body = format_json(&view, trace);
    else if (job->format == FORMAT_CSV)
        *reply = file_reply(job, format_csv(&view, zone), "text/csv", "history.csv");
    else if (job->format == FORMAT_PNG)
        *reply = file_reply(job, draw_view(job, &view, zone, err), "image/png", "history.png");
    else
        *reply = (struct job_reply){format_binary(&view, trace), "application/octet-stream", NULL};
    return reply->body != NULL;
}

/* `rows` and `bins` are upper bounds, so what is past a limit is cut to it. Each is 0 if absent. */
static void set_size(struct job *job, bool is_owner, double rows, double bins)
{
    struct history_query *query = &job->query;
    bool is_picture = job->format == FORMAT_PNG;
    double max_rows = is_picture ? MAX_PICTURE_SIDE : is_owner ? MAX_OWNER_ROWS : MAX_GUEST_ROWS;
    double max_bins = is_picture ? MAX_PICTURE_SIDE : HISTORY_MAX_BINS;
    double default_bins = is_picture ? DEFAULT_PICTURE_BINS : HISTORY_MAX_BINS;
    query->rows = (uint32_t)fmin(rows > 0 ? rows : DEFAULT_ROWS, max_rows);
    query->bins = (uint32_t)fmin(bins > 0 ? bins : default_bins, max_bins);
    query->cells = is_owner && !is_picture ? MAX_OWNER_CELLS : MAX_GUEST_CELLS;
    query->spares_bins = bins > 0;
}

bool route_history(const struct request_context *ctx, struct error *err)
{
    static const char *const formats[] = {"json", "csv", "png", "binary", NULL};
    struct job job = {.answer = answer_view};
    struct history_query *query = &job.query;
    double rows = 0, bins = 0;
    const char *zone = NULL;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &query->period.from_s},
        {"to", QUERY_TIME, .value = &query->period.to_s},
        {"start_hz", QUERY_HZ, .value = &query->range.start_hz},
        {"stop_hz", QUERY_HZ, .value = &query->range.stop_hz},
        {"rows", QUERY_WHOLE, &rows, .min = 1, .max = INFINITY},
        {"bins", QUERY_WHOLE, &bins, .min = 1, .max = INFINITY},
        {"trace", QUERY_CHOICE, &query->trace, .choices = format_trace_names},
        {"format", QUERY_CHOICE, &job.format, .choices = formats},
        {"pad", QUERY_SWITCH, .value = &query->period.is_padded},
        {"unit", QUERY_CHOICE, &job.unit, .choices = unit_names},
        {"tz", QUERY_TEXT, .value = &zone},
        {0},
    };
    if (!read_query(ctx, parameters, query, err))
        return false;
    set_size(&job, ctx->is_owner, rows, bins);
    const char *default_zone = job.format == FORMAT_CSV ? "" : "UTC"; /* as rtl_power's */
    return text_read_zone(zone && *zone ? zone : default_zone, job.zone, err) &&
           submit(ctx, &job, err);
}

/* ---- band ---- */

static bool answer_band(const struct job *job, const struct history_source *source,
                        struct job_reply *reply, struct error *err)
{
    struct history_band band;
    if (!history_band_read(source, &job->query, job->threshold_db, &band, err))
        return false;
    if (job->format == FORMAT_CSV)
        *reply = file_reply(job, series_csv(&band), "text/csv", "band.csv");
    else
        reply->body = series_json(&band, job->query.range);
    g_free(band.rows);
    return true;
}

bool route_band(const struct request_context *ctx, struct error *err)
{
    static const char *const formats[] = {"json", "csv", NULL};
    struct job job = {answer_band, .threshold_db = NAN};
    struct history_query *query = &job.query;
    double rows = DEFAULT_ROWS;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &query->period.from_s},
        {"to", QUERY_TIME, .value = &query->period.to_s},
        {"start_hz", QUERY_HZ, .value = &query->range.start_hz},
        {"stop_hz", QUERY_HZ, .value = &query->range.stop_hz},
        {"rows", QUERY_WHOLE, &rows, .min = 1, .max = INFINITY},
        {"threshold_db", QUERY_NUMBER, &job.threshold_db, -200, 300, .unit = "dB"},
        {"trace", QUERY_CHOICE, &query->trace, .choices = format_trace_names},
        {"format", QUERY_CHOICE, &job.format, .choices = formats},
        {"pad", QUERY_SWITCH, .value = &query->period.is_padded},
        {"unit", QUERY_CHOICE, &job.unit, .choices = unit_names},
        {0},
    };
    if (!read_query(ctx, parameters, query, err))
        return false;
    if (isnan(query->range.start_hz) || isnan(query->range.stop_hz))
        return error_set(err, ERROR_INVALID, "give the band as start_hz and stop_hz");
    query->rows = (uint32_t)fmin(rows, MAX_GUEST_ROWS);
    return submit(ctx, &job, err);
}

/* ---- tunings ---- */

static bool answer_tunings(const struct job *job, const struct history_source *source,
                           struct job_reply *reply, struct error *err)
{
    g_autoptr(GArray) tunings = history_tunings_read(source, job->query.period, err);
    reply->body = tunings ? series_tunings_json(tunings) : NULL;
    return tunings != NULL;
}

bool route_tunings(const struct request_context *ctx, struct error *err)
{
    struct job job = {.answer = answer_tunings};
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &job.query.period.from_s},
        {"to", QUERY_TIME, .value = &job.query.period.to_s},
        {0},
    };
    return read_query(ctx, parameters, &job.query, err) && submit(ctx, &job, err);
}

/* Reports on a band and a period, made off the loop. */
#include <malloc.h>
#include <math.h>

#include "app/feature.h"
#include "app/limited_jobs.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/timestamp.h"
#include "features/emitters/emitters.h"
#include "features/history/recorder.h"
#include "features/history/text.h"
#include "features/report/report.h"
#include "http/query.h"

extern const struct embedded_file report_files[];
extern const struct feature history_feature;

enum {
    MAX_TITLE_CHARACTERS = 200
};

enum format {
    FORMAT_HTML,
    FORMAT_JSON,
};

struct job {
    struct report_request request;
    enum format format;
    bool has_identities, is_remote;
    char zone[ZONE_NAME_BYTES];
    char *title, *radio;
    cJSON *site; /* as in the status; may be NULL */

    struct recorder *recorder;
    struct inventory *inventory;
    GPtrArray *recent;
};

static bool prepare(void *context, struct error *err G_GNUC_UNUSED)
{
    struct job *job = context;
    job->recent = recorder_recent(job->recorder);
    return true;
}

static struct report_site site_of(const struct job *job)
{
    const cJSON *position = cJSON_GetObjectItem(job->site, "position");
    return (struct report_site){job->title,
                                dispatcher_id(job->recorder->dispatcher),
                                job->radio,
                                cJSON_GetStringValue(cJSON_GetObjectItem(job->site, "name")),
                                cJSON_GetNumberValue(cJSON_GetObjectItem(position, "latitude")),
                                cJSON_GetNumberValue(cJSON_GetObjectItem(position, "longitude")),
                                job->is_remote};
}

static bool answer(const struct job *job, const struct history_source *source,
                   struct report *report, struct job_reply *reply, struct error *err)
{
    if (!report_collect(source, &job->request, report, err))
        return false;
    struct inventory_filter filter = inventory_filter_all();
    filter.band = report->band;
    filter.from_s = report->period.from_s;
    filter.to_s = report->period.to_s;
    report->emitters =
        inventory_list(job->inventory, &filter, job->has_identities ? EMITTER_PRIVATE : 0);
    if (job->format == FORMAT_JSON)
        reply->body = report_json(report);
    else
        *reply = (struct job_reply){report_html(report, err), "text/html; charset=utf-8",
                                    g_strdup_printf("%s-report.html", report->site.receiver)};
    return reply->body != NULL;
}

static bool run(void *context, const atomic_bool *is_cancelled, struct job_reply *reply,
                struct error *err)
{
    const struct job *job = context;
    struct history_source source = {dispatcher_folder(job->recorder->dispatcher), job->recent,
                                    is_cancelled};
    g_autoptr(GTimeZone) zone = text_open_zone(job->zone, err);
    struct report report = {site_of(job), zone, .made_s = clock_utc_s()};
    bool ok = zone && answer(job, &source, &report, reply, err);
    report_clear(&report);
    malloc_trim(0);
    return ok;
}

static void finish(void *context, bool is_answered G_GNUC_UNUSED)
{
    struct job *job = context;
    g_clear_pointer(&job->recent, g_ptr_array_unref);
    g_free(job->title);
    g_free(job->radio);
    cJSON_Delete(job->site);
    g_free(job);
}

static bool read_time(const char *name, const char *text, GTimeZone *zone, double *time_s,
                      struct error *err)
{
    return !text || timestamp_parse_in(text, zone, time_s, err) ||
           error_set(err, ERROR_INVALID, "%s: %s", name, err->text);
}

static bool read_request(const struct request_context *ctx, struct job *job, const char **title,
                         struct error *err)
{
    static const char *const formats[] = {"html", "json", NULL};
    struct report_request *request = &job->request;
    *request = (struct report_request){{NAN, NAN, false}, {NAN, NAN}, .channel_hz = NAN};
    const char *zone = "", *from = NULL, *to = NULL;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TEXT, .value = &from},
        {"to", QUERY_TEXT, .value = &to},
        {"start_hz", QUERY_HZ, &request->range.start_hz, .min = -1e12, .max = 1e12},
        {"stop_hz", QUERY_HZ, &request->range.stop_hz, .min = -1e12, .max = 1e12},
        {"channel_hz", QUERY_HZ, &request->channel_hz, .min = 1, .max = 1e12},
        {"min_rise_db", QUERY_NUMBER, &request->min_rise_db, 0, 200, .unit = "dB"},
        {"min_duration_s", QUERY_SECONDS, &request->min_duration_s, .min = 0, .max = 1e9},
        {"format", QUERY_CHOICE, &job->format, .choices = formats},
        {"identities", QUERY_SWITCH, .value = &job->has_identities},
        {"title", QUERY_TEXT, .value = title},
        {"tz", QUERY_TEXT, .value = &zone},
        {"ticket", QUERY_TEXT, .value = NULL},
        {0},
    };
    if (!query_read(ctx->request, parameters, err) || !text_read_zone(zone, job->zone, err))
        return false;
    /* A report on some dates covers those days in the zone that was asked for. */
    g_autoptr(GTimeZone) asked = text_open_zone(*job->zone ? job->zone : "UTC", err);
    if (!asked || !read_time("from", from, asked, &request->period.from_s, err) ||
        !read_time("to", to, asked, &request->period.to_s, err))
        return false;
    if (request->period.from_s >= request->period.to_s)
        return error_set(err, ERROR_INVALID, "from must be before to");
    if (request->range.start_hz >= request->range.stop_hz)
        return error_set(err, ERROR_INVALID, "start_hz must be below stop_hz");
    return (g_utf8_validate(*title, -1, NULL) &&
            g_utf8_strlen(*title, -1) <= MAX_TITLE_CHARACTERS) ||
           error_set(err, ERROR_INVALID, "title: give at most %d characters of UTF-8",
                     MAX_TITLE_CHARACTERS);
}

/* Later features say in the status where a receiver is, or else where the daemon is. */
static cJSON *describe_site(const struct request_context *ctx)
{
    g_autoptr(cJSON) receiver = cJSON_CreateObject(), daemon = cJSON_CreateObject();
    features_describe(ctx->app, ctx->dispatcher, true, receiver);
    features_describe(ctx->app, NULL, true, daemon);
    return cJSON_DetachItemFromObject(
        cJSON_IsObject(cJSON_GetObjectItem(receiver, "site")) ? receiver : daemon, "site");
}

static bool route_report(const struct request_context *ctx, struct error *err)
{
    static const struct limits open = {8, 2, 64 << 20, 16 << 20};
    static const struct job_type type = {prepare, run, finish, .claims_reply_bytes = true};
    bool is_owner = ctx->is_owner || ctx->request->has_token; /* a ticket, too */
    struct job job = {0};
    const char *title = "";
    if (!app_shows_emitters(ctx->app, is_owner))
        return error_set(err, ERROR_UNAUTHORIZED,
                         "a report needs the token, unless public_emitters is set");
    if (!read_request(ctx, &job, &title, err))
        return false;
    if (job.has_identities && !is_owner)
        return error_set(err, ERROR_UNAUTHORIZED, "identities need the token");
    struct limited_jobs *jobs = ctx->daemon_state;
    if (limiter_check(jobs->limiter, &open, &ctx->client, is_owner, 1))
        return error_set(err, ERROR_LIMIT, "too many reports are being made; try again later");

    const struct source_status *source = &dispatcher_status(ctx->dispatcher)->source;
    job.title = *title ? g_strdup(title) : NULL;
    job.radio = source->is_radio && *source->name ? g_utf8_make_valid(source->name, -1) : NULL;
    job.site = describe_site(ctx);
    job.is_remote = receiver_remote(dispatcher_receiver(ctx->dispatcher)) != NULL;
    job.recorder = feature_state(ctx->app, &history_feature, ctx->dispatcher);
    job.inventory = emitters_inventory(ctx->app, ctx->dispatcher);
    job_queue_submit(jobs->queue, ctx->request,
                     limiter_claim(jobs->limiter, &ctx->client, is_owner, 0), &type,
                     g_memdup2(&job, sizeof job));
    return true;
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "report", route_report, FOR_READERS_BY_TICKET, NULL},
    {0},
};

const struct feature report_feature = {
    .routes = routes,
    .openapi = report_files,
    .daemon = {sizeof(struct limited_jobs), .open = limited_jobs_open, .close = limited_jobs_close,
               .destroy = limited_jobs_destroy},
};

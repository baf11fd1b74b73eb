/* The owner's notes, each at a time and perhaps a frequency. */
#include <math.h>

#include "app/feature.h"
#include "app/limited_jobs.h"
#include "base/timestamp.h"
#include "features/notes/store.h"
#include "http/query.h"
#include "settings/lists.h"

extern const struct embedded_file notes_files[];

static const double latest_time_s = 253402300799; /* the end of the year 9999 */

struct job {
    enum {
        JOB_LIST,
        JOB_ADD,
        JOB_CHANGE,
        JOB_DELETE
    } kind;
    const char *folder;
    struct note_filter filter;
    struct note note;
    unsigned fields;
};

static cJSON *describe_note(const struct note *note)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "id", (double)note->id);
    cJSON_AddNumberToObject(json, "time", note->time_s);
    cJSON_AddNumberToObject(json, "frequency_hz", note->frequency_hz); /* NAN prints as null */
    cJSON_AddStringToObject(json, "text", note->text);
    return json;
}

static cJSON *answer(struct job *job, struct error *err)
{
    if (job->kind != JOB_LIST) {
        bool ok = job->kind == JOB_ADD ? notes_add(job->folder, &job->note, err)
                  : job->kind == JOB_DELETE
                      ? notes_delete(job->folder, &job->note, err)
                      : notes_change(job->folder, &job->note, job->fields, err);
        return ok ? describe_note(&job->note) : NULL;
    }
    g_autoptr(GArray) notes = notes_read(job->folder, job->filter, err);
    if (!notes)
        return NULL;
    cJSON *json = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(json, "notes");
    for (guint i = 0; i < notes->len; i++)
        cJSON_AddItemToArray(list, describe_note(&g_array_index(notes, struct note, i)));
    return json;
}

static bool run(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                struct job_reply *reply, struct error *err)
{
    g_autoptr(cJSON) json = answer(context, err);
    if (!json)
        return false;
    char *text = cJSON_PrintUnformatted(json);
    reply->body = g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text);
    return true;
}

static void finish(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_free(context);
}

static bool submit(const struct request_context *ctx, struct job *job, struct error *err)
{
    static const struct limits open = {.count = 32, .count_per_address = 4};
    static const struct job_type type = {.run = run, .finish = finish};
    const struct limited_jobs *jobs = ctx->daemon_state;
    if (limiter_check(jobs->limiter, &open, &ctx->client, ctx->is_owner, 0))
        return error_set(err, ERROR_LIMIT, "too many requests for notes are open; try again later");
    job->folder = dispatcher_folder(ctx->dispatcher);
    job_queue_submit(jobs->queue, ctx->request,
                     limiter_claim(jobs->limiter, &ctx->client, ctx->is_owner, 0), &type,
                     g_memdup2(job, sizeof *job));
    return true;
}

static bool read_time(const cJSON *given, double *time_s, struct error *err)
{
    *time_s = cJSON_GetNumberValue(given);
    if (cJSON_IsString(given) && !timestamp_parse(given->valuestring, time_s, err))
        return error_set(err, ERROR_INVALID, "time: %s", err->text);
    return (*time_s >= 0 && *time_s <= latest_time_s) ||
           error_set(err, ERROR_INVALID, "time: must be seconds since 1970, or an RFC 3339 time");
}

/* A note is one line, so that it can label a picture. */
static bool read_text(const cJSON *given, struct note *note, struct error *err)
{
    g_autofree char *text = g_strdup(cJSON_IsString(given) ? given->valuestring : "");
    for (char *at = text; *at; at++)
        *at = g_ascii_iscntrl(*at) ? ' ' : *at;
    g_strstrip(text);
    if (!*text || g_utf8_strlen(text, -1) > NOTE_MAX_CHARACTERS)
        return error_set(err, ERROR_INVALID, "text: must have 1 to %d characters",
                         NOTE_MAX_CHARACTERS);
    g_strlcpy(note->text, text, sizeof note->text);
    return true;
}

static bool read_body(const struct http_request *request, struct job *job, struct error *err)
{
    static const char *const keys[] = {"text", "time", "frequency_hz", NULL};
    g_autoptr(cJSON) body =
        json_parse(request->body ? request->body : "", request->body_bytes, err);
    if (!body)
        return false;
    if (!cJSON_IsObject(body))
        return error_set(err, ERROR_INVALID, "a note must be a JSON object");
    const cJSON *text = cJSON_GetObjectItemCaseSensitive(body, "text"),
                *time = cJSON_GetObjectItemCaseSensitive(body, "time"),
                *frequency = cJSON_GetObjectItemCaseSensitive(body, "frequency_hz");
    struct note *note = &job->note;
    job->fields =
        (text ? NOTE_TEXT : 0) | (time ? NOTE_TIME : 0) | (frequency ? NOTE_FREQUENCY : 0);
    note->time_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    note->frequency_hz = NAN;
    return list_check_fields(body, keys, err) &&
           ((!text && job->kind == JOB_CHANGE) || read_text(text, note, err)) &&
           (!time || read_time(time, &note->time_s, err)) &&
           (!frequency || cJSON_IsNull(frequency) ||
            json_read_hz(frequency, &note->frequency_hz, err));
}

static bool read_id(const struct request_context *ctx, struct job *job, struct error *err)
{
    gint64 id = 0;
    bool ok = g_ascii_string_to_signed(ctx->key, 10, 1, G_MAXINT64, &id, NULL);
    job->note.id = id;
    return ok || error_set(err, ERROR_NOT_FOUND, "there is no such note");
}

static bool route_list(const struct request_context *ctx, struct error *err)
{
    struct job job = {JOB_LIST, .filter = {-INFINITY, INFINITY, -INFINITY, INFINITY}};
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &job.filter.from_s},
        {"to", QUERY_TIME, .value = &job.filter.to_s},
        {"start_hz", QUERY_HZ, .value = &job.filter.start_hz},
        {"stop_hz", QUERY_HZ, .value = &job.filter.stop_hz},
        {0},
    };
    if (!app_shows_emitters(ctx->app, ctx->is_owner))
        return error_set(err, ERROR_UNAUTHORIZED,
                         "notes need the token, unless public_emitters is set");
    return query_read(ctx->request, parameters, err) && submit(ctx, &job, err);
}

static bool route_add(const struct request_context *ctx, struct error *err)
{
    struct job job = {.kind = JOB_ADD};
    return read_body(ctx->request, &job, err) && submit(ctx, &job, err);
}

static bool route_change(const struct request_context *ctx, struct error *err)
{
    struct job job = {.kind = JOB_CHANGE};
    return read_id(ctx, &job, err) && read_body(ctx->request, &job, err) && submit(ctx, &job, err);
}

static bool route_delete(const struct request_context *ctx, struct error *err)
{
    struct job job = {.kind = JOB_DELETE};
    return read_id(ctx, &job, err) && submit(ctx, &job, err);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "notes", route_list, FOR_READERS, NULL},
    {"POST", ROUTE_RECEIVER "notes", route_add, FOR_OWNER, NULL},
    {"PATCH", ROUTE_RECEIVER "notes/KEY", route_change, FOR_OWNER, NULL},
    {"DELETE", ROUTE_RECEIVER "notes/KEY", route_delete, FOR_OWNER, NULL},
    {0},
};

static void describe_access(const struct request_context *ctx, cJSON *access)
{
    cJSON_AddBoolToObject(access, "notes", app_shows_emitters(ctx->app, ctx->is_owner));
}

const struct feature notes_feature = {
    .routes = routes,
    .openapi = notes_files,
    .daemon = {sizeof(struct limited_jobs), .open = limited_jobs_open, .close = limited_jobs_close,
               .destroy = limited_jobs_destroy},
    .describe_access = describe_access,
};

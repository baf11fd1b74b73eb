/* The history: records each receiver's spectrum, and serves it. */
#include <math.h>

#include "app/feature.h"
#include "features/history/recorder.h"
#include "features/history/routes.h"

extern const struct embedded_file history_files[];

extern const struct command import_command;

struct history_settings {
    bool history;
    double history_quota_mb;
};

/* clang-format off */
static const struct setting rows[] = {
    {RECEIVER_SETTING(history_settings, history), SETTING_SWITCH, "true",
     .help = "Record the spectrum"},
    {RECEIVER_SETTING(history_settings, history_quota_mb), SETTING_NUMBER, "2000",
     .min = 1, .max = 1e7, .unit = "MB",
     .help = "Disk space for the history"},
    {0},
};
/* clang-format on */

static const struct setting_group group = {"History", rows, sizeof(struct history_settings)};

static void read_settings(struct recorder *recorder, const struct dispatcher *dispatcher)
{
    const struct history_settings *values =
        receiver_settings_of(dispatcher_settings(dispatcher), &group);
    recorder->is_wanted = values->history;
    recorder->is_on = values->history && receiver_has_source(dispatcher_receiver(dispatcher));
    recorder->quota_bytes = (int64_t)(values->history_quota_mb * 1e6);
}

static bool open_recorder(void *state, struct app *app G_GNUC_UNUSED, struct dispatcher *dispatcher,
                          struct error *err)
{
    read_settings(state, dispatcher);
    return recorder_open(state, dispatcher, err);
}

static void close_recorder(void *state)
{
    recorder_close(state);
}

static void on_change(void *state, unsigned changes)
{
    struct recorder *recorder = state;
    if (changes & CHANGE_SETTINGS) {
        read_settings(recorder, recorder->dispatcher);
        history_writer_set_quota(recorder->writer, recorder->quota_bytes);
    }
    /* An import may have added rows, which a writer with none of its own would never notice. */
    if (changes & CHANGE_TICK && recorder->is_summary_wanted && !recorder->has_frames) {
        recorder->is_summary_wanted = false;
        history_writer_wake(recorder->writer);
    }
}

/* cJSON prints NaN as null. */
static cJSON *tiers_json(const struct history_summary *summary)
{
    cJSON *tiers = cJSON_CreateArray();
    for (int i = 0; i < HISTORY_TIERS; i++) {
        cJSON *tier = cJSON_CreateObject();
        cJSON_AddNumberToObject(tier, "row_s", (double)history_tier_s[i]);
        cJSON_AddNumberToObject(tier, "from", summary->tiers[i].from_s);
        cJSON_AddNumberToObject(tier, "bytes", (double)summary->tiers[i].bytes);
        cJSON_AddItemToArray(tiers, tier);
    }
    return tiers;
}

static void describe(void *context, bool is_owner, cJSON *receiver)
{
    struct recorder *recorder = context;
    recorder->is_summary_wanted = true;
    struct history_writer_status status = history_writer_status(recorder->writer);
    bool has_failed = status.failure.code != ERROR_NONE;
    bool is_copied =
        recorder->is_wanted && receiver_remote(dispatcher_receiver(recorder->dispatcher));
    const char *state = recorder->is_on || is_copied ? "recording" : "off";
    cJSON *json = cJSON_AddObjectToObject(receiver, "history");
    cJSON_AddStringToObject(json, "state", has_failed ? "stopped" : state);
    cJSON_AddItemToObject(
        json, "error", has_failed ? cJSON_CreateString(status.failure.text) : cJSON_CreateNull());
    if (is_owner)
        cJSON_AddStringToObject(json, "folder", dispatcher_folder(recorder->dispatcher));
    cJSON_AddNumberToObject(json, "from", status.summary.from_s);
    cJSON_AddNumberToObject(json, "to", status.summary.to_s);
    cJSON_AddNumberToObject(json, "hidden_until", status.summary.hidden_until_s);
    cJSON_AddNumberToObject(json, "bytes", (double)status.summary.bytes);
    cJSON_AddNumberToObject(json, "quota_bytes", (double)recorder->quota_bytes);
    cJSON_AddNumberToObject(json, "rows_written", (double)status.rows_written);
    cJSON_AddNumberToObject(json, "rows_dropped", (double)status.rows_dropped);
    cJSON_AddItemToObject(json, "tiers", tiers_json(&status.summary));
}

static const struct metric recorder_metrics[] = {
    {"history_stopped", .help = "1 while the history has an error."},
    {"history_bytes", .help = "Size of the history's database."},
    {"history_quota_bytes", .help = "What the history may grow to."},
    {"history_rows_written_total", .help = "Rows put on disk."},
    {"history_rows_dropped_total", .help = "Rows lost because the disk failed or was too slow."},
    {"history_oldest_timestamp_seconds", "How far back a tier reaches.", {"row_s"}},
    {0},
};

static void add_recorder_metrics(void *state, struct prometheus *out)
{
    const struct recorder *recorder = state;
    struct history_writer_status status = history_writer_status(recorder->writer);
    prometheus_add(out, "history_stopped", status.failure.code != ERROR_NONE);
    prometheus_add(out, "history_bytes", status.summary.bytes);
    prometheus_add(out, "history_quota_bytes", recorder->quota_bytes);
    prometheus_add(out, "history_rows_written_total", status.rows_written);
    prometheus_add(out, "history_rows_dropped_total", status.rows_dropped);
    for (int i = 0; i < HISTORY_TIERS; i++) {
        g_autofree char *row_s = g_strdup_printf("%" G_GINT64_FORMAT, history_tier_s[i]);
        if (!isnan(status.summary.tiers[i].from_s))
            prometheus_add_labelled(out, "history_oldest_timestamp_seconds",
                                    status.summary.tiers[i].from_s, row_s, NULL);
    }
}

static const struct metric job_metrics[] = {
    {"history_requests_total", .help = "Requests for history that were answered."},
    {"history_requests_refused_total", .help = "Requests for history that were past a limit."},
    {0},
};

static void add_job_metrics(void *state, struct prometheus *out)
{
    const struct history_jobs *jobs = state;
    prometheus_add(out, "history_requests_total", jobs->answered);
    prometheus_add(out, "history_requests_refused_total", jobs->refused);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "history", route_history, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "band", route_band, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "tunings", route_tunings, FOR_READERS, NULL},
    {0},
};

const struct feature history_feature = {
    .settings = &group,
    .routes = routes,
    .openapi = history_files,
    .command = &import_command,
    .daemon = {sizeof(struct history_jobs), .open = limited_jobs_open, .close = limited_jobs_close,
               .destroy = limited_jobs_destroy, .metrics = job_metrics,
               .add_metrics = add_job_metrics},
    .receiver = {sizeof(struct recorder), .open = open_recorder, .close = close_recorder,
                 .on_change = on_change, .describe = describe, .metrics = recorder_metrics,
                 .add_metrics = add_recorder_metrics},
};

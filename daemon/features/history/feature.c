/* The history: records each receiver's spectrum, and serves it. */
#include <math.h>

#include "app/feature.h"
#include "features/history/routes.h"

extern const struct embedded_file history_files[];

extern const struct command import_command;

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

const struct setting_group history_setting_group = {"History", rows,
                                                    sizeof(struct history_settings)};

static bool open_desk(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                      struct error *err G_GNUC_UNUSED)
{
    *(struct desk **)state = desk_create(app->loop);
    return true;
}

static void close_desk(void *state)
{
    desk_close(*(struct desk **)state);
}

static void destroy_desk(void *state)
{
    desk_destroy(*(struct desk **)state);
}

static bool open_journal(void *state, struct app *app G_GNUC_UNUSED, struct dispatcher *dispatcher,
                         struct error *err)
{
    return (*(struct journal **)state = journal_create(dispatcher, err)) != NULL;
}

static void close_journal(void *state)
{
    g_clear_pointer((struct journal **)state, journal_destroy);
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

static cJSON *journal_json(const struct journal *journal, bool is_owner)
{
    struct history_writer_status status = journal_status(journal);
    bool has_failed = status.failure.code != ERROR_NONE;
    const char *state = journal_is_on(journal) ? "recording" : "off";
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "state", has_failed ? "stopped" : state);
    cJSON_AddItemToObject(
        json, "error", has_failed ? cJSON_CreateString(status.failure.text) : cJSON_CreateNull());
    if (is_owner)
        cJSON_AddStringToObject(json, "folder", journal_folder(journal));
    cJSON_AddNumberToObject(json, "from", status.summary.from_s);
    cJSON_AddNumberToObject(json, "to", status.summary.to_s);
    cJSON_AddNumberToObject(json, "bytes", (double)status.summary.bytes);
    cJSON_AddNumberToObject(json, "quota_bytes", (double)journal_quota_bytes(journal));
    cJSON_AddNumberToObject(json, "rows_written", (double)status.rows_written);
    cJSON_AddNumberToObject(json, "rows_dropped", (double)status.rows_dropped);
    cJSON_AddItemToObject(json, "tiers", tiers_json(&status.summary));
    return json;
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    cJSON_AddItemToObject(status, "history", journal_json(*(struct journal **)state, is_owner));
}

static const struct metric journal_metrics[] = {
    {"history_stopped", .help = "1 while the history has an error."},
    {"history_bytes", .help = "Size of the history's database."},
    {"history_quota_bytes", .help = "What the history may grow to."},
    {"history_rows_written_total", .help = "Rows put on disk."},
    {"history_rows_dropped_total", .help = "Rows lost because the disk failed or was too slow."},
    {"history_oldest_timestamp_seconds", "How far back a tier reaches.", {"row_s"}},
    {0},
};

static void add_journal_metrics(void *state, struct prometheus *out)
{
    const struct journal *journal = *(struct journal **)state;
    struct history_writer_status status = journal_status(journal);
    prometheus_add(out, "history_stopped", status.failure.code != ERROR_NONE);
    prometheus_add(out, "history_bytes", status.summary.bytes);
    prometheus_add(out, "history_quota_bytes", journal_quota_bytes(journal));
    prometheus_add(out, "history_rows_written_total", status.rows_written);
    prometheus_add(out, "history_rows_dropped_total", status.rows_dropped);
    for (int i = 0; i < HISTORY_TIERS; i++) {
        g_autofree char *row_s = g_strdup_printf("%" G_GINT64_FORMAT, history_tier_s[i]);
        if (!isnan(status.summary.tiers[i].from_s))
            prometheus_add_labelled(out, "history_oldest_timestamp_seconds",
                                    status.summary.tiers[i].from_s, row_s, NULL);
    }
}

static const struct metric desk_metrics[] = {
    {"history_requests_total", .help = "Requests for history that were answered."},
    {"history_requests_refused_total", .help = "Requests for history that were past a limit."},
    {0},
};

static void add_desk_metrics(void *state, struct prometheus *out)
{
    struct desk_counts counts = desk_counts(*(struct desk **)state);
    prometheus_add(out, "history_requests_total", counts.answered);
    prometheus_add(out, "history_requests_refused_total", counts.refused);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "history", route_history, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "band", route_band, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "tunings", route_tunings, FOR_READERS, NULL},
    {0},
};

const struct feature history_feature = {
    .settings = &history_setting_group,
    .routes = routes,
    .openapi = history_files,
    .command = &import_command,
    .daemon = {sizeof(struct desk *), .open = open_desk, .close = close_desk,
               .destroy = destroy_desk, .metrics = desk_metrics, .add_metrics = add_desk_metrics},
    .receiver = {sizeof(struct journal *), .open = open_journal, .close = close_journal,
                 .describe = describe, .metrics = journal_metrics,
                 .add_metrics = add_journal_metrics},
};

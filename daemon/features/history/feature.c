#include "features/history/feature.h"

#include <math.h>

#include "features/history/routes.h"

extern const struct embedded_file history_files[];

static bool open_recorder(struct app *app, void **self, struct error *err)
{
    struct recorder *recorder = *self = g_new(struct recorder, 1);
    *recorder = (struct recorder){g_ptr_array_new(), desk_create(app->loop)};
    for (size_t i = 0; i < receiver_list_settings(app->receivers)->receiver_count; i++) {
        struct journal *journal = journal_create(app->receivers, i, err);
        if (!journal)
            return false;
        g_ptr_array_add(recorder->journals, journal);
    }
    return true;
}

static void close_recorder(void *self)
{
    struct recorder *recorder = self;
    desk_close(recorder->desk);
    for (guint i = 0; i < recorder->journals->len; i++)
        journal_destroy(recorder->journals->pdata[i]);
    g_ptr_array_set_size(recorder->journals, 0);
}

static void destroy_recorder(void *self)
{
    struct recorder *recorder = self;
    desk_destroy(recorder->desk);
    g_ptr_array_unref(recorder->journals);
    g_free(recorder);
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

static void describe(void *self, bool is_owner, cJSON *status)
{
    const struct recorder *recorder = self;
    for (guint i = 0; i < recorder->journals->len; i++) {
        const struct journal *journal = recorder->journals->pdata[i];
        cJSON_AddItemToObject(feature_receiver_status(status, journal_id(journal)), "history",
                              journal_json(journal, is_owner));
    }
}

static void add_journal_metrics(const struct journal *journal, struct prometheus *out)
{
    static const struct metric stopped = {"history_stopped", "1 while the history has an error"};
    static const struct metric bytes = {"history_bytes", "Size of the history's database"};
    static const struct metric quota = {"history_quota_bytes", "What the history may grow to"};
    static const struct metric written = {"history_rows_written_total", "Rows put on disk"};
    static const struct metric dropped = {"history_rows_dropped_total",
                                          "Rows lost because the disk failed or was too slow"};
    static const struct metric oldest = {"history_oldest_timestamp_seconds",
                                         "How far back a tier reaches"};
    struct history_writer_status status = journal_status(journal);
    const char *const labels[] = {"receiver", journal_id(journal), NULL};
    prometheus_add(out, &stopped, labels, status.failure.code != ERROR_NONE);
    prometheus_add(out, &bytes, labels, (double)status.summary.bytes);
    prometheus_add(out, &quota, labels, (double)journal_quota_bytes(journal));
    prometheus_add(out, &written, labels, (double)status.rows_written);
    prometheus_add(out, &dropped, labels, (double)status.rows_dropped);
    for (int i = 0; i < HISTORY_TIERS; i++) {
        g_autofree char *row_s = g_strdup_printf("%" G_GINT64_FORMAT, history_tier_s[i]);
        if (!isnan(status.summary.tiers[i].from_s))
            prometheus_add(
                out, &oldest,
                (const char *const[]){"receiver", journal_id(journal), "row_s", row_s, NULL},
                status.summary.tiers[i].from_s);
    }
}

static void add_metrics(void *self, struct prometheus *out)
{
    static const struct metric answered = {"history_requests_total", "Requests answered"};
    static const struct metric refused = {"history_requests_refused_total",
                                          "Requests that were past a limit"};
    const struct recorder *recorder = self;
    for (guint i = 0; i < recorder->journals->len; i++)
        add_journal_metrics(recorder->journals->pdata[i], out);
    prometheus_add(out, &answered, NULL, (double)desk_counts(recorder->desk).answered);
    prometheus_add(out, &refused, NULL, (double)desk_counts(recorder->desk).refused);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "history", route_history, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "band", route_band, FOR_READERS, NULL},
    {"GET", ROUTE_RECEIVER "tunings", route_tunings, FOR_READERS, NULL},
    {0},
};

const struct feature history_feature = {.routes = routes,
                                        .description = history_files,
                                        .open = open_recorder,
                                        .close = close_recorder,
                                        .destroy = destroy_recorder,
                                        .describe = describe,
                                        .add_metrics = add_metrics};

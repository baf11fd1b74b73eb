/* A report's figures, as openapi.json describes them. */
#include <math.h>

#include "features/history/series.h"
#include "features/history/text.h"
#include "features/notes/store.h"
#include "features/report/report.h"

enum {
    MAX_LISTED = 5000
};

/* NAN prints as null. */
static void add_rounded(cJSON *json, const char *key, double value, double scale)
{
    cJSON_AddNumberToObject(json, key, round(value * scale) / scale);
}

static void add_text(cJSON *json, const char *key, const char *text)
{
    cJSON_AddItemToObject(json, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static cJSON *add_item(cJSON *array)
{
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

static void add_episodes(const struct report *report, cJSON *json)
{
    g_autoptr(GPtrArray) episodes = report_longest_episodes(report, MAX_LISTED);
    cJSON *list = cJSON_AddArrayToObject(json, "episodes");
    for (guint i = 0; i < episodes->len; i++) {
        const struct episode *episode = episodes->pdata[i];
        cJSON *item = add_item(list);
        add_rounded(item, "time", episode->time_s, 10);
        add_rounded(item, "duration_s", episode->duration_s, 100);
        add_rounded(item, "start_hz", episode->start_hz, 1);
        add_rounded(item, "stop_hz", episode->stop_hz, 1);
        add_rounded(item, "peak_db", episode->peak_db, 100);
        add_rounded(item, "peak_dbm", episode->peak_db + report_calibration_db(report, episode),
                    100);
        add_rounded(item, "peak_hz", episode->strongest_hz, 1);
        add_rounded(item, "rise_db", episode->rise_db, 10);
        add_rounded(item, "gain_db", episode->gain_db, 100);
        add_rounded(item, "resolution_s", episode->row_s, 1);
        cJSON_AddNumberToObject(item, "lines", episode->lines);
        add_rounded(item, "spacing_hz", episode->spacing_hz, 1);
        cJSON_AddBoolToObject(item, "drifts", episode->drifts);
        add_text(item, "bound", episode_bound_name(episode));
    }
    cJSON_AddNumberToObject(json, "episode_count", report->found.episodes->len);
}

static void add_search(const struct report *report, cJSON *json)
{
    const struct search_result *found = &report->found;
    add_rounded(json, "resolution_s", found->row_s > 0 ? found->row_s : NAN, 1);
    add_rounded(json, "bin_hz", found->bin_hz > 0 ? found->bin_hz : NAN, 100);
    add_rounded(json, "unsearched_s", found->unsearched_s, 1);
    add_rounded(json, "left_out_s", found->left_out_s, 1);
    cJSON *list = cJSON_AddArrayToObject(json, "steady_signals");
    for (guint i = 0; i < MIN(found->signals->len, MAX_LISTED); i++) {
        const struct steady_signal *signal =
            &g_array_index(found->signals, struct found_signal, i).signal;
        cJSON *item = add_item(list);
        add_rounded(item, "frequency_hz", signal->frequency_hz, 1);
        add_rounded(item, "bandwidth_hz", signal->bandwidth_hz, 1);
        add_rounded(item, "level_db", signal->level_db, 10);
    }
    list = cJSON_AddArrayToObject(json, "level_steps");
    for (guint i = 0; i < MIN(found->steps->len, MAX_LISTED); i++) {
        const struct level_step *step = &g_array_index(found->steps, struct level_step, i);
        cJSON *item = add_item(list);
        add_rounded(item, "time", step->time_s, 1);
        add_rounded(item, "step_db", step->step_db, 10);
    }
}

static void add_days(const struct report *report, cJSON *json)
{
    cJSON *list = cJSON_AddArrayToObject(json, "days");
    for (guint i = 0; i < report->days->len; i++) {
        const struct report_day *day = &g_array_index(report->days, struct report_day, i);
        g_autoptr(GString) date = g_string_new(NULL);
        text_append_time(date, report->zone, (int64_t)day->time.from_s, "%F");
        cJSON *item = add_item(list);
        add_text(item, "date", date->str);
        cJSON_AddNumberToObject(item, "episodes", day->episodes);
        add_rounded(item, "minutes", report_sum_hours(day->episode_s) / 60, 100);
        add_rounded(item, "watched_minutes", report_sum_hours(day->watched_s) / 60, 100);
        cJSON *hours = cJSON_AddArrayToObject(item, "hours");
        for (int hour = 0; hour < 24; hour++)
            text_append_rounded(hours, day->watched_s[hour] > 0 ? day->episode_s[hour] / 60 : NAN,
                                100);
    }
}

static void add_channels(const struct report *report, cJSON *json)
{
    cJSON *list = cJSON_AddArrayToObject(json, "channels");
    for (guint i = 0; i < report->channels->len; i++) {
        const struct report_channel *channel =
            &g_array_index(report->channels, struct report_channel, i);
        cJSON *item = add_item(list);
        add_rounded(item, "start_hz", channel->band.start_hz, 1);
        add_rounded(item, "stop_hz", channel->band.stop_hz, 1);
        add_rounded(item, "duty", channel->duty, 1e6);
        add_text(item, "bound", band_bound_name(channel->doubts));
        add_rounded(item, "peak_db", channel->peak_db, 100);
    }
}

static void add_gaps_and_notes(const struct report *report, cJSON *json)
{
    g_autoptr(GArray) gaps = report_gaps(report);
    cJSON *list = cJSON_AddArrayToObject(json, "gaps");
    for (guint i = 0; i < MIN(gaps->len, MAX_LISTED); i++) {
        cJSON *item = add_item(list);
        add_rounded(item, "from", g_array_index(gaps, struct interval, i).from_s, 1);
        add_rounded(item, "to", g_array_index(gaps, struct interval, i).to_s, 1);
    }
    cJSON_AddNumberToObject(json, "gap_count", gaps->len);
    list = cJSON_AddArrayToObject(json, "notes");
    for (guint i = 0; i < report->notes->len; i++) {
        const struct note *note = &g_array_index(report->notes, struct note, i);
        cJSON *item = add_item(list);
        cJSON_AddNumberToObject(item, "time", note->time_s);
        cJSON_AddNumberToObject(item, "frequency_hz", note->frequency_hz);
        add_text(item, "text", note->text);
    }
}

/* Takes the bytes, which are the reply of another route. */
static cJSON *parse(GBytes *bytes)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(bytes, &size);
    cJSON *json = cJSON_ParseWithLength(text, size);
    g_bytes_unref(bytes);
    return json;
}

GBytes *report_json(const struct report *report)
{
    struct report_totals totals = report_totals(report);
    cJSON *json = parse(series_tunings_json(report->tunings));
    add_text(json, "title", report->site.title);
    add_text(json, "receiver", report->site.receiver);
    add_text(json, "site", report->site.name);
    cJSON_AddNumberToObject(json, "from", report->period.from_s);
    cJSON_AddNumberToObject(json, "to", report->period.to_s);
    cJSON_AddNumberToObject(json, "start_hz", report->band.start_hz);
    cJSON_AddNumberToObject(json, "stop_hz", report->band.stop_hz);
    add_text(json, "tz", g_time_zone_get_identifier(report->zone));
    add_text(json, "unit", report->unit);
    add_rounded(json, "watched_s", totals.watched_s, 1);
    add_rounded(json, "partly_watched_s", report->partly_watched_s, 1);
    add_rounded(json, "episode_s", totals.episode_s, 1);
    add_rounded(json, "minutes_per_day", totals.minutes_per_day, 100);
    add_episodes(report, json);
    add_search(report, json);
    add_days(report, json);
    cJSON_AddItemToObject(json, "trend", parse(series_json(&report->power, report->band)));
    add_channels(report, json);
    add_gaps_and_notes(report, json);
    cJSON_AddItemReferenceToObject(json, "emitters", report->emitters);
    return text_from_json(json);
}

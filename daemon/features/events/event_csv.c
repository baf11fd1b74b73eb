#include "features/events/event_csv.h"

#include "base/timestamp.h"

/* clang-format off */
static const char *const columns[] = {
    "id", "time", "duration_s", "frequency_hz", "bandwidth_hz", "peak_dbfs", "peak_hz", "snr_db",
    "truncated", "clipping", "gain_db", "calibration_db", "peak_dbm", "modulation", "coding",
    "symbol_rate_hz", "deviation_hz", "levels", "carrier_hz", "pulse_widths_s", "gap_widths_s",
    "emitter", "rules", "messages", "capture", "capture_truncated"};
/* clang-format on */

void event_csv_add_header(GString *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append_c(g_string_append(text, columns[i]), ',');
    g_string_append(text, "time_utc\n");
}

/* All text from users or off the air lies within lists, where JSON has escaped its line ends and
 * tabs. A semicolon can only be in one of its strings. */
static void add_list(GString *text, const char *json)
{
    g_string_append_c(text, '"');
    for (const char *next = json; *next; next++) {
        if (*next == ';')
            g_string_append(text, "\\u003b");
        else if (*next == '"')
            g_string_append(text, "\"\"");
        else
            g_string_append_c(text, *next);
    }
    g_string_append_c(text, '"');
}

static void add_cell(GString *text, const cJSON *value)
{
    if (cJSON_IsString(value)) {
        g_string_append(text, value->valuestring);
        return;
    }
    char *json = cJSON_PrintUnformatted(value);
    if (cJSON_IsArray(value) && value->child)
        add_list(text, json);
    else if (json && !cJSON_IsArray(value) && !g_str_equal(json, "null"))
        g_string_append(text, json);
    cJSON_free(json);
}

void event_csv_add_row(GString *text, const cJSON *event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        add_cell(text, cJSON_GetObjectItemCaseSensitive(event, columns[i]));
        g_string_append_c(text, ',');
    }
    double time_s = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(event, "time"));
    g_string_append_c(g_string_append(text, timestamp_format(time_s).text), '\n');
}

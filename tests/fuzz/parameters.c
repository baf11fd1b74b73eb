/* A query with a parameter of each type, as the routes for history, events and IQ read theirs. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/timestamp.h"
#include "fuzz.h"
#include "http/query.h"

/* libwebsockets does this for the daemon. */
cJSON *split_query(const char *text)
{
    cJSON *query = cJSON_CreateObject();
    g_auto(GStrv) pairs = g_strsplit(text, "&", 0);
    for (char **pair = pairs; *pair; pair++) {
        char *equals = strchr(*pair, '=');
        if (equals)
            *equals = '\0';
        cJSON_AddStringToObject(query, *pair, equals ? equals + 1 : "");
    }
    return query;
}

void fuzz_parameters(const struct input *input)
{
    static const char *const formats[] = {"json", "csv", "png", NULL};
    double from_s = 0, start_hz = 0, seconds = 0, rows = 1, threshold_db = 0;
    int format = 0;
    bool is_padded = false;
    const char *zone = "";
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &from_s},
        {"start_hz", QUERY_HZ, .value = &start_hz},
        {"seconds", QUERY_SECONDS, .value = &seconds},
        {"rows", QUERY_WHOLE, &rows, .min = 1, .max = INFINITY},
        {"threshold_db", QUERY_NUMBER, &threshold_db, -200, 300, .unit = "dB"},
        {"format", QUERY_CHOICE, &format, .choices = formats},
        {"pad", QUERY_SWITCH, .value = &is_padded},
        {"tz", QUERY_TEXT, .value = &zone},
        {0},
    };
    g_autoptr(cJSON) query = split_query(input->text);
    struct error err = {0};
    if (!succeeded(query_read(&(struct http_request){.query = query}, parameters, &err), &err))
        return;
    g_assert_true(isfinite(from_s) && isfinite(start_hz) && isfinite(seconds) && isfinite(rows));
    g_assert_true(rows >= 1 && rows == floor(rows) && threshold_db >= -200 && threshold_db <= 300);
    g_assert_true(format >= 0 && format <= 2 && strstr(input->text, zone));
    g_assert_true(timestamp_parse(timestamp_format(from_s).text, &from_s, &err));
}

#include "settings/sweep_span.h"

#include "base/quantity.h"

static const double max_hz = 1e12;

static bool check(const struct sweep_span *span, struct error *err)
{
    if (span->start_hz < 0 || span->stop_hz > max_hz || span->start_hz >= span->stop_hz)
        return error_set(
            err, ERROR_INVALID, "a span must rise within 0 Hz to %s, not from %s to %s",
            quantity_format(max_hz, "Hz").text, quantity_format(span->start_hz, "Hz").text,
            quantity_format(span->stop_hz, "Hz").text);
    return span->bin_hz > 0 || error_set(err, ERROR_INVALID, "the bin width must be above 0");
}

bool sweep_span_parse(const char *text, struct sweep_span *span, struct error *err)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 4);
    if (g_strv_length(parts) != 3)
        return error_set(err, ERROR_INVALID,
                         "\"%.80s\" is not START:STOP:BIN, such as 88M:108M:10k", text);
    return quantity_parse_hz(parts[0], &span->start_hz, err) &&
           quantity_parse_hz(parts[1], &span->stop_hz, err) &&
           quantity_parse_hz(parts[2], &span->bin_hz, err) && check(span, err);
}

static bool read_member(const cJSON *object, const char *key, double *hz, struct error *err)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return item ? json_read_hz(item, hz, err) : error_set(err, ERROR_INVALID, "%s is missing", key);
}

bool sweep_span_read(const cJSON *given, struct sweep_span *span, struct error *err)
{
    if (cJSON_IsString(given))
        return sweep_span_parse(given->valuestring, span, err);
    if (!cJSON_IsObject(given) || cJSON_GetArraySize(given) > 3)
        return error_set(
            err, ERROR_INVALID,
            "must be {start_hz, stop_hz, bin_hz}, a text such as 88M:108M:10k, or false");
    return read_member(given, "start_hz", &span->start_hz, err) &&
           read_member(given, "stop_hz", &span->stop_hz, err) &&
           read_member(given, "bin_hz", &span->bin_hz, err) && check(span, err);
}

cJSON *sweep_span_to_json(const struct sweep_span *span)
{
    if (span->bin_hz == 0)
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "start_hz", span->start_hz);
    cJSON_AddNumberToObject(json, "stop_hz", span->stop_hz);
    cJSON_AddNumberToObject(json, "bin_hz", span->bin_hz);
    return json;
}

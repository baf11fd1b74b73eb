#include "features/events/event.h"

#include <math.h>
#include <string.h>

#include "base/json.h"

static void add_rounded(cJSON *object, const char *key, double value, double steps_per_unit)
{
    /* Adding zero turns -0 into 0. NAN is printed as null. */
    cJSON_AddNumberToObject(object, key, round(value * steps_per_unit) / steps_per_unit + 0.0);
}

cJSON *event_to_json(const struct event *event)
{
    cJSON *object = cJSON_CreateObject();
    add_rounded(object, "time", event->time_s, 1e5);
    add_rounded(object, "duration_s", event->duration_s, 1e5);
    add_rounded(object, "frequency_hz", event->frequency_hz, 1);
    add_rounded(object, "bandwidth_hz", event->bandwidth_hz, 1);
    add_rounded(object, "peak_dbfs", event->peak_dbfs, 10);
    add_rounded(object, "peak_hz", event->peak_hz, 1);
    add_rounded(object, "snr_db", event->snr_db, 10);
    cJSON_AddBoolToObject(object, "truncated", event->is_truncated);
    cJSON_AddItemToObject(object, "clipping",
                          event->clipping == CLIPPING_UNKNOWN ? cJSON_CreateNull()
                                                              : cJSON_CreateBool(event->clipping));
    add_rounded(object, "gain_db", event->tuning.gain_db, 10);
    add_rounded(object, "calibration_db", event->tuning.calibration_db, 100);
    add_rounded(object, "peak_dbm", event->peak_dbfs + event->tuning.calibration_db, 10);
    return object;
}

cJSON *event_record_to_json(const struct event_record *record)
{
    cJSON *json = event_to_json(&record->event);
    if (record->id)
        cJSON_AddNumberToObject(json, "id", (double)record->id);
    struct error ignored;
    g_autoptr(cJSON) names =
        record->rules ? json_parse(record->rules, strlen(record->rules), &ignored) : NULL;
    cJSON_AddItemToObject(json, "rules",
                          cJSON_IsArray(names) ? g_steal_pointer(&names) : cJSON_CreateArray());
    return json;
}

struct event_record *event_record_copy(const struct event_record *record)
{
    size_t text_bytes = record->rules ? strlen(record->rules) + 1 : 0;
    struct event_record *copy = g_malloc(sizeof *copy + text_bytes);
    *copy = *record;
    if (record->rules)
        copy->rules = memcpy(copy + 1, record->rules, text_bytes);
    return copy;
}

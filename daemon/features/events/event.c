#include "features/events/event.h"

#include <math.h>

static void add_rounded(cJSON *object, const char *key, double value, double steps_per_unit)
{
    /* Adding zero turns -0 into 0. */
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
    return object;
}

#include "features/events/record.h"

#include <math.h>
#include <string.h>

#include "base/json.h"

struct event_record *event_record_copy(const struct event_record *record)
{
    size_t text_bytes = record->rules ? strlen(record->rules) + 1 : 0;
    struct event_record *copy = g_malloc(sizeof *copy + text_bytes);
    *copy = *record;
    if (record->rules)
        copy->rules = memcpy(copy + 1, record->rules, text_bytes);
    return copy;
}

static cJSON *parse_rules(const struct event_record *record)
{
    struct error ignored;
    g_autoptr(cJSON) names =
        record->rules ? json_parse(record->rules, strlen(record->rules), &ignored) : NULL;
    return cJSON_IsArray(names) ? g_steal_pointer(&names) : cJSON_CreateArray();
}

cJSON *event_record_to_json(const struct event_record *record)
{
    cJSON *json = event_to_json(&record->event);
    cJSON_AddNumberToObject(json, "id", (double)record->id);
    cJSON_AddItemToObject(json, "rules", parse_rules(record));
    return json;
}

struct event_query event_query_all(void)
{
    return (struct event_query){.before = EVENT_ID_LIMIT,
                                .from_s = -INFINITY,
                                .to_s = INFINITY,
                                .band = {-INFINITY, INFINITY},
                                .min_snr_db = -INFINITY};
}

static bool has_rule(const struct event_record *record, const char *rule)
{
    g_autoptr(cJSON) names = parse_rules(record);
    for (const cJSON *name = names->child; name; name = name->next)
        if (g_strcmp0(cJSON_GetStringValue(name), rule) == 0)
            return true;
    return false;
}

bool event_query_matches(const struct event_query *query, const struct event_record *record)
{
    const struct event *event = &record->event;
    return record->id > query->after && record->id < query->before &&
           event->time_s + event->duration_s > query->from_s && event->time_s < query->to_s &&
           event->frequency_hz + event->bandwidth_hz / 2 > query->band.start_hz &&
           event->frequency_hz - event->bandwidth_hz / 2 < query->band.stop_hz &&
           event->snr_db >= query->min_snr_db &&
           (!query->rule || (record->rules && has_rule(record, query->rule)));
}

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

/* NULL unless the text is an array. */
static cJSON *parse_list(const char *text)
{
    struct error ignored;
    g_autoptr(cJSON) list = text ? json_parse(text, strlen(text), &ignored) : NULL;
    return cJSON_IsArray(list) ? g_steal_pointer(&list) : NULL;
}

cJSON *event_record_to_json(const struct event_record *record, unsigned view)
{
    cJSON *json = event_to_json(&record->event);
    findings_add_to_json(&record->findings, json);
    cJSON *messages = view & EVENT_VIEW_MESSAGES ? parse_list(record->messages) : NULL;
    cJSON_AddItemToObject(json, "messages", messages ? messages : cJSON_CreateNull());
    cJSON_AddItemToObject(json, "emitter",
                          view & EVENT_VIEW_EMITTER && record->emitter
                              ? cJSON_CreateNumber((double)record->emitter)
                              : cJSON_CreateNull());
    if (record->id)
        cJSON_AddNumberToObject(json, "id", (double)record->id);
    cJSON *names = parse_list(record->rules);
    cJSON_AddItemToObject(json, "rules", names ? names : cJSON_CreateArray());
    return json;
}

void event_json_restrict(cJSON *json, unsigned view)
{
    if (!(view & EVENT_VIEW_MESSAGES))
        cJSON_ReplaceItemInObjectCaseSensitive(json, "messages", cJSON_CreateNull());
    if (!(view & EVENT_VIEW_EMITTER))
        cJSON_ReplaceItemInObjectCaseSensitive(json, "emitter", cJSON_CreateNull());
}

/* ---- Reading ---- */

struct number_field {
    const char *key;
    double *value; /* NAN if it is absent */
    double min, max;
    bool is_optional, is_whole;
};

static bool read_number(const cJSON *json, const struct number_field *field, struct error *err)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(json, field->key);
    double value = *field->value = cJSON_GetNumberValue(item);
    if (field->is_optional && (!item || cJSON_IsNull(item)))
        return true;
    return (value >= field->min && value <= field->max &&
            (!field->is_whole || value == floor(value))) ||
           error_set(err, ERROR_INVALID, "an event's %s must be a %snumber from %g to %g",
                     field->key, field->is_whole ? "whole " : "", field->min, field->max);
}

/* Leaves *text NULL for an empty or absent list. The caller frees it, also after a failure. */
static bool read_list(const cJSON *json, const char *key, cJSON_bool (*is_item)(const cJSON *),
                      char **text, struct error *err)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(json, key);
    if (!list || cJSON_IsNull(list))
        return true;
    bool is_valid = cJSON_IsArray(list);
    for (const cJSON *item = list->child; item; item = item->next)
        is_valid = is_valid && is_item(item);
    if (is_valid && list->child)
        *text = cJSON_PrintUnformatted(list);
    if (*text)
        is_valid = strlen(*text) <= EVENT_MAX_TEXT_BYTES && g_utf8_validate(*text, -1, NULL);
    return is_valid ||
           error_set(err, ERROR_INVALID, "an event's %s are malformed, or over %d bytes", key,
                     EVENT_MAX_TEXT_BYTES);
}

struct event_record *event_record_from_json(const cJSON *json, struct error *err)
{
    static const double max_hz = 1e12, max_db = 1000, max_time_s = 1e11;
    struct event_record record = {0};
    struct event *event = &record.event;
    double id, label;
    const struct number_field fields[] = {
        {"id", &id, 1, EVENT_ID_LIMIT - 1, .is_whole = true},
        {"emitter", &label, 1, EVENT_ID_LIMIT - 1, .is_optional = true, .is_whole = true},
        {"time", &event->time_s, .max = max_time_s},
        {"duration_s", &event->duration_s, .max = 2 * EVENT_MAX_DURATION_S},
        {"frequency_hz", &event->frequency_hz, -max_hz, .max = max_hz},
        {"bandwidth_hz", &event->bandwidth_hz, .max = max_hz},
        {"peak_dbfs", &event->peak_dbfs, -max_db, .max = max_db},
        {"peak_hz", &event->peak_hz, -max_hz, .max = max_hz},
        {"snr_db", &event->snr_db, -max_db, .max = max_db},
        {"gain_db", &event->tuning.gain_db, -max_db, max_db, .is_optional = true},
        {"calibration_db", &event->tuning.calibration_db, -max_db, max_db, .is_optional = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (!read_number(json, &fields[i], err))
            return NULL;
    record.id = (uint64_t)id;
    record.emitter = isnan(label) ? 0 : (uint64_t)label;
    record.findings = findings_from_json(json);
    event->is_truncated = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(json, "truncated"));
    const cJSON *clipping = cJSON_GetObjectItemCaseSensitive(json, "clipping");
    event->clipping = cJSON_IsTrue(clipping) ? CLIPPING_YES : CLIPPING_NO;
    if (!cJSON_IsBool(clipping))
        event->clipping = CLIPPING_UNKNOWN;

    char *rules = NULL, *messages = NULL;
    bool ok = read_list(json, "rules", cJSON_IsString, &rules, err) &&
              read_list(json, "messages", cJSON_IsObject, &messages, err);
    record.rules = rules;
    record.messages = messages;
    struct event_record *copy = ok ? event_record_copy(&record) : NULL;
    cJSON_free(rules);
    cJSON_free(messages);
    return copy;
}

struct event_record *event_record_copy(const struct event_record *record)
{
    size_t rules_bytes = record->rules ? strlen(record->rules) + 1 : 0;
    size_t messages_bytes = record->messages ? strlen(record->messages) + 1 : 0;
    struct event_record *copy = g_malloc(sizeof *copy + rules_bytes + messages_bytes);
    char *texts = (char *)(copy + 1);
    *copy = *record;
    if (record->rules)
        copy->rules = memcpy(texts, record->rules, rules_bytes);
    if (record->messages)
        copy->messages = memcpy(texts + rules_bytes, record->messages, messages_bytes);
    return copy;
}

#include "api/describe.h"

#include <inttypes.h>

#include "base/quantity.h"

static cJSON *text_or_null(const char *text)
{
    return text && *text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

cJSON *describe_state(const struct receiver_status *status, bool is_owner)
{
    const char *error = is_owner ? status->source.error : status->source.public_error;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "state", source_state_names[status->source.state]);
    cJSON_AddItemToObject(json, "error", text_or_null(error));
    cJSON_AddNumberToObject(json, "samples_dropped", (double)status->samples_dropped);
    return json;
}

static cJSON *ranges_json(const struct source_range *ranges, size_t count, double offset_hz)
{
    cJSON *json = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        double ends_hz[] = {ranges[i].low_hz + offset_hz, ranges[i].high_hz + offset_hz};
        cJSON_AddItemToArray(json, cJSON_CreateDoubleArray(ends_hz, 2));
    }
    return json;
}

cJSON *describe_capabilities(const struct hub *hub)
{
    const struct source_status *source = &hub_status(hub)->source;
    double offset_hz = receiver_in_force(hub_receiver(hub)).converter_offset_hz;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "kind", source->kind);
    cJSON_AddStringToObject(json, "name", source->name);
    cJSON_AddItemToObject(json, "warning", text_or_null(source->warning));
    cJSON_AddBoolToObject(json, "synthetic", source->is_synthetic);
    cJSON_AddBoolToObject(json, "tunable", source->is_tunable);
    cJSON_AddItemToObject(json, "frequency_ranges_hz",
                          ranges_json(source->frequencies, source->frequency_count, offset_hz));
    cJSON_AddItemToObject(json, "sample_rate_ranges_hz",
                          ranges_json(source->sample_rates, source->sample_rate_count, 0));
    cJSON_AddItemToObject(json, "gains_db",
                          cJSON_CreateDoubleArray(source->gains_db, (int)source->gain_count));
    cJSON_AddBoolToObject(json, "bias_tee", source->has_bias_tee);
    cJSON_AddBoolToObject(json, "direct_sampling", source->has_direct_sampling);
    return json;
}

void describe_in_words(GString *text, const struct hub *hub, const struct receiver_status *status)
{
    g_string_append(text, source_state_names[status->source.state]);
    if (status->source.state == SOURCE_RUNNING)
        g_string_append_printf(text, " at %s, %" PRIu64 " samples lost",
                               quantity_format(hub_recipe(hub)->tuning.frequency_hz, "Hz").text,
                               status->samples_dropped);
    else if (*status->source.error)
        g_string_append_printf(text, ": %s", status->source.error);
}

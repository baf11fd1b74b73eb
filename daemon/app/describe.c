#include "app/describe.h"

#include <inttypes.h>
#include <math.h>

#include "base/quantity.h"
#include "receiver/sweep/plan.h"
#include "settings/sweep_span.h"

static cJSON *text_or_null(const char *text)
{
    return text && *text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

void describe_error(cJSON *object, const char *key, const struct error *err, const char *instead)
{
    const char *text = instead ? instead : err->text;
    cJSON_AddItemToObject(object, key, text_or_null(err->code ? text : NULL));
}

static cJSON *sweep_json(const struct receiver_status *status)
{
    const struct spectrum_params *params = &status->params;
    const struct sweep_progress *progress = &status->sweep;
    if (!params->is_sweeping)
        return cJSON_CreateNull();
    const struct hops *hops = &params->hops;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "start_hz", hops->bins.start_hz);
    cJSON_AddNumberToObject(json, "stop_hz", status->last_sweep.stop_hz);
    cJSON_AddNumberToObject(json, "bin_hz", hops->bins.bin_hz);
    cJSON_AddNumberToObject(json, "bins", hops->bins.count);
    cJSON_AddNumberToObject(json, "hops", hops->count);
    cJSON_AddNumberToObject(json, "dwell_s", (double)hops->samples / params->tuning.sample_rate_hz);
    cJSON_AddNumberToObject(json, "hop", progress->hops_done);
    cJSON_AddNumberToObject(json, "progress", (double)progress->hops_done / hops->count);
    cJSON_AddNumberToObject(json, "sweeps", (double)progress->sweeps);
    cJSON_AddNumberToObject(json, "revisit_s", progress->revisit_s > 0 ? progress->revisit_s : NAN);
    cJSON *holes = cJSON_AddArrayToObject(json, "holes_hz");
    for (uint32_t i = 0; i < progress->holes.count; i++) {
        struct frequency_range hole = progress->holes.ranges[i];
        cJSON_AddItemToArray(holes,
                             cJSON_CreateDoubleArray((double[]){hole.start_hz, hole.stop_hz}, 2));
    }
    return json;
}

static void add_levels(cJSON *json, const struct receiver_status *status)
{
    static const char *const verdicts[] = {
        [GAIN_GOOD] = "good", [GAIN_TOO_HIGH] = "too_high", [GAIN_TOO_LOW] = "too_low"};
    const struct source_levels *levels = &status->source.levels;
    bool lacks_dbm = levels->is_agc && !isnan(status->calibration.offset_db);
    cJSON_AddNumberToObject(json, "gain_in_use_db", levels->gain_db);
    cJSON_AddBoolToObject(json, "choosing_gain", levels->is_choosing_gain);
    cJSON_AddNumberToObject(json, "headroom_db", round(levels->headroom_db * 10) / 10 + 0.0);
    cJSON_AddItemToObject(json, "gain_verdict", text_or_null(verdicts[levels->verdict]));
    cJSON_AddNumberToObject(json, "calibration_in_use_db",
                            round(status->calibration_db * 1e6) / 1e6);
    cJSON_AddItemToObject(
        json, "dbm_unavailable",
        text_or_null(
            lacks_dbm
                ? "The radio's AGC hides its gain, so there is no dBm. Use auto or a fixed gain."
                : NULL));
    cJSON_AddNumberToObject(json, "tuning_uncertainty_hz", status->source.tuning_uncertainty_hz);
}

cJSON *describe_state(const struct receiver_status *status, bool is_owner)
{
    const char *error = is_owner ? status->source.error : status->source.public_error;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "state", source_state_names[status->source.state]);
    cJSON_AddItemToObject(json, "error", text_or_null(error));
    cJSON_AddNumberToObject(json, "samples_dropped", (double)status->samples_dropped);
    cJSON_AddItemToObject(json, "sweep", sweep_json(status));
    add_levels(json, status);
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

cJSON *describe_capabilities(const struct dispatcher *dispatcher)
{
    const struct source_status *source = &dispatcher_status(dispatcher)->source;
    double offset_hz = receiver_in_force(dispatcher_receiver(dispatcher)).converter_offset_hz;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "kind", source->kind);
    cJSON_AddStringToObject(json, "name", source->name);
    cJSON_AddItemToObject(json, "warning", text_or_null(source->warning));
    const struct remote_state *remote = receiver_remote(dispatcher_receiver(dispatcher));
    cJSON_AddItemToObject(json, "page_url", text_or_null(remote ? remote->page_url : NULL));
    cJSON_AddBoolToObject(json, "synthetic", source->is_synthetic);
    cJSON_AddBoolToObject(json, "tunable", source->is_tunable);
    cJSON_AddItemToObject(json, "frequency_ranges_hz",
                          ranges_json(source->frequencies, source->frequency_count, offset_hz));
    cJSON_AddItemToObject(json, "sample_rate_ranges_hz",
                          ranges_json(source->sample_rates, source->sample_rate_count, 0));
    cJSON_AddItemToObject(json, "gains_db",
                          cJSON_CreateDoubleArray(source->gains_db, (int)source->gain_count));
    cJSON_AddBoolToObject(json, "agc", source->has_agc);
    cJSON_AddBoolToObject(json, "bias_tee", source->has_bias_tee);
    cJSON_AddBoolToObject(json, "direct_sampling", source->has_direct_sampling);
    cJSON_AddBoolToObject(json, "sweep", source->is_tunable);
    cJSON_AddNumberToObject(json, "max_sweep_bins", SWEEP_MAX_BINS);
    cJSON_AddItemToObject(json, "last_sweep",
                          sweep_span_to_json(&dispatcher_status(dispatcher)->last_sweep));
    return json;
}

void describe_in_words(GString *text, const struct dispatcher *dispatcher,
                       const struct receiver_status *status)
{
    g_string_append(text, source_state_names[status->source.state]);
    struct sweep_span span = status->last_sweep;
    if (status->source.state == SOURCE_RUNNING && dispatcher_params(dispatcher)->is_sweeping)
        g_string_append_printf(text, " from %s to %s, %" PRIu64 " samples lost",
                               quantity_format(span.start_hz, "Hz").text,
                               quantity_format(span.stop_hz, "Hz").text, status->samples_dropped);
    else if (status->source.state == SOURCE_RUNNING)
        g_string_append_printf(
            text, " at %s, %" PRIu64 " samples lost",
            quantity_format(dispatcher_params(dispatcher)->tuning.frequency_hz, "Hz").text,
            status->samples_dropped);
    else if (*status->source.error)
        g_string_append_printf(text, ": %s", status->source.error);
}

char *describe_reload(const struct app *app)
{
    if (app->reload_error.code)
        return g_strconcat("the reload was refused: ", app->reload_error.text, NULL);
    const cJSON *first = settings_restart_needed(app->config)->child;
    if (!first)
        return NULL;
    GString *text = g_string_new("a change of ");
    for (const cJSON *key = first; key; key = key->next)
        g_string_append_printf(text, "%s%s", key == first ? "" : ", ", key->valuestring);
    return g_string_free(g_string_append(text, " needs a restart"), false);
}

#include "features/stream/view.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/json.h"

static const double min_fps = 0.01;
static const char *const trace_names[] = {"mean", "peak", NULL};
static const char *const encoding_names[] = {"f32", "packed", NULL};

struct view view_default(void)
{
    return (struct view){.range = {NAN, NAN},
                         .bins = 2048,
                         .fps = INFINITY,
                         .traces = TRACE_MEAN | TRACE_PEAK,
                         .refine = true};
}

static bool read_edge(const cJSON *item, double *edge_hz, struct error *err)
{
    *edge_hz = NAN;
    return cJSON_IsNull(item) || json_read_hz(item, edge_hz, err);
}

static bool read_start(const cJSON *item, struct view *view, struct error *err)
{
    return read_edge(item, &view->range.start_hz, err);
}

static bool read_stop(const cJSON *item, struct view *view, struct error *err)
{
    return read_edge(item, &view->range.stop_hz, err);
}

static bool read_bins(const cJSON *item, struct view *view, struct error *err)
{
    if (!cJSON_IsNumber(item) || item->valuedouble < 1)
        return error_set(err, ERROR_INVALID, "bins must be a number from 1");
    view->bins = (uint32_t)fmin(item->valuedouble, VIEW_MAX_BINS);
    return true;
}

static bool read_fps(const cJSON *item, struct view *view, struct error *err)
{
    if (!cJSON_IsNull(item) && !(cJSON_IsNumber(item) && item->valuedouble >= min_fps))
        return error_set(err, ERROR_INVALID, "fps must be null or a number from %g", min_fps);
    view->fps = cJSON_IsNull(item) ? INFINITY : item->valuedouble;
    return true;
}

static unsigned trace_named(const cJSON *item)
{
    for (unsigned i = 0; cJSON_IsString(item) && trace_names[i]; i++)
        if (g_ascii_strcasecmp(item->valuestring, trace_names[i]) == 0)
            return 1U << i;
    return 0;
}

static bool read_traces(const cJSON *item, struct view *view, struct error *err)
{
    view->traces = trace_named(item);
    for (const cJSON *name = cJSON_IsArray(item) ? item->child : NULL; name; name = name->next) {
        unsigned trace = trace_named(name);
        view->traces = trace ? view->traces | trace : 0;
        if (!trace)
            break;
    }
    return view->traces != 0 ||
           error_set(err, ERROR_INVALID, "traces must list \"mean\", \"peak\" or both");
}

static bool read_merge(const cJSON *item, struct view *view, struct error *err)
{
    int index = 0;
    bool ok = json_read_choice(item, bins_merge_names, &index, err);
    view->merge = (enum bins_merge)index;
    return ok;
}

static bool read_encoding(const cJSON *item, struct view *view, struct error *err)
{
    int index = 0;
    bool ok = json_read_choice(item, encoding_names, &index, err);
    view->encoding = (enum view_encoding)index;
    return ok;
}

static bool read_switch(const cJSON *item, bool *value, struct error *err)
{
    *value = cJSON_IsTrue(item);
    return cJSON_IsBool(item) ||
           error_set(err, ERROR_INVALID, "%s must be true or false", item->string);
}

static bool read_refine(const cJSON *item, struct view *view, struct error *err)
{
    return read_switch(item, &view->refine, err);
}

static bool read_persistence(const cJSON *item, struct view *view, struct error *err)
{
    return read_switch(item, &view->persistence, err);
}

static const struct {
    const char *key;
    bool (*read)(const cJSON *item, struct view *view, struct error *err);
} fields[] = {
    {"start_hz", read_start},
    {"stop_hz", read_stop},
    {"bins", read_bins},
    {"fps", read_fps},
    {"traces", read_traces},
    {"merge", read_merge},
    {"encoding", read_encoding},
    {"refine", read_refine},
    {"persistence", read_persistence},
    /* Ignored, so that a client can edit an answer and send it back. */
    {"type", NULL},
    {"id", NULL},
    {"bin_hz", NULL},
    {"fft_size", NULL},
    {"fft_bin_hz", NULL},
    {"shortest_burst_s", NULL},
};

static bool read_field(const cJSON *item, struct view *view, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (strcmp(item->string, fields[i].key) == 0)
            return !fields[i].read || fields[i].read(item, view, err);
    return error_set(err, ERROR_INVALID, "a view has no field \"%s\"", item->string);
}

bool view_update(struct view *view, const cJSON *message, struct error *err)
{
    for (const cJSON *item = message->child; item; item = item->next)
        if (!read_field(item, view, err))
            return false;

    /* In an answer that comes back, start_hz is the centre of merged bins, not the first of them.
     */
    const cJSON *merged = cJSON_GetObjectItemCaseSensitive(message, "bin_hz");
    const cJSON *unmerged = cJSON_GetObjectItemCaseSensitive(message, "fft_bin_hz");
    if (cJSON_IsNumber(merged) && cJSON_IsNumber(unmerged))
        view->range.start_hz -= (merged->valuedouble - unmerged->valuedouble) / 2;
    return true;
}

cJSON *view_to_json(const struct view *view, const struct bins *bins)
{
    struct bins_selection selection = bins_select(bins, view->range, view->bins);
    const struct bins *delivered = &selection.merged;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "type", "view");
    cJSON_AddNumberToObject(json, "start_hz", delivered->start_hz);
    cJSON_AddNumberToObject(json, "stop_hz",
                            bins->start_hz + (selection.first + selection.count) * bins->bin_hz);
    cJSON_AddNumberToObject(json, "bins", delivered->count);
    cJSON_AddNumberToObject(json, "bin_hz", delivered->bin_hz);
    cJSON_AddNumberToObject(json, "fps", view->fps);
    cJSON *traces = cJSON_AddArrayToObject(json, "traces");
    for (unsigned i = 0; trace_names[i]; i++)
        if (view->traces & (1U << i))
            cJSON_AddItemToArray(traces, cJSON_CreateString(trace_names[i]));
    cJSON_AddStringToObject(json, "merge", bins_merge_names[view->merge]);
    cJSON_AddStringToObject(json, "encoding", encoding_names[view->encoding]);
    cJSON_AddBoolToObject(json, "refine", view->refine);
    cJSON_AddBoolToObject(json, "persistence", view->persistence);
    return json;
}

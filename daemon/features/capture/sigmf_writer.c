#include "features/capture/sigmf_writer.h"

#include "base/timestamp.h"

static const char *const datatypes[] = {
    [IQ_CU8] = "cu8", [IQ_CS8] = "ci8", [IQ_CS16] = "ci16_le", [IQ_CF32] = "cf32_le"};

static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text && *text)
        cJSON_AddStringToObject(object, key, text);
}

static void fill_global(cJSON *global, const struct iq_capture *capture, double sample_rate_hz)
{
    cJSON_AddStringToObject(global, "core:datatype", datatypes[capture->format]);
    cJSON_AddStringToObject(global, "core:version", "1.2.5");
    cJSON_AddNumberToObject(global, "core:sample_rate", sample_rate_hz);
    cJSON_AddStringToObject(global, "core:recorder", "spectrumd " SPECTRUMD_VERSION);
    add_text(global, "core:hw", capture->hardware);
    add_text(global, "core:description", capture->description);
}

static cJSON *describe_segment(const struct iq_capture_segment *segment, uint64_t start)
{
    cJSON *capture = cJSON_CreateObject();
    cJSON_AddNumberToObject(capture, "core:sample_start", (double)start);
    cJSON_AddNumberToObject(capture, "core:global_index", (double)segment->first_sample);
    cJSON_AddNumberToObject(capture, "core:frequency", segment->frequency_hz);
    cJSON_AddStringToObject(capture, "core:datetime", timestamp_format(segment->time_s).text);
    return capture;
}

/* Annotates the part of the note that lies in this segment's time and band. */
static void annotate(cJSON *annotations, const struct iq_capture_note *note,
                     const struct iq_capture_segment *segment, uint64_t start)
{
    uint64_t first = MAX(note->first_sample, segment->first_sample);
    uint64_t end =
        MIN(note->first_sample + note->sample_count, segment->first_sample + segment->count);
    double low_hz = MAX(note->band.start_hz, segment->frequency_hz - segment->sample_rate_hz / 2);
    double high_hz = MIN(note->band.stop_hz, segment->frequency_hz + segment->sample_rate_hz / 2);
    if (first >= end || low_hz > high_hz)
        return;
    cJSON *annotation = cJSON_CreateObject();
    cJSON_AddItemToArray(annotations, annotation);
    cJSON_AddNumberToObject(annotation, "core:sample_start",
                            (double)(start + first - segment->first_sample));
    cJSON_AddNumberToObject(annotation, "core:sample_count", (double)(end - first));
    cJSON_AddNumberToObject(annotation, "core:freq_lower_edge", low_hz);
    cJSON_AddNumberToObject(annotation, "core:freq_upper_edge", high_hz);
    cJSON_AddStringToObject(annotation, "core:generator", "spectrumd");
    add_text(annotation, "core:label", note->label);
    add_text(annotation, "core:comment", note->comment);
}

cJSON *iq_capture_meta(const struct iq_capture *capture, guint first_segment, guint end_segment)
{
    cJSON *meta = cJSON_CreateObject();
    fill_global(cJSON_AddObjectToObject(meta, "global"), capture,
                iq_capture_segment(capture, first_segment)->sample_rate_hz);
    cJSON *captures = cJSON_AddArrayToObject(meta, "captures");
    cJSON *annotations = cJSON_AddArrayToObject(meta, "annotations");
    uint64_t start = 0;
    for (guint i = first_segment; i < end_segment; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        cJSON_AddItemToArray(captures, describe_segment(segment, start));
        annotate(annotations, &capture->note, segment, start);
        start += segment->count;
    }
    return meta;
}

enum iq_format iq_capture_meta_format(const cJSON *meta)
{
    const char *datatype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(meta, "global"), "core:datatype"));
    for (enum iq_format format = IQ_CU8; format <= IQ_CF32; format++)
        if (g_strcmp0(datatype, datatypes[format]) == 0)
            return format;
    return IQ_UNKNOWN;
}

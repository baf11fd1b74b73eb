#include "features/measure/spectrum_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/level.h"
#include "base/timestamp.h"
#include "dsp/carrier.h"
#include "features/measure/channel_power.h"
#include "features/measure/peaks.h"

static const char csv_settings[] = "time,duration_s,noise_bandwidth_hz,gain_db,calibration_db,"
                                   "clipping,samples_lost";

/* Fine enough for an integration of a day. NAN stays, and prints as null. */
static void add_level(cJSON *json, const char *name, double level_db)
{
    cJSON_AddNumberToObject(json, name, round(level_db * 1e4) / 1e4);
}

static void add_heading(const struct spectrum_text *text, const struct bins *bins, cJSON *json)
{
    const struct frame_info *info = &text->frame->info;
    cJSON_AddNumberToObject(json, "time", info->time_s);
    cJSON_AddNumberToObject(json, "duration_s", info->duration_s);
    cJSON_AddNumberToObject(json, "ffts", (double)info->ffts);
    cJSON_AddNumberToObject(json, "start_hz", bins->start_hz);
    cJSON_AddNumberToObject(json, "bin_hz", bins->bin_hz);
    cJSON_AddNumberToObject(json, "noise_bandwidth_hz", info->noise_bandwidth_hz);
    cJSON_AddBoolToObject(json, "samples_lost", (info->flags & FRAME_SAMPLES_LOST) != 0);
    cJSON_AddBoolToObject(json, "clipping", (info->flags & FRAME_CLIPPING) != 0);
    add_level(json, "gain_db", info->gain_db);
    add_level(json, "calibration_db", info->calibration_db);
    if (text->reference)
        add_level(json, "reference_gain_db", text->reference->info.gain_db);
    if (isnan(info->calibration_db))
        cJSON_AddStringToObject(json, "dbm_unavailable",
                                text->query->is_radio && isnan(info->gain_db)
                                    ? "the radio's AGC was on, so its gain is not known"
                                    : "the receiver had no calibration_db");
}

static int compare_carriers(const void *a, const void *b)
{
    double first = ((const struct carrier *)a)->power, second = ((const struct carrier *)b)->power;
    return (first < second) - (first > second);
}

static void add_peaks(const struct spectrum_text *text, const struct bins_selection *selection,
                      float floor, cJSON *json)
{
    /* More than were asked for, since one between two bins may outrank those that look higher. */
    uint32_t indices[2 * QUERY_MAX_PEAKS];
    struct carrier carriers[G_N_ELEMENTS(indices)];
    const struct frame *frame = text->frame;
    size_t count = peaks_find(frame->mean + selection->first, selection->count, floor, indices,
                              text->query->peaks + QUERY_MAX_PEAKS);
    for (size_t i = 0; i < count; i++)
        carriers[i] = carrier_estimate(&frame->info, frame->mean, selection->first + indices[i]);
    qsort(carriers, count, sizeof *carriers, compare_carriers);

    cJSON *peaks = cJSON_AddArrayToObject(json, "peaks");
    for (size_t i = 0; i < MIN(count, text->query->peaks); i++) {
        double level = level_dbfs(carriers[i].power);
        cJSON *peak = cJSON_CreateObject();
        cJSON_AddNumberToObject(peak, "frequency_hz", carriers[i].frequency_hz);
        add_level(peak, "level_dbfs", level);
        add_level(peak, "level_dbm", level + frame->info.calibration_db);
        cJSON_AddBoolToObject(peak, "carrier", carriers[i].is_carrier);
        cJSON_AddItemToArray(peaks, peak);
    }
}

static bool add_measurement(const struct spectrum_text *text,
                            const struct bins_selection *selection, cJSON *json, struct error *err)
{
    const struct frame_info *info = &text->frame->info;
    const struct bins *bins = &selection->merged;
    const float *power = text->frame->mean + selection->first;
    g_autofree float *measured = g_new(float, bins->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < bins->count; i++)
        if (!holes_contain(&info->holes, bins->start_hz + i * bins->bin_hz))
            measured[count++] = power[i];
    if (count == 0)
        return error_set(err, ERROR_CONFLICT, "the radio could not tune to these frequencies");

    double total = channel_power(bins, power, info->noise_bandwidth_hz);
    struct frequency_range occupied =
        channel_occupied(bins, power, text->query->occupied_percent / 100);
    cJSON_AddNumberToObject(json, "bandwidth_hz", count * bins->bin_hz);
    cJSON_AddBoolToObject(json, "partial", !channel_is_covered(info, text->query->range));
    add_level(json, "channel_power_dbfs", level_dbfs(total));
    add_level(json, "channel_power_dbm", level_dbfs(total) + info->calibration_db);
    add_level(json, "density_dbfs_hz", level_dbfs(total / (count * bins->bin_hz)));
    cJSON_AddNumberToObject(json, "occupied_bandwidth_hz", occupied.stop_hz - occupied.start_hz);
    cJSON_AddNumberToObject(json, "occupied_start_hz", occupied.start_hz);
    cJSON_AddNumberToObject(json, "occupied_stop_hz", occupied.stop_hz);
    float floor = peaks_floor(measured, count);
    add_level(json, "floor_dbfs", level_dbfs(floor));
    add_peaks(text, selection, floor, json);
    return true;
}

static struct bins_selection selection_of(const struct spectrum_text *text)
{
    return bins_select(&text->frame->info.bins, text->query->range, text->query->bins);
}

/* In dBFS, with NAN where nothing was measured. `power` lies on the frame's bins. The caller frees
 * the result. */
static double *merged_levels(const struct spectrum_text *text, const float *power,
                             enum bins_merge merge)
{
    struct bins_selection selection = selection_of(text);
    const struct bins *bins = &selection.merged;
    g_autofree float *merged = g_new(float, bins->count);
    bins_merge(&selection, merge, power, merged);
    double *levels = g_new(double, bins->count);
    double reach_hz = (bins->bin_hz - text->frame->info.bins.bin_hz / 2) / 2;
    for (uint32_t i = 0; i < bins->count; i++) {
        double hz = bins->start_hz + i * bins->bin_hz;
        bool is_hole = (merge == MERGE_MEAN || merged[i] == 0) &&
                       holes_overlap(&text->frame->info.holes,
                                     (struct frequency_range){hz - reach_hz, hz + reach_hz});
        levels[i] = is_hole || isnan(merged[i]) ? NAN : level_dbfs(merged[i]);
    }
    return levels;
}

/* The mean less the reference's, with any difference of gain taken out. Both are merged alike. */
static double *differences(const struct spectrum_text *text)
{
    const struct frame_info *info = &text->frame->info, *base = &text->reference->info;
    g_autofree float *moved = g_new(float, info->bins.count);
    int64_t shift = text->query->shifts_reference
                        ? (int64_t)(base->bins.count / 2) - info->bins.count / 2
                        : llround((info->bins.start_hz - base->bins.start_hz) / base->bins.bin_hz);
    for (int64_t i = 0; i < info->bins.count; i++) {
        bool is_covered = i + shift >= 0 && i + shift < base->bins.count;
        moved[i] = is_covered && text->reference->mean[i + shift] > 0
                       ? text->reference->mean[i + shift]
                       : NAN;
    }
    double gain_db = isnan(info->gain_db - base->gain_db) ? 0 : info->gain_db - base->gain_db;
    g_autofree double *base_levels = merged_levels(text, moved, text->query->merge);
    double *levels = merged_levels(text, text->frame->mean, text->query->merge);
    for (uint32_t i = 0, count = selection_of(text).merged.count; i < count; i++)
        levels[i] -= base_levels[i] + gain_db;
    return levels;
}

static void append_level(GString *out, char separator, double level_db, const char *none)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_c(out, separator);
    g_string_append(
        out, isnan(level_db) ? none : g_ascii_formatd(number, sizeof number, "%.4f", level_db));
}

/* Takes the levels. */
static void append_trace(GString *out, const char *name, double *levels, uint32_t count)
{
    g_string_append_printf(out, ",\"%s\":", name);
    for (uint32_t i = 0; i < count; i++)
        append_level(out, i == 0 ? '[' : ',', levels[i], "null");
    g_string_append_c(out, ']');
    g_free(levels);
}

void spectrum_text_open(GString *out, const cJSON *json)
{
    char *fields = cJSON_PrintUnformatted(json);
    g_string_append_len(out, fields, (gssize)strlen(fields) - 1);
    cJSON_free(fields);
}

bool spectrum_text_json(const struct spectrum_text *text, cJSON *json, struct error *err)
{
    const struct spectrum_query *query = text->query;
    struct bins_selection selection = selection_of(text);
    uint32_t count = selection.merged.count;
    add_heading(text, &selection.merged, json);
    if (query->is_measurement && !add_measurement(text, &selection, json, err))
        return false;
    GString *out = text->out;
    spectrum_text_open(out, json);
    if (!query->is_measurement)
        append_trace(out, "mean_dbfs", merged_levels(text, text->frame->mean, query->merge), count);
    if (!query->is_measurement && !query->is_series)
        append_trace(out, "peak_dbfs", merged_levels(text, text->frame->peak, MERGE_MAX), count);
    if (query->has_frame_peaks)
        append_trace(out, "frame_peak_dbfs", merged_levels(text, text->frame_peak, MERGE_MAX),
                     count);
    if (text->reference)
        append_trace(out, "difference_db", differences(text), count);
    g_string_append_c(out, '}');
    return true;
}

static void append_settings(GString *out, const struct frame_info *info)
{
    g_string_append_printf(out, "%s,%.9g,%.9g", timestamp_format(info->time_s).text,
                           info->duration_s, info->noise_bandwidth_hz);
    append_level(out, ',', info->gain_db, "");
    append_level(out, ',', info->calibration_db, "");
    g_string_append_printf(out, ",%d,%d", (info->flags & FRAME_CLIPPING) != 0,
                           (info->flags & FRAME_SAMPLES_LOST) != 0);
}

void spectrum_text_csv(const struct spectrum_text *text)
{
    const struct frame *frame = text->frame;
    struct bins bins = selection_of(text).merged;
    g_autofree double *mean = merged_levels(text, frame->mean, text->query->merge);
    g_autofree double *peak = merged_levels(text, frame->peak, MERGE_MAX);
    g_autofree double *difference = text->reference ? differences(text) : NULL;
    g_autoptr(GString) settings = g_string_new("");
    append_settings(settings, &frame->info);
    g_string_append_printf(text->out, "frequency_hz,mean_dbfs,peak_dbfs,mean_dbm%s,%s\n",
                           difference ? ",difference_db" : "", csv_settings);
    for (uint32_t i = 0; i < bins.count; i++) {
        g_string_append_printf(text->out, "%.15g", bins.start_hz + i * bins.bin_hz);
        append_level(text->out, ',', mean[i], "");
        append_level(text->out, ',', peak[i], "");
        append_level(text->out, ',', mean[i] + frame->info.calibration_db, "");
        if (difference)
            append_level(text->out, ',', difference[i], "");
        g_string_append_printf(text->out, ",%s\n", settings->str);
    }
}

void spectrum_text_csv_row(const struct spectrum_text *text, bool has_header)
{
    struct bins bins = selection_of(text).merged;
    if (has_header) {
        g_string_append_printf(text->out, "%s,unit", csv_settings);
        for (uint32_t i = 0; i < bins.count; i++)
            g_string_append_printf(text->out, ",%.15g", bins.start_hz + i * bins.bin_hz);
        g_string_append_c(text->out, '\n');
    }
    g_autofree double *levels = text->reference
                                    ? differences(text)
                                    : merged_levels(text, text->frame->mean, text->query->merge);
    append_settings(text->out, &text->frame->info);
    g_string_append(text->out, text->reference ? ",dB" : ",dBFS");
    for (uint32_t i = 0; i < bins.count; i++)
        append_level(text->out, ',', levels[i], "");
    g_string_append_c(text->out, '\n');
}

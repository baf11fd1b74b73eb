#include "features/history/formats.h"

#include <math.h>
#include <zlib.h>

#include "features/history/text.h"
#include "features/notes/store.h"
#include "plot/waterfall.h"

const char *const format_trace_names[] = {"mean", "peak", NULL};

static const float *row_of(const struct history_view *view, size_t row)
{
    return view->levels_db ? view->levels_db + row * view->bins.count : NULL;
}

GBytes *format_json(const struct history_view *view, enum history_trace trace)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "from", (double)view->from_s);
    cJSON_AddNumberToObject(json, "to", (double)history_view_to_s(view));
    cJSON_AddNumberToObject(json, "row_s", (double)view->row_s);
    cJSON_AddNumberToObject(json, "start_hz", view->bins.start_hz);
    cJSON_AddNumberToObject(json, "bin_hz", view->bins.bin_hz);
    cJSON_AddStringToObject(json, "unit", view->unit);
    cJSON_AddStringToObject(json, "trace", format_trace_names[trace]);
    cJSON *gains = cJSON_AddArrayToObject(json, "gain_db");
    cJSON *calibrations = cJSON_AddArrayToObject(json, "calibration_db");
    for (size_t row = 0; row < view->rows; row++) {
        text_append_rounded(gains, view->gains[row].gain_db, 1e3);
        text_append_rounded(calibrations, view->gains[row].calibration_db, 1e3);
    }
    GString *text = g_string_append(text_open_json(json), ",\"rows\":[");
    for (size_t row = 0; row < view->rows; row++) {
        const float *levels_db = row_of(view, row);
        g_string_append(text, row ? ",[" : "[");
        for (size_t bin = 0; levels_db && bin < view->bins.count; bin++) {
            if (bin > 0)
                g_string_append_c(text, ',');
            if (isnan(levels_db[bin]))
                g_string_append(text, "null");
            else
                text_append_level(text, levels_db[bin]);
        }
        g_string_append_c(text, ']');
    }
    return g_string_free_to_bytes(g_string_append(text, "]}"));
}

/* ---- CSV ---- */

/* rtl_power repeats the last level, and its readers expect that. */
static void append_hop(GString *text, const char *time_text, const struct bins *bins,
                       const float *levels_db, size_t first, size_t end)
{
    g_string_append_printf(text, "%s, %.0f, %.0f, %.2f, 1", time_text,
                           bins->start_hz + (double)first * bins->bin_hz,
                           bins->start_hz + (double)end * bins->bin_hz, bins->bin_hz);
    for (size_t bin = first; bin <= end; bin++)
        text_append_level(g_string_append_len(text, ", ", 2), levels_db[MIN(bin, end - 1)]);
    g_string_append_c(text, '\n');
}

GBytes *format_csv(const struct history_view *view, GTimeZone *zone)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) time_text = g_string_new(NULL);
    for (size_t row = 0; view->levels_db && row < view->rows; row++) {
        const float *levels_db = row_of(view, row);
        text_append_time(g_string_truncate(time_text, 0), zone,
                         view->from_s + (int64_t)(row + 1) * view->row_s, "%F, %T");
        for (size_t first = 0, end = 0; first < view->bins.count; first = ++end) {
            while (end < view->bins.count && !isnan(levels_db[end]))
                end++;
            if (end > first)
                append_hop(text, time_text->str, &view->bins, levels_db, first, end);
        }
    }
    return g_string_free_to_bytes(text);
}

/* ---- Binary ---- */

struct binary_header {
    uint8_t version, trace, unit, reserved;
    uint32_t payload_offset, rows, bins;
    double from_s, row_s, start_hz, bin_hz;
    float base_db, step_db;
};

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(struct binary_header) == 56);

/* Where a byte cannot span the levels, the lowest are raised. */
static void choose_scale(const float *levels_db, size_t cells, struct binary_header *header)
{
    float low_db = INFINITY, high_db = -INFINITY;
    for (size_t i = 0; i < cells; i++) {
        low_db = levels_db[i] < low_db ? levels_db[i] : low_db;
        high_db = levels_db[i] > high_db ? levels_db[i] : high_db;
    }
    high_db = isinf(high_db) ? 0 : ceilf(high_db);
    header->step_db = high_db - low_db <= 0.25F * (UINT8_MAX - 1) ? 0.25F : 0.5F;
    header->base_db = high_db - UINT8_MAX * header->step_db;
}

/* Noise has few repeats, so only runs are looked for. */
static void append_deflated(GByteArray *out, uint8_t *bytes, size_t count)
{
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, 8, Z_RLE) != Z_OK)
        g_error("out of memory for zlib");
    guint used = out->len, capacity = (guint)deflateBound(&stream, count);
    g_byte_array_set_size(out, used + capacity);
    stream.next_in = bytes;
    stream.avail_in = (uInt)count;
    stream.next_out = out->data + used;
    stream.avail_out = capacity;
    deflate(&stream, Z_FINISH);
    g_byte_array_set_size(out, used + (guint)stream.total_out);
    deflateEnd(&stream);
}

GBytes *format_binary(const struct history_view *view, enum history_trace trace)
{
    guint gains_bytes = view->rows * sizeof *view->gains;
    struct binary_header header = {.version = 1,
                                   .trace = trace == HISTORY_PEAK ? 2 : 1,
                                   .unit = g_str_equal(view->unit, "dB")    ? 1
                                           : g_str_equal(view->unit, "dBm") ? 2
                                                                            : 0,
                                   .payload_offset = sizeof header + gains_bytes,
                                   .rows = view->rows,
                                   .bins = view->bins.count,
                                   .from_s = (double)view->from_s,
                                   .row_s = (double)view->row_s,
                                   .start_hz = view->bins.start_hz,
                                   .bin_hz = view->bins.bin_hz};
    size_t cells = (size_t)view->rows * view->bins.count;
    choose_scale(view->levels_db, cells, &header);
    g_autofree uint8_t *bytes = g_malloc(cells + 1);
    float per_db = 1 / header.step_db;
    for (size_t i = 0; i < cells; i++) {
        float steps = (view->levels_db[i] - header.base_db) * per_db + 0.5F;
        bytes[i] = isnan(steps) ? 0 : (uint8_t)CLAMP(steps, 1, UINT8_MAX);
    }
    GByteArray *out = g_byte_array_append(g_byte_array_new(), (uint8_t *)&header, sizeof header);
    g_byte_array_append(out, (const uint8_t *)view->gains, gains_bytes);
    append_deflated(out, bytes, cells);
    return g_byte_array_free_to_bytes(out);
}

/* ---- PNG ---- */

GBytes *format_png(const struct history_view *view, enum history_trace trace, const char *id,
                   GTimeZone *zone, const GArray *notes, struct error *err)
{
    g_autofree char *title = g_strdup_printf("%s: %s level", id, format_trace_names[trace]);
    g_autoptr(GString) subtitle = g_string_new(NULL);
    if (view->levels_db) {
        text_append_time(subtitle, zone, view->from_s, "%F %T to ");
        text_append_time(subtitle, zone, history_view_to_s(view), "%F %T %Z");
        g_string_append_printf(subtitle, ", %" G_GINT64_FORMAT " s by %.4g %s a cell", view->row_s,
                               view->bins.bin_hz / (view->bins.bin_hz < 1e3 ? 1 : 1e3),
                               view->bins.bin_hz < 1e3 ? "Hz" : "kHz");
    }
    size_t count = notes ? notes->len : 0;
    g_autofree struct waterfall_label *labels = g_new(struct waterfall_label, count);
    for (size_t i = 0; i < count; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        labels[i] = (struct waterfall_label){note->time_s, note->frequency_hz, note->text};
    }
    struct waterfall waterfall = {.title = title,
                                  .subtitle = subtitle->str,
                                  .unit = view->unit,
                                  .start_hz = view->bins.start_hz,
                                  .bin_hz = view->bins.bin_hz,
                                  .grid = {view->levels_db, view->levels_db ? view->rows : 0,
                                           view->bins.count, (double)view->from_s,
                                           (double)view->row_s},
                                  .zone = zone,
                                  .labels = labels,
                                  .label_count = count};
    return waterfall_png(&waterfall, err);
}

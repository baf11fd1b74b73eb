#include "features/capture/iq_capture.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/iq_convert.h"

enum {
    BLOCK_BYTES = 1 << 16
};

const char *const iq_capture_container_names[] = {"sigmf", "raw", NULL};

void iq_capture_add_segment(GArray *segments, const struct iq_capture_segment *segment)
{
    struct iq_capture_segment *last =
        segments->len ? &g_array_index(segments, struct iq_capture_segment, segments->len - 1)
                      : NULL;
    if (last && last->run == segment->run && last->position + last->count == segment->position &&
        last->swap_iq == segment->swap_iq && last->scale == segment->scale &&
        iq_capture_same_tuning(&last->tuning, &segment->tuning) &&
        same_or_unknown(last->tuning.calibration_db, segment->tuning.calibration_db))
        last->count += segment->count;
    else
        g_array_append_vals(segments, segment, 1);
}

uint64_t iq_capture_sample_bytes(const struct iq_capture *capture)
{
    uint64_t count = 0;
    for (guint i = 0; i < capture->segments->len; i++)
        count += iq_capture_segment(capture, i)->count;
    return count * iq_sample_bytes(capture->format);
}

bool iq_capture_has_one_tuning(const struct iq_capture *capture)
{
    const struct iq_capture_segment *first = iq_capture_segment(capture, 0);
    for (guint i = 1; i < capture->segments->len; i++)
        if (iq_capture_segment(capture, i)->tuning.frequency_hz != first->tuning.frequency_hz ||
            iq_capture_segment(capture, i)->tuning.sample_rate_hz != first->tuning.sample_rate_hz)
            return false;
    return true;
}

bool iq_capture_same_tuning(const struct iq_tuning *a, const struct iq_tuning *b)
{
    return a->frequency_hz == b->frequency_hz && a->sample_rate_hz == b->sample_rate_hz &&
           same_or_unknown(a->gain_db, b->gain_db);
}

/* With no exponent, and no zeros at the end. */
static void append_number(GString *name, double value, char suffix)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    size_t length = strlen(g_ascii_formatd(text, sizeof text, "%.6f", value));
    while (text[length - 1] == '0')
        length--;
    g_string_append_printf(name, "_%.*s%c", (int)length - (text[length - 1] == '.'), text, suffix);
}

char *iq_capture_file_name(const struct iq_capture *capture, const char *prefix,
                           enum iq_capture_container container)
{
    GString *name = g_string_new(prefix);
    append_number(name, round(iq_capture_segment(capture, 0)->tuning.frequency_hz) / 1e6, 'M');
    append_number(name, round(iq_capture_segment(capture, 0)->tuning.sample_rate_hz) / 1e3, 'k');
    g_string_append_printf(
        name, ".%s", container == IQ_CAPTURE_RAW ? iq_format_names[capture->format] : "sigmf");
    return g_string_free(name, false);
}

bool iq_capture_copy(const struct iq_capture *capture, guint first_segment, guint end_segment,
                     iq_capture_sink *sink, void *context, struct error *err)
{
    size_t sample_bytes = iq_sample_bytes(capture->format);
    g_autofree unsigned char *block = g_malloc(BLOCK_BYTES);
    for (guint i = first_segment; i < end_segment; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        for (uint64_t done = 0; done < segment->count;) {
            size_t count = (size_t)MIN(segment->count - done, BLOCK_BYTES / sample_bytes);
            if (!capture->read(capture->context, segment->position + done, block, count))
                return error_set(err, ERROR_NOT_FOUND,
                                 "the samples were overwritten before they could be copied; raise "
                                 "rewind_s");
            if (segment->swap_iq)
                iq_swap(capture->format, block, count);
            if (!sink(context, block, count * sample_bytes))
                return error_set(err, ERROR_SYSTEM, "cannot write the samples: %s",
                                 g_strerror(errno));
            done += count;
        }
    }
    return true;
}

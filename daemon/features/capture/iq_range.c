#include "features/capture/iq_range.h"

#include <math.h>

#include "base/timestamp.h"

/* Positions in the ring, half-open. */
struct bounds {
    uint64_t first, end;
};

static const struct ring_span *span_at(const GArray *spans, guint index)
{
    return &g_array_index(spans, struct ring_span, index);
}

static uint64_t position_at_time(const struct ring_span *span, double time_s)
{
    double offset = round((time_s - span->time_s) * span->params.tuning.sample_rate_hz);
    return span->position + (uint64_t)CLAMP(offset, 0, (double)span->count);
}

static uint64_t position_at_sample(const struct ring_span *span, uint64_t sample)
{
    uint64_t first = span->first_sample;
    return span->position + (CLAMP(sample, first, first + span->count) - first);
}

/* Neighbours' time stamps overlap by microseconds, so all between the first and last part counts.
 */
static void widen(struct bounds *bounds, struct bounds part)
{
    if (part.first < part.end)
        *bounds = (struct bounds){bounds->end ? bounds->first : part.first, part.end};
}

static struct bounds bound_by_time(const GArray *spans, const struct iq_range *range)
{
    struct bounds bounds = {0};
    for (guint i = 0; i < spans->len; i++)
        widen(&bounds, (struct bounds){position_at_time(span_at(spans, i), range->from_s),
                                       position_at_time(span_at(spans, i), range->to_s)});
    return bounds;
}

static bool is_same_tuning(const struct ring_span *a, const struct ring_span *b)
{
    const struct spectrum_params *left = &a->params, *right = &b->params;
    return left->tuning.frequency_hz == right->tuning.frequency_hz &&
           left->tuning.sample_rate_hz == right->tuning.sample_rate_hz &&
           left->is_sweeping == right->is_sweeping;
}

static struct bounds bound_by_subject(const GArray *spans, const struct iq_range *range)
{
    const struct iq_capture_note *subject = range->subject;
    guint home = 0;
    while (
        home < spans->len &&
        position_at_sample(span_at(spans, home), subject->first_sample) ==
            position_at_sample(span_at(spans, home), subject->first_sample + subject->sample_count))
        home++;
    struct bounds bounds = {0};
    if (home == spans->len)
        return bounds;
    const struct ring_span *tuned = span_at(spans, home);
    guint i = home;
    while (i > 0 && is_same_tuning(span_at(spans, i - 1), tuned))
        i--;
    for (; i < spans->len && is_same_tuning(span_at(spans, i), tuned); i++)
        widen(&bounds, (struct bounds){position_at_sample(span_at(spans, i), range->first_sample),
                                       position_at_sample(span_at(spans, i), range->end_sample)});
    return bounds;
}

static bool continues(const struct ring_span *before, const struct ring_span *span)
{
    return before && before->run == span->run && is_same_tuning(before, span) &&
           before->params.analysis.swap_iq == span->params.analysis.swap_iq &&
           before->position + before->count == span->position;
}

static void cut_segments(const GArray *spans, struct bounds bounds, struct iq_capture *capture)
{
    GArray *segments = capture->segments;
    const struct ring_span *before = NULL;
    for (guint i = 0; i < spans->len; i++) {
        const struct ring_span *span = span_at(spans, i);
        const struct spectrum_params *params = &span->params;
        uint64_t first = MAX(bounds.first, span->position);
        uint64_t end = MIN(bounds.end, span->position + span->count);
        if (first >= end || params->is_sweeping)
            continue;
        uint64_t skipped = first - span->position;
        struct iq_capture_segment segment = {
            .position = first,
            .count = end - first,
            .first_sample = span->first_sample + skipped,
            .time_s = span->time_s + (double)skipped / params->tuning.sample_rate_hz,
            .frequency_hz = params->tuning.frequency_hz,
            .sample_rate_hz = params->tuning.sample_rate_hz,
            .swap_iq = params->analysis.swap_iq};
        if (continues(before, span))
            g_array_index(segments, struct iq_capture_segment, segments->len - 1).count +=
                segment.count;
        else
            g_array_append_val(segments, segment);
        capture->format = params->tuning.format;
        before = span;
    }
}

static bool read_ring(void *ring, uint64_t position, void *samples, size_t count)
{
    return ring_copy(ring, position, samples, count);
}

static bool explain_absence(struct ring *ring, const struct iq_range *range, struct error *err)
{
    struct ring_extent extent;
    if (!ring_get_extent(ring, &extent))
        return error_set(err, ERROR_NOT_FOUND, "this receiver has had no samples yet");
    if (range->subject)
        return error_set(err, ERROR_NOT_FOUND,
                         "an event's samples were overwritten before they could be saved; raise "
                         "rewind_s");
    return error_set(err, ERROR_NOT_FOUND,
                     "no samples of that time are kept; they reach from %s to %s, less gaps and "
                     "sweeps",
                     timestamp_format(extent.from_s).text, timestamp_format(extent.to_s).text);
}

bool iq_range_take(struct ring *ring, const struct iq_range *range, iq_range_user *use,
                   void *context, struct error *err)
{
    static const double margins[] = {0, 1.0 / 64, 1.0 / 16, 1.0 / 4};
    for (size_t i = 0; i < G_N_ELEMENTS(margins); i++) {
        g_autoptr(GArray) spans =
            ring_list_spans(ring, (size_t)(margins[i] * (double)ring_capacity(ring)));
        g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct iq_capture_segment));
        struct iq_capture capture = {.segments = segments, .read = read_ring, .context = ring};
        cut_segments(spans, (range->subject ? bound_by_subject : bound_by_time)(spans, range),
                     &capture);
        if (segments->len == 0)
            return explain_absence(ring, range, err);
        if (use(context, &capture, err))
            return true;
        if (err->code != ERROR_NOT_FOUND)
            break;
    }
    return false;
}

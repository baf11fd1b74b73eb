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

static struct bounds find_bounds(const GArray *spans, const struct iq_range *range)
{
    struct bounds bounds = {0};
    for (guint i = 0; i < spans->len; i++) {
        const struct ring_span *span = span_at(spans, i);
        widen(&bounds, range->tuning
                           ? (struct bounds){position_at_sample(span, range->first_sample),
                                             position_at_sample(span, range->end_sample)}
                           : (struct bounds){position_at_time(span, range->from_s),
                                             position_at_time(span, range->to_s)});
    }
    return bounds;
}

static void cut_segments(const GArray *spans, const struct iq_range *range,
                         struct iq_capture *capture)
{
    struct bounds bounds = find_bounds(spans, range);
    for (guint i = 0; i < spans->len; i++) {
        const struct ring_span *span = span_at(spans, i);
        const struct spectrum_params *params = &span->params;
        uint64_t first = MAX(bounds.first, span->position);
        uint64_t end = MIN(bounds.end, span->position + span->count);
        if (first >= end || params->is_sweeping ||
            (range->tuning && !iq_capture_same_tuning(range->tuning, &params->tuning)))
            continue;
        uint64_t skipped = first - span->position;
        struct iq_capture_segment segment = {
            .position = first,
            .count = end - first,
            .first_sample = span->first_sample + skipped,
            .loss_sample = span->loss_sample,
            .time_s = span->time_s + (double)skipped / params->tuning.sample_rate_hz,
            .run = span->run,
            .tuning = params->tuning,
            .swap_iq = params->analysis.swap_iq};
        iq_capture_add_segment(capture->segments, &segment);
        capture->format = params->tuning.format;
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
    if (range->tuning)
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
        cut_segments(spans, range, &capture);
        if (segments->len == 0)
            return explain_absence(ring, range, err);
        if (use(context, &capture, err))
            return true;
        if (err->code != ERROR_NOT_FOUND)
            break;
    }
    return false;
}

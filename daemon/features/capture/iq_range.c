#include "features/capture/iq_range.h"

#include <math.h>

#include "base/timestamp.h"

/* Positions in the ring, half-open. */
struct bounds {
    uint64_t first, end;
};

static const struct ring_piece *piece_at(const GArray *pieces, guint index)
{
    return &g_array_index(pieces, struct ring_piece, index);
}

static uint64_t position_at_time(const struct ring_piece *piece, double time_s)
{
    double offset = round((time_s - piece->span.time_s) * piece->span.params.tuning.sample_rate_hz);
    return piece->position + (uint64_t)CLAMP(offset, 0, (double)piece->span.count);
}

static uint64_t position_at_sample(const struct ring_piece *piece, uint64_t sample)
{
    uint64_t first = piece->span.first_sample;
    return piece->position + (CLAMP(sample, first, first + piece->span.count) - first);
}

/* Neighbours' time stamps overlap by microseconds, so all between the first and last part counts.
 */
static void widen(struct bounds *bounds, struct bounds part)
{
    if (part.first < part.end)
        *bounds = (struct bounds){bounds->end ? bounds->first : part.first, part.end};
}

static struct bounds bound_by_time(const GArray *pieces, const struct iq_range *iq_range)
{
    struct bounds bounds = {0};
    for (guint i = 0; i < pieces->len; i++)
        widen(&bounds, (struct bounds){position_at_time(piece_at(pieces, i), iq_range->from_s),
                                       position_at_time(piece_at(pieces, i), iq_range->to_s)});
    return bounds;
}

static bool is_same_tuning(const struct ring_piece *a, const struct ring_piece *b)
{
    const struct spectrum_params *left = &a->span.params, *right = &b->span.params;
    return left->tuning.frequency_hz == right->tuning.frequency_hz &&
           left->tuning.sample_rate_hz == right->tuning.sample_rate_hz &&
           left->is_sweeping == right->is_sweeping;
}

static struct bounds bound_by_event(const GArray *pieces, const struct iq_range *iq_range)
{
    const struct event *event = iq_range->event;
    guint home = 0;
    while (home < pieces->len && position_at_sample(piece_at(pieces, home), event->first_sample) ==
                                     position_at_sample(piece_at(pieces, home),
                                                        event->first_sample + event->sample_count))
        home++;
    struct bounds bounds = {0};
    if (home == pieces->len)
        return bounds;
    const struct ring_piece *tuned = piece_at(pieces, home);
    guint i = home;
    while (i > 0 && is_same_tuning(piece_at(pieces, i - 1), tuned))
        i--;
    for (; i < pieces->len && is_same_tuning(piece_at(pieces, i), tuned); i++)
        widen(&bounds,
              (struct bounds){position_at_sample(piece_at(pieces, i), iq_range->first_sample),
                              position_at_sample(piece_at(pieces, i), iq_range->end_sample)});
    return bounds;
}

static bool continues(const struct ring_piece *before, const struct ring_piece *piece)
{
    return before && before->span.run == piece->span.run && is_same_tuning(before, piece) &&
           before->span.params.analysis.swap_iq == piece->span.params.analysis.swap_iq &&
           before->position + before->span.count == piece->position;
}

static void cut_segments(const GArray *pieces, struct bounds bounds, struct iq_capture *iq_capture)
{
    GArray *segments = iq_capture->segments;
    const struct ring_piece *before = NULL;
    for (guint i = 0; i < pieces->len; i++) {
        const struct ring_piece *piece = piece_at(pieces, i);
        const struct spectrum_params *params = &piece->span.params;
        uint64_t first = MAX(bounds.first, piece->position);
        uint64_t end = MIN(bounds.end, piece->position + piece->span.count);
        if (first >= end || params->is_sweeping)
            continue;
        uint64_t skipped = first - piece->position;
        struct iq_capture_segment segment = {
            .position = first,
            .count = end - first,
            .first_sample = piece->span.first_sample + skipped,
            .time_s = piece->span.time_s + (double)skipped / params->tuning.sample_rate_hz,
            .frequency_hz = params->tuning.frequency_hz,
            .sample_rate_hz = params->tuning.sample_rate_hz,
            .swap_iq = params->analysis.swap_iq};
        if (continues(before, piece))
            g_array_index(segments, struct iq_capture_segment, segments->len - 1).count +=
                segment.count;
        else
            g_array_append_val(segments, segment);
        iq_capture->format = params->tuning.format;
        before = piece;
    }
}

static bool read_ring(void *ring, uint64_t position, void *samples, size_t count)
{
    return ring_copy(ring, position, samples, count);
}

static bool explain_absence(struct ring *ring, const struct iq_range *iq_range, struct error *err)
{
    struct ring_reach reach;
    if (!ring_get_reach(ring, &reach))
        return error_set(err, ERROR_NOT_FOUND, "this receiver has had no samples yet");
    if (iq_range->event)
        return error_set(err, ERROR_NOT_FOUND,
                         "an event's samples were overwritten before they could be saved; raise "
                         "rewind_s");
    return error_set(err, ERROR_NOT_FOUND,
                     "no samples of that time are kept; they reach from %s to %s, less gaps and "
                     "sweeps",
                     timestamp_format(reach.from_s).text, timestamp_format(reach.to_s).text);
}

bool iq_range_take(struct ring *ring, const struct iq_range *iq_range, iq_range_user *use,
                   void *context, struct error *err)
{
    static const double margins[] = {0, 1.0 / 64, 1.0 / 16, 1.0 / 4};
    for (size_t i = 0; i < G_N_ELEMENTS(margins); i++) {
        g_autoptr(GArray) pieces =
            ring_survey(ring, (size_t)(margins[i] * (double)ring_capacity(ring)));
        g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct iq_capture_segment));
        struct iq_capture iq_capture = {.segments = segments, .read = read_ring, .context = ring};
        cut_segments(pieces, (iq_range->event ? bound_by_event : bound_by_time)(pieces, iq_range),
                     &iq_capture);
        if (segments->len == 0)
            return explain_absence(ring, iq_range, err);
        if (use(context, &iq_capture, err))
            return true;
        if (err->code != ERROR_NOT_FOUND)
            break;
    }
    return false;
}

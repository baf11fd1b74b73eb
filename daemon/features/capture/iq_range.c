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
    double offset = round((time_s - piece->span.time_s) * piece->span.recipe.tuning.sample_rate_hz);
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

static struct bounds bound_by_time(const GArray *pieces, const struct excerpt *excerpt)
{
    struct bounds bounds = {0};
    for (guint i = 0; i < pieces->len; i++)
        widen(&bounds, (struct bounds){position_at_time(piece_at(pieces, i), excerpt->from_s),
                                       position_at_time(piece_at(pieces, i), excerpt->to_s)});
    return bounds;
}

static bool is_same_tuning(const struct ring_piece *a, const struct ring_piece *b)
{
    const struct recipe *left = &a->span.recipe, *right = &b->span.recipe;
    return left->tuning.frequency_hz == right->tuning.frequency_hz &&
           left->tuning.sample_rate_hz == right->tuning.sample_rate_hz &&
           left->is_sweeping == right->is_sweeping;
}

static struct bounds bound_by_event(const GArray *pieces, const struct excerpt *excerpt)
{
    const struct event *event = excerpt->event;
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
              (struct bounds){position_at_sample(piece_at(pieces, i), excerpt->first_sample),
                              position_at_sample(piece_at(pieces, i), excerpt->end_sample)});
    return bounds;
}

static bool continues(const struct ring_piece *before, const struct ring_piece *piece)
{
    return before && before->span.run == piece->span.run && is_same_tuning(before, piece) &&
           before->span.recipe.analysis.swap_iq == piece->span.recipe.analysis.swap_iq &&
           before->position + before->span.count == piece->position;
}

static void cut_segments(const GArray *pieces, struct bounds bounds, struct clip *clip)
{
    GArray *segments = clip->segments;
    const struct ring_piece *before = NULL;
    for (guint i = 0; i < pieces->len; i++) {
        const struct ring_piece *piece = piece_at(pieces, i);
        const struct recipe *recipe = &piece->span.recipe;
        uint64_t first = MAX(bounds.first, piece->position);
        uint64_t end = MIN(bounds.end, piece->position + piece->span.count);
        if (first >= end || recipe->is_sweeping)
            continue;
        uint64_t skipped = first - piece->position;
        struct clip_segment segment = {.position = first,
                                       .count = end - first,
                                       .first_sample = piece->span.first_sample + skipped,
                                       .time_s = piece->span.time_s +
                                                 (double)skipped / recipe->tuning.sample_rate_hz,
                                       .frequency_hz = recipe->tuning.frequency_hz,
                                       .sample_rate_hz = recipe->tuning.sample_rate_hz,
                                       .swap_iq = recipe->analysis.swap_iq};
        if (continues(before, piece))
            g_array_index(segments, struct clip_segment, segments->len - 1).count += segment.count;
        else
            g_array_append_val(segments, segment);
        clip->format = recipe->tuning.format;
        before = piece;
    }
}

static bool read_ring(void *ring, uint64_t position, void *samples, size_t count)
{
    return ring_copy(ring, position, samples, count);
}

static bool explain_absence(struct ring *ring, const struct excerpt *excerpt, struct error *err)
{
    struct ring_reach reach;
    if (!ring_get_reach(ring, &reach))
        return error_set(err, ERROR_NOT_FOUND, "this receiver has had no samples yet");
    if (excerpt->event)
        return error_set(err, ERROR_NOT_FOUND,
                         "an event's samples were overwritten before they could be saved; raise "
                         "rewind_s");
    return error_set(err, ERROR_NOT_FOUND,
                     "no samples of that time are kept; they reach from %s to %s, less gaps and "
                     "sweeps",
                     timestamp_format(reach.from_s).text, timestamp_format(reach.to_s).text);
}

bool excerpt_take(struct ring *ring, const struct excerpt *excerpt, excerpt_user *use,
                  void *context, struct error *err)
{
    static const double margins[] = {0, 1.0 / 64, 1.0 / 16, 1.0 / 4};
    for (size_t i = 0; i < G_N_ELEMENTS(margins); i++) {
        g_autoptr(GArray) pieces =
            ring_survey(ring, (size_t)(margins[i] * (double)ring_capacity(ring)));
        g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct clip_segment));
        struct clip clip = {.segments = segments, .read = read_ring, .context = ring};
        cut_segments(pieces, (excerpt->event ? bound_by_event : bound_by_time)(pieces, excerpt),
                     &clip);
        if (segments->len == 0)
            return explain_absence(ring, excerpt, err);
        if (use(context, &clip, err))
            return true;
        if (err->code != ERROR_NOT_FOUND)
            break;
    }
    return false;
}

#include "features/history/powerlog/assembler.h"

#include <math.h>
#include <string.h>

/* A hole of a lost line or two is part of a sweep; a wider one separates two bands. */
static const double max_hole_hops = 4;
static const double step_tolerance = 1e-4;

struct segment {
    struct hop hop;
    size_t first_level;
};

struct assembler {
    GArray *segments, *levels_db;
    double highest_low_hz, end_hz;

    GArray *earlier_segments; /* of the sweep before, by frequency */
    struct bins earlier_bins;
};

struct assembler *assembler_create(void)
{
    struct assembler *assembler = g_new0(struct assembler, 1);
    assembler->segments = g_array_new(false, false, sizeof(struct segment));
    assembler->earlier_segments = g_array_new(false, false, sizeof(struct segment));
    assembler->levels_db = g_array_new(false, false, sizeof(float));
    return assembler;
}

void assembler_destroy(struct assembler *assembler)
{
    g_array_unref(assembler->segments);
    g_array_unref(assembler->earlier_segments);
    g_array_unref(assembler->levels_db);
    g_free(assembler);
}

static const struct hop *hop_at(const GArray *segments, guint index)
{
    return &g_array_index(segments, struct segment, index).hop;
}

static int compare_segments(const void *a, const void *b)
{
    double a_hz = ((const struct segment *)a)->hop.low_hz,
           b_hz = ((const struct segment *)b)->hop.low_hz;
    return (a_hz > b_hz) - (a_hz < b_hz);
}

static double width_hz(const struct bins *bins)
{
    return bins->bin_hz * bins->count;
}

static double end_hz(const struct bins *bins)
{
    return bins->start_hz + width_hz(bins);
}

static bool have_same_step(const struct hop *a, const struct hop *b)
{
    return fabs(a->bins.bin_hz / b->bins.bin_hz - 1) < step_tolerance;
}

const struct hop *assembler_latest(const struct assembler *assembler)
{
    return assembler->segments->len ? hop_at(assembler->segments, assembler->segments->len - 1)
                                    : NULL;
}

static const struct hop *find_added(const struct assembler *assembler, const struct hop *hop)
{
    for (guint i = 0; hop->low_hz <= assembler->highest_low_hz && i < assembler->segments->len; i++)
        if (hop_at(assembler->segments, i)->low_hz == hop->low_hz)
            return hop_at(assembler->segments, i);
    return NULL;
}

static bool is_within_limits(const struct assembler *assembler, const struct hop *hop)
{
    const struct bins *first = &hop_at(assembler->segments, 0)->bins;
    return assembler->segments->len < ASSEMBLER_MAX_HOPS &&
           assembler->levels_db->len + hop->bins.count <= ASSEMBLER_MAX_BINS &&
           (end_hz(&hop->bins) - first->start_hz) / first->bin_hz < ASSEMBLER_MAX_BINS;
}

bool assembler_continues(const struct assembler *assembler, const struct hop *hop)
{
    const struct hop *first = hop_at(assembler->segments, 0);
    if (first->has_extra_column && hop->wall_s != first->wall_s)
        return false;
    double hop_hz = fmax(width_hz(&hop->bins), width_hz(&assembler_latest(assembler)->bins));
    /* Some loggers interleave their hops, so going down does not yet end a sweep. */
    return hop->low_hz > first->low_hz && have_same_step(hop, first) &&
           hop->bins.start_hz - assembler->end_hz <= max_hole_hops * hop_hz &&
           is_within_limits(assembler, hop) && !find_added(assembler, hop);
}

static const struct hop *find_earlier(const struct assembler *assembler, const struct hop *hop)
{
    guint index;
    if (!g_array_binary_search(assembler->earlier_segments, &(struct segment){.hop = *hop},
                               compare_segments, &index))
        return NULL;
    const struct hop *earlier = hop_at(assembler->earlier_segments, index);
    return earlier->high_hz == hop->high_hz ? earlier : NULL;
}

bool assembler_has_longer_hop(const struct assembler *assembler, const struct hop *hop)
{
    const struct hop *earlier = find_earlier(assembler, hop);
    if (!earlier)
        earlier = find_added(assembler, hop);
    return earlier && earlier->high_hz == hop->high_hz && earlier->bins.count > hop->bins.count &&
           fabs(earlier->bins.bin_hz - hop->bins.bin_hz) < 0.02;
}

void assembler_add(struct assembler *assembler, const struct hop *hop, const float *levels_db)
{
    bool is_first = assembler->segments->len == 0;
    assembler->highest_low_hz =
        is_first ? hop->low_hz : fmax(assembler->highest_low_hz, hop->low_hz);
    assembler->end_hz = fmax(is_first ? -INFINITY : assembler->end_hz, end_hz(&hop->bins));
    struct segment segment = {*hop, assembler->levels_db->len};
    g_array_append_val(assembler->segments, segment);
    g_array_append_vals(assembler->levels_db, levels_db, hop->bins.count);
}

static bool is_part_of_earlier(const struct assembler *assembler)
{
    for (guint i = 0; i < assembler->segments->len; i++) {
        const struct hop *hop = hop_at(assembler->segments, i),
                         *earlier = find_earlier(assembler, hop);
        if (!earlier || earlier->bins.count != hop->bins.count)
            return false;
    }
    return assembler->segments->len < assembler->earlier_segments->len;
}

static long index_of(const struct bins *bins, double frequency_hz)
{
    return lround((frequency_hz - bins->start_hz) / bins->bin_hz);
}

static struct bins bins_around(const GArray *segments)
{
    struct bins bins = hop_at(segments, 0)->bins;
    for (guint i = 1; i < segments->len; i++) {
        const struct bins *next = &hop_at(segments, i)->bins;
        bins.count = (uint32_t)MAX((long)bins.count, index_of(&bins, next->start_hz) + next->count);
    }
    return bins;
}

static void place_hops(const struct assembler *assembler, const struct bins *bins, float *row_db)
{
    long filled = 0;
    for (guint i = 0; i < assembler->segments->len; i++) {
        const struct segment *segment = &g_array_index(assembler->segments, struct segment, i);
        const float *levels_db = &g_array_index(assembler->levels_db, float, segment->first_level);
        long first = index_of(bins, segment->hop.bins.start_hz);
        long from = MAX(first, (first + filled) / 2);
        long until = MIN(first + segment->hop.bins.count, (long)bins->count);
        if (from >= until)
            continue;
        /* Rounding can open a bin between hops that touch. */
        bool touches =
            i > 0 && first == filled + 1 &&
            segment->hop.bins.start_hz - end_hz(&segment[-1].hop.bins) < bins->bin_hz / 2;
        for (; filled < from; filled++)
            row_db[filled] = touches ? levels_db[0] : NAN;
        memcpy(row_db + from, levels_db + (from - first), (size_t)(until - from) * sizeof *row_db);
        filled = MAX(filled, until);
    }
    for (; filled < bins->count; filled++)
        row_db[filled] = NAN;
}

struct bins assembler_finish_sweep(struct assembler *assembler, GArray *row_db)
{
    g_array_sort(assembler->segments, compare_segments);
    struct bins own = bins_around(assembler->segments);
    struct bins bins = is_part_of_earlier(assembler) ? assembler->earlier_bins : own;
    place_hops(assembler, &bins, (void *)g_array_set_size(row_db, bins.count)->data);

    GArray *reused = assembler->earlier_segments;
    assembler->earlier_segments = assembler->segments;
    assembler->earlier_bins = own;
    assembler->segments = g_array_set_size(reused, 0);
    g_array_set_size(assembler->levels_db, 0);
    return bins;
}

#include "features/history/powerlog/stitcher.h"

#include <math.h>
#include <string.h>

/* A hole of a lost line or two is part of a sweep; a wider one parts two bands. */
static const double max_hole_hops = 4;
static const double step_tolerance = 1e-4;

struct piece {
    struct hop hop;
    size_t first_level;
};

struct joiner {
    GArray *pieces, *levels_db;
    double highest_low_hz, end_hz;

    GArray *earlier_pieces; /* of the sweep before, by frequency */
    struct bins earlier_bins;
};

struct joiner *joiner_create(void)
{
    struct joiner *joiner = g_new0(struct joiner, 1);
    joiner->pieces = g_array_new(false, false, sizeof(struct piece));
    joiner->earlier_pieces = g_array_new(false, false, sizeof(struct piece));
    joiner->levels_db = g_array_new(false, false, sizeof(float));
    return joiner;
}

void joiner_destroy(struct joiner *joiner)
{
    g_array_unref(joiner->pieces);
    g_array_unref(joiner->earlier_pieces);
    g_array_unref(joiner->levels_db);
    g_free(joiner);
}

static const struct hop *hop_at(const GArray *pieces, guint index)
{
    return &g_array_index(pieces, struct piece, index).hop;
}

static int compare_pieces(const void *a, const void *b)
{
    double a_hz = ((const struct piece *)a)->hop.low_hz,
           b_hz = ((const struct piece *)b)->hop.low_hz;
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

const struct hop *joiner_latest(const struct joiner *joiner)
{
    return joiner->pieces->len ? hop_at(joiner->pieces, joiner->pieces->len - 1) : NULL;
}

static const struct hop *find_added(const struct joiner *joiner, const struct hop *hop)
{
    for (guint i = 0; hop->low_hz <= joiner->highest_low_hz && i < joiner->pieces->len; i++)
        if (hop_at(joiner->pieces, i)->low_hz == hop->low_hz)
            return hop_at(joiner->pieces, i);
    return NULL;
}

static bool has_room(const struct joiner *joiner, const struct hop *hop)
{
    const struct bins *first = &hop_at(joiner->pieces, 0)->bins;
    return joiner->pieces->len < JOINER_MAX_HOPS &&
           joiner->levels_db->len + hop->bins.count <= JOINER_MAX_BINS &&
           (end_hz(&hop->bins) - first->start_hz) / first->bin_hz < JOINER_MAX_BINS;
}

bool joiner_continues(const struct joiner *joiner, const struct hop *hop)
{
    const struct hop *first = hop_at(joiner->pieces, 0);
    if (first->has_extra_column && hop->wall_s != first->wall_s)
        return false;
    double hop_hz = fmax(width_hz(&hop->bins), width_hz(&joiner_latest(joiner)->bins));
    /* Some loggers interleave their hops, so going down does not yet end a sweep. */
    return hop->low_hz > first->low_hz && have_same_step(hop, first) &&
           hop->bins.start_hz - joiner->end_hz <= max_hole_hops * hop_hz && has_room(joiner, hop) &&
           !find_added(joiner, hop);
}

static const struct hop *find_earlier(const struct joiner *joiner, const struct hop *hop)
{
    guint index;
    if (!g_array_binary_search(joiner->earlier_pieces, &(struct piece){.hop = *hop}, compare_pieces,
                               &index))
        return NULL;
    const struct hop *earlier = hop_at(joiner->earlier_pieces, index);
    return earlier->high_hz == hop->high_hz ? earlier : NULL;
}

bool joiner_knows_longer(const struct joiner *joiner, const struct hop *hop)
{
    const struct hop *earlier = find_earlier(joiner, hop);
    if (!earlier)
        earlier = find_added(joiner, hop);
    return earlier && earlier->high_hz == hop->high_hz && earlier->bins.count > hop->bins.count &&
           fabs(earlier->bins.bin_hz - hop->bins.bin_hz) < 0.02;
}

void joiner_add(struct joiner *joiner, const struct hop *hop, const float *levels_db)
{
    bool is_first = joiner->pieces->len == 0;
    joiner->highest_low_hz = is_first ? hop->low_hz : fmax(joiner->highest_low_hz, hop->low_hz);
    joiner->end_hz = fmax(is_first ? -INFINITY : joiner->end_hz, end_hz(&hop->bins));
    struct piece piece = {*hop, joiner->levels_db->len};
    g_array_append_val(joiner->pieces, piece);
    g_array_append_vals(joiner->levels_db, levels_db, hop->bins.count);
}

static bool is_part_of_earlier(const struct joiner *joiner)
{
    for (guint i = 0; i < joiner->pieces->len; i++) {
        const struct hop *hop = hop_at(joiner->pieces, i), *earlier = find_earlier(joiner, hop);
        if (!earlier || earlier->bins.count != hop->bins.count)
            return false;
    }
    return joiner->pieces->len < joiner->earlier_pieces->len;
}

static long index_of(const struct bins *bins, double frequency_hz)
{
    return lround((frequency_hz - bins->start_hz) / bins->bin_hz);
}

static struct bins bins_around(const GArray *pieces)
{
    struct bins bins = hop_at(pieces, 0)->bins;
    for (guint i = 1; i < pieces->len; i++) {
        const struct bins *next = &hop_at(pieces, i)->bins;
        bins.count = (uint32_t)MAX((long)bins.count, index_of(&bins, next->start_hz) + next->count);
    }
    return bins;
}

/* Each hop goes to the nearest bins. Where two overlap, each keeps the half nearer its centre, away
 * from its filter's edge. */
static void lay_out(const struct joiner *joiner, const struct bins *bins, float *row_db)
{
    long filled = 0;
    for (guint i = 0; i < joiner->pieces->len; i++) {
        const struct piece *piece = &g_array_index(joiner->pieces, struct piece, i);
        const float *levels_db = &g_array_index(joiner->levels_db, float, piece->first_level);
        long first = index_of(bins, piece->hop.bins.start_hz);
        long from = MAX(first, (first + filled) / 2);
        long until = MIN(first + piece->hop.bins.count, (long)bins->count);
        if (from >= until)
            continue;
        /* Rounding can open a bin between hops that touch. */
        bool touches = i > 0 && first == filled + 1 &&
                       piece->hop.bins.start_hz - end_hz(&piece[-1].hop.bins) < bins->bin_hz / 2;
        for (; filled < from; filled++)
            row_db[filled] = touches ? levels_db[0] : NAN;
        memcpy(row_db + from, levels_db + (from - first), (size_t)(until - from) * sizeof *row_db);
        filled = MAX(filled, until);
    }
    for (; filled < bins->count; filled++)
        row_db[filled] = NAN;
}

struct bins joiner_join(struct joiner *joiner, GArray *row_db)
{
    g_array_sort(joiner->pieces, compare_pieces);
    struct bins own = bins_around(joiner->pieces);
    struct bins bins = is_part_of_earlier(joiner) ? joiner->earlier_bins : own;
    lay_out(joiner, &bins, (void *)g_array_set_size(row_db, bins.count)->data);

    GArray *spare = joiner->earlier_pieces;
    joiner->earlier_pieces = joiner->pieces;
    joiner->earlier_bins = own;
    joiner->pieces = g_array_set_size(spare, 0);
    g_array_set_size(joiner->levels_db, 0);
    return bins;
}

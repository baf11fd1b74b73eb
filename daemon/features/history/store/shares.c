#include "features/history/store/shares.h"

#include <string.h>

#include "base/vectorized.h"

enum {
    MAX_COARSENESS = 5,
    HAS_GAPS = 128,
    SYMBOL_SAME = 0,
    SYMBOL_IDLE = 1,
    SYMBOL_GAP = 2,
};

static uint32_t window_node(size_t start, size_t half)
{
    return (uint32_t)(2 * start + half + 1);
}

VECTORIZED void shares_sum_windows(float *restrict nodes, size_t bins, float *restrict scratch)
{
    /* A window is two neighbouring blocks of half its width. A block of 0 follows the last. */
    size_t blocks = (bins + 1) / 2;
    scratch[blocks - 1] = nodes[2 * bins - 2];
    for (size_t i = 0; i < bins / 2; i++)
        scratch[i] = nodes[4 * i] + nodes[4 * i + 2];
    for (size_t half = 2; half / 2 < bins; half *= 2, blocks = (blocks + 1) / 2) {
        scratch[blocks] = 0;
        size_t windows = (bins - half / 2 + half - 1) / half;
        for (size_t i = 0; i < windows; i++)
            nodes[half + 1 + 2 * half * i] = scratch[i] + scratch[i + 1];
        for (size_t i = 0; i < (blocks + 1) / 2; i++)
            scratch[i] = scratch[2 * i] + scratch[2 * i + 1];
    }
    nodes[1] = 0; /* stands for no window */
}

/* ---- The tree ---- */

/* A node and the one or two next wider windows that hold it. Without any, they are itself. */
struct link {
    uint32_t node, parents[2];
    uint32_t flanks[2]; /* the windows on either side of a parent, or else the node itself */
    uint32_t level;     /* 0 for a bin, 1 for a window of 4, and so on */
};

static struct link link_of(uint32_t node, size_t start, size_t width, uint32_t level, size_t bins)
{
    size_t half = (size_t)2 << level, from = start & ~(half - 1);
    uint32_t right = window_node(from, half);
    bool has_right = right<2 * bins, has_left = from> 0 && start + width <= from + half;
    uint32_t left = has_left ? window_node(from - half, half) : has_right ? right : node;
    bool has_flanks = from >= 2 * half && window_node(from + 2 * half, half) < 2 * bins;
    return (struct link){node,
                         {left, has_right ? right : left},
                         {has_flanks ? window_node(from - 2 * half, half) : node,
                          has_flanks ? window_node(from + 2 * half, half) : node},
                         level};
}

/* All 2 * bins nodes, parents first. The caller frees the result. */
static struct link *list_links(size_t bins)
{
    struct link *links = g_new(struct link, 2 * bins), *next = links;
    /* In a strip, node 1 is a window that is wider than the strip. */
    *next++ = (struct link){1, {1, 1}, {1, 1}, 16};
    for (uint32_t level = g_bit_storage(bins); level > 0; level--)
        for (size_t half = (size_t)1 << level, start = 0; start + half / 2 < bins; start += half)
            *next++ = link_of(window_node(start, half), start, 2 * half, level, bins);
    for (size_t bin = 0; bin < bins; bin++)
        *next++ = link_of((uint32_t)(2 * bin), bin, 1, 0, bins);
    return links;
}

static uint8_t least_parent(const struct link *link, const uint8_t *codes)
{
    return link->parents[0] == link->node ? SHARE_FULL
                                          : MIN(codes[link->parents[0]], codes[link->parents[1]]);
}

static void lower_nodes(uint8_t *codes, size_t bins)
{
    g_autofree struct link *links = list_links(bins);
    for (const struct link *link = links; link < links + 2 * bins; link++)
        codes[link->node] = MIN(codes[link->node], least_parent(link, codes));
}

void shares_raise_windows(uint8_t *codes, size_t bins)
{
    g_autofree struct link *links = list_links(bins);
    for (size_t i = 2 * bins; i-- > 0;)
        for (const uint32_t *parent = links[i].parents; parent < links[i].parents + 2; parent++)
            codes[*parent] = MAX(codes[*parent], codes[links[i].node]);
}

void shares_reconcile(uint8_t *codes, size_t bins)
{
    g_autofree uint8_t *least = g_malloc(2 * bins);
    memset(least, SHARE_IDLE, 2 * bins);
    for (size_t half = 2; half / 2 < bins; half *= 2)
        for (size_t start = 0; start + half / 2 < bins; start += half) {
            size_t node = window_node(start, half);
            uint8_t edge = MAX(codes[2 * start], codes[2 * MIN(start + 2 * half, bins) - 2]);
            /* 4 % less, since the highest of many noisy shares is too high. */
            if (share_dequantize(codes[node]) > 4 * share_dequantize(edge))
                least[node] = (uint8_t)(codes[node] - codes[node] / 50);
        }
    shares_raise_windows(least, bins);
    for (size_t node = 0; node < 2 * bins; node++)
        codes[node] = least[node] > SHARE_IDLE ? MAX(codes[node], least[node]) : codes[node];
    lower_nodes(codes, bins);
}

/* ---- Coding ---- */

static int step_of(const struct link *link, unsigned coarseness)
{
    return link->level + 1 < coarseness ? 1 << 2 * (coarseness - 1 - link->level) : 1;
}

static bool is_pruned(const struct link *link, const uint8_t *codes, unsigned coarseness)
{
    return link->level < MIN(coarseness, 2) && link->flanks[0] != link->node &&
           codes[link->flanks[0]] > SHARE_IDLE && codes[link->flanks[1]] > SHARE_IDLE;
}

unsigned shares_max_coarseness(double bin_hz)
{
    const double narrow_channel_hz = 6250;
    return 8 * bin_hz <= narrow_channel_hz ? MAX_COARSENESS : 4 * bin_hz <= narrow_channel_hz;
}

static uint8_t code_of(uint8_t symbol, uint8_t parent, int step)
{
    if (symbol == SYMBOL_SAME)
        return parent;
    return symbol == SYMBOL_GAP
               ? SHARE_GAP
               : (uint8_t)MAX(symbol == SYMBOL_IDLE ? 0 : parent - (symbol - SYMBOL_GAP) * step,
                              SHARE_IDLE);
}

static uint8_t symbol_of(uint8_t code, uint8_t parent, int step)
{
    if (code >= parent)
        return SYMBOL_SAME;
    if (code <= SHARE_IDLE)
        return code == SHARE_GAP ? SYMBOL_GAP : SYMBOL_IDLE;
    int steps = (parent - code + step / 2) / step;
    if (code - SHARE_IDLE < ABS(parent - steps * step - code) || steps * step >= parent)
        return SYMBOL_IDLE;
    return (uint8_t)(steps ? SYMBOL_GAP + steps : SYMBOL_SAME);
}

size_t shares_encode(const uint8_t *codes, size_t rows, size_t bins, unsigned coarseness,
                     uint8_t *symbols)
{
    g_autofree struct link *links = list_links(bins);
    g_autofree uint8_t *decoded = g_malloc(2 * bins);
    bool has_gaps = memchr(codes, SHARE_GAP, 2 * rows * bins) != NULL;
    uint8_t lowest = has_gaps ? SHARE_GAP : SHARE_IDLE, *next = symbols;
    *next++ = (uint8_t)(coarseness | (has_gaps ? HAS_GAPS : 0));
    for (size_t row = 0; row < rows; row++, codes += 2 * bins) {
        for (const struct link *link = links; link < links + 2 * bins; link++) {
            uint8_t parent = decoded[link->node] = least_parent(link, decoded);
            if (parent <= lowest || is_pruned(link, decoded, coarseness))
                continue;
            int step = step_of(link, coarseness);
            *next = symbol_of(codes[link->node], parent, step);
            decoded[link->node] = code_of(*next++, parent, step);
        }
    }
    return (size_t)(next - symbols);
}

bool shares_decode(const uint8_t *symbols, size_t count, size_t rows, size_t bins, uint8_t *codes)
{
    if (count == 0 || (symbols[0] & ~HAS_GAPS) > MAX_COARSENESS)
        return false;
    g_autofree struct link *links = list_links(bins);
    uint8_t lowest = symbols[0] & HAS_GAPS ? SHARE_GAP : SHARE_IDLE;
    unsigned coarseness = symbols[0] & ~HAS_GAPS;
    size_t next = 1;
    for (size_t row = 0; row < rows; row++, codes += 2 * bins) {
        for (const struct link *link = links; link < links + 2 * bins; link++) {
            uint8_t parent = codes[link->node] = least_parent(link, codes);
            if (parent <= lowest || is_pruned(link, codes, coarseness))
                continue;
            if (next == count)
                return false;
            codes[link->node] = code_of(symbols[next++], parent, step_of(link, coarseness));
        }
    }
    return next == count;
}

/* ---- Bands ---- */

struct span {
    uint32_t first, end, node;
};

/* The node within `band` that holds `bin` and reaches furthest, if it can from before that bin. */
static struct span furthest_node(struct span band, uint32_t bin, uint32_t bins)
{
    struct span best = {bin, bin + 1, 2 * bin};
    for (uint32_t half = 2; half / 2 < bins; half *= 2) {
        for (uint32_t back = 0; back <= MIN(half, bin / half * half); back += half) {
            uint32_t first = bin / half * half - back;
            struct span window = {first, MIN(first + 2 * half, bins), window_node(first, half)};
            if (first < band.first || window.end > band.end || window.node >= 2 * bins)
                continue;
            if ((first < bin) != (best.first < bin) ? first < bin : window.end >= best.end)
                best = window;
        }
    }
    return best;
}

static void add_term(GArray *terms, uint32_t node, enum share_role role)
{
    g_array_append_vals(terms, &(struct share_term){node, role}, 1);
}

static void add_chain(GArray *terms, struct span band, uint32_t bins, enum share_role role)
{
    for (uint32_t bin = band.first; bin < band.end;) {
        struct span next = furthest_node(band, bin, bins);
        add_term(terms, next.node, role);
        if (next.first < bin)
            add_term(terms, furthest_node((struct span){next.first, bin, 0}, bin - 1, bins).node,
                     role + 1);
        bin = next.end;
    }
}

GArray *shares_plan_band(uint32_t first, uint32_t end, uint32_t bins)
{
    GArray *terms = g_array_new(false, false, sizeof(struct share_term));
    add_chain(terms, (struct span){first, end, 0}, bins, SHARE_INSIDE);
    for (uint32_t half = 2; half / 2 < bins; half *= 2) {
        uint32_t start = first / half * half;
        if (window_node(start, half) >= 2 * bins)
            start -= half;
        if (start + 2 * half < end)
            continue;
        add_term(terms, window_node(start, half), SHARE_AROUND);
        add_chain(terms, (struct span){start, first, 0}, bins, SHARE_OUTSIDE);
        add_chain(terms, (struct span){end, MIN(start + 2 * half, bins), 0}, bins, SHARE_OUTSIDE);
        break;
    }
    return terms;
}

/* A chain is busy for at most the sum of its nodes, less their overlaps (Hunter's bound). */
struct share_bounds shares_bound_band(const GArray *terms, const double *shares)
{
    double sums[SHARE_ROLES] = {0}, busiest = 0, around = NAN;
    for (guint i = 0; i < terms->len; i++) {
        enum share_role role = g_array_index(terms, struct share_term, i).role;
        sums[role] += shares[i];
        busiest = role == SHARE_INSIDE ? fmax(busiest, shares[i]) : busiest;
        around = role == SHARE_AROUND ? shares[i] : around;
    }
    double upper = fmin(around, sums[SHARE_INSIDE] - sums[SHARE_INSIDE_OVERLAP]);
    double outside = sums[SHARE_OUTSIDE] - sums[SHARE_OUTSIDE_OVERLAP];
    double lower = fmax(busiest, fmin(around - outside, upper * !isnan(around)));
    return (struct share_bounds){lower, fmax(lower, upper)};
}

/* Occupancy as it is stored: for each *node* of a row, the share of the time in which it had a
 * signal. Pure functions.
 *
 * A node is a bin, or a window of 4, 8, 16, ... bins, which is busy while any of its bins is.
 * Windows of one width overlap by half. They are needed because the bins' own shares cannot tell
 * whether two bins were busy together or in turn, as under a carrier that drifts or shifts. Every
 * share merges through time as a plain weighted mean.
 *
 * Bin i is node 2i. The window of 2h bins from bin s, where s is a multiple of h, is node
 * 2(s + h/2) + 1, if the row has that many. So a row has twice as many nodes as bins, and is cut
 * into strips as its bins are. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A share is stored as its square root, which keeps small ones accurate. */
enum {
    SHARE_GAP = 0,
    SHARE_IDLE = 1,
    SHARE_STEPS = 200,
    SHARE_FULL = SHARE_IDLE + SHARE_STEPS,
};

static inline uint8_t share_quantize(float share)
{
    return (uint8_t)(sqrtf(MIN(share, 1)) * SHARE_STEPS + SHARE_IDLE + 0.5F);
}

/* 0 for a gap. */
static inline float share_dequantize(uint8_t code)
{
    float root = (float)(MAX(code, SHARE_IDLE) - SHARE_IDLE) * (1.0F / SHARE_STEPS);
    return root * root;
}

/* Sets each window to the sum of its bins. `scratch` has room for `bins` values. */
void shares_sum_windows(float *nodes, size_t bins, float *scratch);
/* Makes each node no busier than the windows around it, by raising them. */
void shares_raise_windows(uint8_t *codes, size_t bins);
/* Does so for timed shares. A wider window times a burst's ends from more power, and so with less
 * noise and splatter, but it takes the ends of a stronger neighbour for those of a weak signal. So
 * a window that holds a whole signal, with quiet bins at both edges, raises those around it, and
 * any other node is lowered. */
void shares_reconcile(uint8_t *codes, size_t bins);

/* A byte of flags, then a symbol for each node, row after row, from the widest window down. With p
 * the least of the windows around the node, 0 is p, 1 idle, 2 a gap, and any other symbol k is
 * p - (k - 2) * step. Nodes under a gap have no symbol, nor, unless flag 128 says that there are
 * gaps, those under an idle window. The flags' low bits are the `coarseness`, which is 0 for no
 * loss. From 1 on, bins amid busy windows have no symbol either, and from 2 on windows of 4. A
 * bin's step is 4 ^ (coarseness - 1), and each wider level's is a quarter of the one before, down
 * to 1.
 *
 * `symbols` has room for 1 + 2 * rows * bins. Returns how many it holds. */
size_t shares_encode(const uint8_t *codes, size_t rows, size_t bins, unsigned coarseness,
                     uint8_t *symbols);
/* The most that still tells narrow channels apart. */
unsigned shares_max_coarseness(double bin_hz);
/* False if the symbols are damaged. */
bool shares_decode(const uint8_t *symbols, size_t count, size_t rows, size_t bins, uint8_t *codes);

/* The share of the time in which any bin of a band was busy follows from a few nodes. */
enum share_role {
    SHARE_INSIDE,         /* one of a chain of nodes that covers the band */
    SHARE_INSIDE_OVERLAP, /* lies within two neighbours of that chain */
    SHARE_AROUND,         /* the narrowest window that holds the band */
    SHARE_OUTSIDE,        /* these two do the same for the rest of that window */
    SHARE_OUTSIDE_OVERLAP,
    SHARE_ROLES,
};

struct share_term {
    uint32_t node;
    enum share_role role;
};

/* The two meet if the band has one signal, or if little else is near it. */
struct share_bounds {
    double lower, upper;
};

/* For the bins from `first` up to `end`, of a row of `bins`. The caller owns the array of terms. */
GArray *shares_plan_band(uint32_t first, uint32_t end, uint32_t bins);
/* `shares` has a value for each term. */
struct share_bounds shares_bound_band(const GArray *terms, const double *shares);

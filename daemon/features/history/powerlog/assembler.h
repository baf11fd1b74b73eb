/* Joins the hops of one sweep into one row of evenly spaced bins. Each hop goes to the nearest bins
 * of the first hop's grid. Where two overlap, each keeps the half nearer its centre, away from its
 * filter's edge. One thread. */
#pragma once

#include "features/history/powerlog/hop.h"

enum {
    ASSEMBLER_MAX_BINS = 1 << 23,
    ASSEMBLER_MAX_HOPS = 1 << 13,
};

struct assembler;

/* The caller owns the result. */
struct assembler *assembler_create(void);
void assembler_destroy(struct assembler *assembler);

/* The hop added last, or NULL while there is none to join. */
const struct hop *assembler_latest(const struct assembler *assembler);
/* Whether the hop belongs with those added. One that would pass a limit begins a row of its own. */
bool assembler_continues(const struct assembler *assembler, const struct hop *hop);
/* Whether an earlier sweep had this hop with more levels. */
bool assembler_has_longer_hop(const struct assembler *assembler, const struct hop *hop);
/* Copies both. */
void assembler_add(struct assembler *assembler, const struct hop *hop, const float *levels_db);
/* Fills the floats of `row_db`, with NAN where no hop was, and begins the next sweep. A sweep that
 * lacks some hops of the one before keeps that one's bins. */
struct bins assembler_finish_sweep(struct assembler *assembler, GArray *row_db);

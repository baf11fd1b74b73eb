/* Joins the hops of one sweep into one row of evenly spaced bins. One thread. */
#pragma once

#include "features/history/powerlog/hop.h"

enum {
    JOINER_MAX_BINS = 1 << 23,
    JOINER_MAX_HOPS = 1 << 13,
};

struct joiner;

/* The caller owns the result. */
struct joiner *joiner_create(void);
void joiner_destroy(struct joiner *joiner);

/* The hop added last, or NULL while there is none to join. */
const struct hop *joiner_latest(const struct joiner *joiner);
/* Whether the hop belongs with those added. One that would pass a limit begins a row of its own. */
bool joiner_continues(const struct joiner *joiner, const struct hop *hop);
/* Whether an earlier sweep had this hop with more levels. */
bool joiner_knows_longer(const struct joiner *joiner, const struct hop *hop);
/* Copies both. */
void joiner_add(struct joiner *joiner, const struct hop *hop, const float *levels_db);
/* Fills the floats of `row_db`, with NAN where no hop was, and begins the next sweep. A sweep that
 * lacks some hops of the one before keeps that one's bins. */
struct bins joiner_join(struct joiner *joiner, GArray *row_db);

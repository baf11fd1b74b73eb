/* Lists the chunks that cover a period at a suitable resolution: those of one tier, newer ones that
 * have not been rolled up into it yet, and coarser ones where the quota has removed it. One thread
 * for each instance; blocks on the disk. */
#pragma once

#include <stdatomic.h>

#include "features/history/store/chunk.h"
#include "features/history/store/row.h"

/* What a query reads. Everything is borrowed. */
struct history_source {
    const char *folder;
    GPtrArray *recent;               /* history_row that may not be on disk yet; may be NULL */
    const atomic_bool *is_cancelled; /* may be NULL */
};

/* UTC, half-open. NAN stands for that end of all that is stored. */
struct history_period {
    double from_s, to_s;
    bool is_padded; /* otherwise it is clipped to what is stored */
};

/* A chunk, or a recent row, which counts as strip 0. */
struct scan_part {
    const struct history_grid *grid;
    const struct history_row *row; /* NULL for a chunk */
    int64_t id, from_s, to_s, row_s;
    struct chunk_key key;
};

struct scan {
    struct database *db; /* NULL if there is none yet */
    int64_t from_s, to_s;
    int tier;
    GArray *parts;
    GHashTable *grids;            /* by id */
    GArray *runs;                 /* those in the period, in the order in which they began */
    struct chunk_key last_rolled; /* caches a lookup */
    const atomic_bool *is_cancelled;
};

/* Takes the finest tier that has no more than a few times `rows` in the period. */
void scan_open(struct scan *scan, const struct history_source *source, struct history_period period,
               uint32_t rows);
/* Returns whether everything could be read. */
bool scan_close(struct scan *scan, struct error *err);

/* Reads the part's times, and zeroes observed_s in rows that are outside the period or that a finer
 * tier or an earlier run has. Returns whether any row is left. */
bool scan_read_times(struct scan *scan, const struct scan_part *part, struct chunk *chunk);

/* The bins of that zoom that the part has, which may be none. */
struct scan_strip {
    uint32_t first, bins;
};

struct scan_strip scan_strip_of(const struct scan_part *part, unsigned zoom);

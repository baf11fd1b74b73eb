/* Splits the level of a broad band into a slow floor and the plateaus that stand on it. A plateau
 * begins and ends with a step, within a day. What changes gradually is floor, and so is a step that
 * is never taken back. Pure functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One row. */
struct broad_level {
    double start_s;
    float duration_s;
    float level_db;          /* finite, and less any known gain */
    float lowest_db, top_db; /* likewise: of its quietest part, and of the strongest column */
    bool follows_break;

    /* The results. */
    float floor_db;
    float gain_db; /* the sum so far of the lasting steps that moved the strongest signal too */
    float step_db; /* a lasting step at this row, or 0 */
};

/* `top_min_db` is how far `top_db` must be over the level to be a signal. */
void plateaus_remove(struct broad_level *rows, size_t count, float top_min_db);

/* Finds the stretches of time for which a column, or a block of 4, 16, ... columns, is over its
 * usual level. Each has a cumulative sum, so a weak rise is found if it is long or wide enough, and
 * noise of any roughness gives none. One thread for each instance. */
#pragma once

#include "features/history/search/usual.h"

struct rise {
    double start_s, end_s;
    uint32_t first, end; /* columns */
    float peak_db;       /* the highest cell */
    float level_db;      /* typical, of the strongest column or block */
    float rise_db;       /* that, over the usual level */
    float sure_db;       /* the least that any of its columns or blocks surely rose */
    uint32_t strongest;  /* column */
    float gain_db;
    float row_s;   /* the longest row */
    float slack_s; /* how far noise may have moved its ends */
    bool is_cut;   /* by a gap, or by an end of the rows */
    bool is_bound; /* it may fill no row, so it may be shorter and stronger */
};

struct rise_finder;

/* Borrows what has been learned. Only the `wanted` columns can rise. The caller owns the result,
 * until rise_finder_finish. */
struct rise_finder *rise_finder_create(const struct usual_levels *usual, uint32_t columns,
                                       struct bins_selection wanted);
/* All rows again, in order. */
void rise_finder_add(struct rise_finder *finder, const struct search_row *row);
/* Frees the finder. The caller owns the array of rise. Where there were too many, those of up to
 * `*left_out_s` are missing; otherwise that is 0. */
GArray *rise_finder_finish(struct rise_finder *finder, double *left_out_s);

/* Searches a history for its steady signals, and for episodes: the times for which some part of the
 * band stood over its usual level. Memory is bounded, whatever the period: a long one is read from
 * a coarser tier. Any thread; blocks on the disk.
 *
 *   rows.h      reads each set of bins twice, in order of time
 *   floor.h     and usual.h learn from the first reading what each column should read
 *   rises.h     finds in the second where it read more
 *   episodes.h  groups those rises */
#pragma once

#include "features/history/search/episodes.h"

enum {
    SEARCH_MIN_ROWS = 8, /* of one set of bins */
};

struct search_query {
    struct history_period period;
    struct frequency_range range;     /* a narrow one is searched with its surroundings */
    double join_s;                    /* as for episodes_group */
    uint32_t max_columns;             /* more bins are merged; at least ZOOM_MAX_BINS */
    const struct search_setup *setup; /* the only one to search; NULL for all */
};

struct found_signal {
    struct steady_signal signal;
    double from_s, to_s; /* of the first and last rows that show it */
    double bin_hz;
    float gain_db;
};

struct found_signal episode_as_signal(const struct episode *episode);

/* Steady signals may reach beyond the range, and episodes by part of a bin. */
struct search_result {
    GArray *episodes;       /* episode, by time */
    GArray *signals;        /* found_signal */
    GArray *steps;          /* level_step */
    GArray *stretches;      /* history_period that have rows, by time for each setup in turn */
    double row_s, bin_hz;   /* typical, of the tuning that was stored longest; 0 if there is none */
    double unbroken_from_s; /* of the same: where its last rows without a gap or a change begin */
    float gain_db;          /* of those */
    double unsearched_s;    /* stored, but in tunings that were too brief or too many */
    double left_out_s;      /* there were so many episodes that those up to this long are missing */
};

/* The longest period in which the setup is searched in its finest rows. */
double search_finest_period_s(const struct search_setup *setup, uint32_t max_columns);

/* The caller clears the result, also after a failure. */
bool history_search(const struct history_source *source, const struct search_query *query,
                    struct search_result *result, struct error *err);
void search_result_clear(struct search_result *result);

/* How much is stored, and how far back. The connection's thread. */
#pragma once

#include "features/history/store/layout.h"
#include "features/history/store/schema.h"

/* Times are UTC, and NAN where there is nothing. */
struct history_summary {
    double from_s, to_s;
    double hidden_until_s; /* new rows are, by an earlier run: see runs.h */
    int64_t bytes;
    struct {
        double from_s; /* the oldest moment that is kept this finely, or finer */
        int64_t bytes;
    } tiers[HISTORY_TIERS];
};

/* Accepts NULL, for a history with nothing in it. */
struct history_summary summary_read(struct database *db);
/* Extends its times to cover a list of history_row, which may be NULL. */
void summary_add_rows(struct history_summary *summary, const GPtrArray *rows);

/* Where a receiver was tuned, and when. Any thread; blocks on the disk. */
#pragma once

#include "features/history/store/scan.h"

enum {
    HISTORY_MAX_TUNINGS = 1000
};

struct history_tuning {
    int64_t from_s, to_s;
    struct history_grid grid;
};

/* The newest intervals of one grid in the period, oldest first. A gap ends one. The caller owns the
 * result, an array of history_tuning. */
GArray *history_tunings_read(const struct history_source *source, struct history_period period,
                             struct error *err);

/* Reads recorded rows back out of a history, whole, for another daemon's replica. Any thread;
 * blocks on the disk. */
#pragma once

#include "features/history/store/scan.h"

/* Rows belong to a period by their ends: after `from_s`, and up to `to_s`. */
struct row_period {
    int64_t from_s, to_s;
};

/* The finest rows that are kept of the period's last part, a few seconds' worth of
 * them. Raises period->from_s to where that part begins. Bins are merged as far as it takes to stay
 * within `max_bins_per_s`, and such rows have no shares. The caller owns the result. */
GPtrArray *history_export_rows(const struct history_source *source, struct row_period *period,
                               uint32_t max_bins_per_s, struct error *err);

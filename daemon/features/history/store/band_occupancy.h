/* Sums a band's occupancy into the rows of a view. Any thread; blocks on the disk. */
#pragma once

#include "features/history/store/band.h"

/* Seconds, for one row of the view. */
struct occupancy_sums {
    double observed_s;
    double occupied_s; /* the mean of the bins */
    double busy_s;     /* any bin: at least this long */
    double most_busy_s;
};

/* From what was measured while recording. Returns its band_doubt bits. */
unsigned band_occupancy_measured(struct scan *scan, const struct history_view *view,
                                 const struct history_query *query, struct occupancy_sums *sums);
/* From `cells`, each of which counts whole if it is above the threshold. */
void band_occupancy_above(const struct history_view *cells, double threshold_db,
                          const struct history_view *view, struct occupancy_sums *sums);

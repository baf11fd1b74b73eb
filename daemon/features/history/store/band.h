/* A band's power and occupancy against time. Any thread; blocks on the disk.
 *
 * They are computed from the cells of a view, which are a second long for periods of up to 40
 * minutes. The default threshold is 6 dB above the lower quartile of the band and its surroundings.
 */
#pragma once

#include "features/history/store/view.h"

/* All NAN in a gap. */
struct history_band_row {
    float power_db;  /* of the whole band, corrected for the window's noise bandwidth */
    float peak_db;   /* of the highest bin */
    float occupancy; /* the share of cells above the threshold */
    float duty;      /* the share of the time in which any is */
};

struct history_band {
    int64_t from_s, row_s;
    int64_t resolution_s; /* of the cells */
    double threshold_db;  /* NAN if there was no noise to set it by */
    bool has_imports;
    uint32_t count;
    struct history_band_row *rows;
};

/* Takes the period, range, rows and trace of the query. `threshold_db` is NAN for the default. The
 * caller frees band->rows, which is NULL after a failure. */
bool history_band_read(const struct history_source *source, const struct history_query *query,
                       double threshold_db, struct history_band *band, struct error *err);

/* A band's power and occupancy against time. Any thread; blocks on the disk. */
#pragma once

#include "features/history/store/view.h"

/* Why `duty` and `occupancy` are not true shares of time, as bits. */
enum band_doubt {
    DOUBT_SEVERAL_CHANNELS = 1 << 0, /* they may be too low */
    DOUBT_PARTLY_TUNED = 1 << 1,
    DOUBT_LONG_FFT = 1 << 2, /* they may be too high */
    DOUBT_OLD_ROWS = 1 << 3,
    DOUBT_PEAK_THRESHOLD = 1 << 4,
    DOUBT_MEAN_THRESHOLD = 1 << 5, /* they may be either */
    DOUBT_SAMPLED = 1 << 6,
    DOUBT_FILLS_TUNING = 1 << 7, /* too low */

    DOUBTS_TOO_LOW = DOUBT_SEVERAL_CHANNELS | DOUBT_PARTLY_TUNED | DOUBT_FILLS_TUNING |
                     DOUBT_MEAN_THRESHOLD | DOUBT_SAMPLED,
    DOUBTS_TOO_HIGH = DOUBT_LONG_FFT | DOUBT_OLD_ROWS | DOUBT_PEAK_THRESHOLD |
                      DOUBT_MEAN_THRESHOLD | DOUBT_SAMPLED,
};

/* Which kind of bound those make of them, or NULL if they are true. */
const char *band_bound_name(unsigned doubts);

/* All NAN in a gap. */
struct history_band_row {
    float power_db;   /* of the whole band, corrected for the window's noise bandwidth */
    float peak_db;    /* of the highest bin */
    float occupancy;  /* the share of bins and time over the threshold */
    float duty;       /* the share of the time in which any bin is */
    float observed_s; /* the time that those are shares of */
    struct row_gain gain;
};

struct history_band {
    int64_t from_s, row_s;
    int64_t resolution_s; /* of the rows that were read */
    double threshold_db;  /* the caller's, or else a typical one; NAN if nothing is stored */
    const char *unit;
    unsigned doubts;
    uint32_t count;
    struct history_band_row *rows;
    /* How far the noise of the whole tuning rose at one gain, as it does under a signal that fills
     * the tuning. NAN with the caller's threshold, or if nothing is stored. */
    double noise_rise_db;
};

/* Takes the query's period, range, rows and unit. With a `threshold_db` of NAN, occupancy is as it
 * was measured; otherwise each cell of the query's trace is held against it. The caller frees
 * band->rows, which is NULL after a failure. */
bool history_band_read(const struct history_source *source, const struct history_query *query,
                       double threshold_db, struct history_band *band, struct error *err);

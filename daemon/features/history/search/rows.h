/* Reads the stored rows of one set of bins in order of time, each with its own length, in constant
 * memory. One thread for each instance; blocks on the disk. */
#pragma once

#include "features/history/store/scan.h"

/* The grids that share their bins and window, whatever their gain, run or tier. */
struct search_setup {
    struct history_grid grid; /* with the finest tier of them all */
    double from_s, to_s;
    double stored_s; /* roughly */
};

/* Those that reach into the range, the longest stored first. The caller owns the result. */
GArray *search_setups_read(const struct history_source *source, struct history_period period,
                           struct frequency_range range, struct error *err);

struct search_row {
    double start_s, duration_s; /* rows never overlap */
    float observed_s;
    float gain_db;      /* NAN if unknown */
    bool follows_break; /* a gap, a restart or a change of gain */
    float levels_db[];  /* the mean, for each column; NAN in a hole */
};

struct row_reader {
    struct scan scan;
    struct bins columns; /* whole bins of one zoom */
    unsigned zoom;
    uint32_t first; /* of that zoom's bins */
};

/* The columns that a reader would have. */
struct bins row_reader_columns(const struct search_setup *setup, struct frequency_range range,
                               uint32_t max_columns);
/* Takes the finest tier that has at most `max_rows` in the period, or at most 2500. `max_columns`
 * is at least ZOOM_MAX_BINS. */
void row_reader_open(struct row_reader *reader, const struct history_source *source,
                     const struct search_setup *setup, struct history_period period,
                     struct frequency_range range, uint32_t max_rows, uint32_t max_columns);
/* Returns whether everything could be read. */
bool row_reader_close(struct row_reader *reader, struct error *err);

typedef void search_row_handler(void *context, const struct search_row *row);
/* Gives the same rows each time. */
void row_reader_each(struct row_reader *reader, search_row_handler *handle, void *context);

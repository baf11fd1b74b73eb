/* Reads a range of time and frequency as evenly spaced rows and bins. Any thread; blocks on the
 * disk.
 *
 * The numbers of rows and bins are upper bounds, of which at least half come where the resolution
 * exists. The view snaps to the stored rows and bins, and so has its own origin and steps. */
#pragma once

#include "features/history/store/scan.h"

enum history_trace {
    HISTORY_MEAN,
    HISTORY_PEAK,
    HISTORY_DENSITY, /* the mean power per hertz */
};

struct history_query {
    struct history_period period;
    struct frequency_range range;
    enum history_trace trace;
    uint32_t rows, bins; /* at most */
    size_t cells;        /* at most, and no fewer than `rows` */
    bool spares_bins;    /* to meet `cells`, reduces the rows instead of the bins */
    bool is_dbm; /* adds each row's own calibration, and leaves out the rows that have none */
};

/* The gain at which a row of a view reads as it does, and what turns it into dBm; NAN where
 * unknown. A row that merges several gains has the commonest, to which the others are referred. */
struct row_gain {
    float gain_db, calibration_db;
};

typedef struct history_view {
    int64_t from_s, row_s;
    int64_t stored_row_s; /* of the shortest rows that were read */
    uint32_t rows;
    struct bins bins; /* none if nothing is stored there */
    double stop_hz;   /* where the last bin's data end */
    const char *unit;
    float *levels_db;       /* oldest row first; NAN where there is nothing */
    struct row_gain *gains; /* for each row */
} HistoryView;

void history_view_clear(struct history_view *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HistoryView, history_view_clear)

/* The caller clears the view, also after a failure. */
bool history_view_read(const struct history_source *source, const struct history_query *query,
                       struct history_view *view, struct error *err);

/* The same from an open scan, which holds any failure. */
struct history_view history_view_resample(struct scan *scan, const struct history_query *query);

/* The grid's bins that the query asks for, which may be none. */
struct bins_selection history_query_select(const struct history_query *query,
                                           const struct history_grid *grid);

/* A stored row goes to the rows whose centres it covers, or else to the one that holds its own. */
struct view_rows {
    size_t first, end;
    float weight_s; /* in each */
};

struct view_rows history_view_rows_of(const struct history_view *view, const struct row_time *time);

static inline int64_t history_view_to_s(const struct history_view *view)
{
    return view->from_s + view->row_s * view->rows;
}

static inline const char *history_unit(bool is_imported)
{
    return is_imported ? "dB" : "dBFS";
}

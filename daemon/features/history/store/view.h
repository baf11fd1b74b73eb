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
};

struct history_view {
    int64_t from_s, row_s;
    uint32_t rows;
    struct bins bins; /* none if nothing is stored there */
    double stop_hz;   /* where the last bin's data end */
    bool has_imports;
    float *levels_db; /* oldest row first; NAN where there is nothing */
};

/* The caller frees view->levels_db, which is NULL after a failure. */
bool history_view_read(const struct history_source *source, const struct history_query *query,
                       struct history_view *view, struct error *err);

static inline int64_t history_view_to_s(const struct history_view *view)
{
    return view->from_s + view->row_s * view->rows;
}

static inline const char *history_unit(bool is_imported)
{
    return is_imported ? "dB" : "dBFS";
}

/* A rectangle of the history, on an even grid. Any thread; blocks on the disk. */
#pragma once

#include "features/history/store/scan.h"

enum history_trace {
    HISTORY_MEAN,
    HISTORY_PEAK,
    HISTORY_DENSITY, /* the mean, for each hertz */
};

struct history_question {
    struct history_period period;
    struct frequency_range range;
    enum history_trace trace;
    uint32_t rows, bins; /* at most */
    size_t cells;        /* at most, and no fewer than `rows` */
    bool spares_bins;    /* rows give way to `cells`; else bins do */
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
bool history_view_read(const struct history_source *source, const struct history_question *question,
                       struct history_view *view, struct error *err);

static inline int64_t history_view_to_s(const struct history_view *view)
{
    return view->from_s + view->row_s * view->rows;
}

static inline const char *history_unit(bool is_imported)
{
    return is_imported ? "dB" : "dBFS";
}

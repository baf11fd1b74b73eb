/* Writes and reads a history in cmocka tests. */
#pragma once

#include "features/history/store/rollup.h"
#include "features/history/store/view.h"
#include "support/storage.h"

/* Midnight, and the start of a tile in every tier. */
#define EPOCH_S INT64_C(1788480000)

static inline struct database *open_history(const char *folder)
{
    struct database *db = database_open(&history_schema, folder, 0);
    database_prepare(db, NULL);
    database_exec(db, "PRAGMA synchronous = OFF");
    return db;
}

/* Bins of 1 kHz. */
static inline struct history_grid grid_at(double start_hz, uint32_t bins)
{
    return (struct history_grid){
        {start_hz, 1000, bins}, 1500, .gain_db = NAN, .calibration_db = NAN};
}

/* A second at -100 dB, but for one bin whose mean and peak are given. */
static inline struct history_row *row_with(struct history_grid grid, int64_t start_s, uint32_t bin,
                                           float mean_power, float peak_power)
{
    g_autofree float *mean = g_new(float, grid.bins.count);
    g_autofree float *peak = g_new(float, grid.bins.count);
    for (uint32_t i = 0; i < grid.bins.count; i++) {
        mean[i] = i == bin ? mean_power : 1e-10F;
        peak[i] = i == bin ? peak_power : 1e-10F;
    }
    return history_row_from_power(&grid, (struct row_time){start_s, 1, 1}, mean, peak);
}

/* As the daemon does. Empties the list. */
static inline void record(struct database *db, GPtrArray *rows)
{
    int64_t now_s = ((struct history_row *)rows->pdata[rows->len - 1])->time.start_s;
    database_begin(db);
    rollup_add_rows(db, rows);
    while (rollup_finished_tiles(db, now_s))
        continue;
    database_commit(db);
    g_ptr_array_set_size(rows, 0);
    assert_true(database_is_ok(db));
}

static inline struct history_query query_of(enum history_trace trace, double from_s, double to_s,
                                            uint32_t rows, uint32_t bins)
{
    return (struct history_query){
        {from_s, to_s, true}, {NAN, NAN}, trace, rows, bins, 1 << 22, false, false};
}

/* The caller frees the levels. */
static inline struct history_view read_view(const char *folder, struct history_query query)
{
    struct history_view view;
    struct error err;
    if (!history_view_read(&(struct history_source){.folder = folder}, &query, &view, &err))
        fail_msg("%s", err.text);
    assert_true(view.rows <= query.rows && view.bins.count <= query.bins);
    return view;
}

static inline float level_at(const struct history_view *view, int64_t time_s, double frequency_hz)
{
    int64_t row = history_divide(time_s - view->from_s, view->row_s);
    int64_t bin = llround((frequency_hz - view->bins.start_hz) / view->bins.bin_hz);
    assert_true(row >= 0 && row < view->rows && bin >= 0 && bin < view->bins.count);
    return view->levels_db[row * view->bins.count + bin];
}

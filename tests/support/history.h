/* A history in a temporary folder, for cmocka: made by history_set_up, and found in *state. */
#pragma once

#include <glib/gstdio.h>

#include "features/history/store/rollup.h"
#include "features/history/store/view.h"
#include "support/unit.h"

/* Midnight, and the start of a tile in every tier. */
#define EPOCH_S INT64_C(1788480000)

static inline int history_set_up(void **state)
{
    *state = g_dir_make_tmp("history-XXXXXX", NULL);
    return *state == NULL;
}

static inline int history_tear_down(void **state)
{
    g_autoptr(GDir) folder = g_dir_open(*state, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(*state, name, NULL);
        g_remove(path);
    }
    g_rmdir(*state);
    g_free(*state);
    return 0;
}

#define history_test(test) cmocka_unit_test_setup_teardown(test, history_set_up, history_tear_down)

/* Bins of 1 kHz. */
static inline struct history_grid grid_at(double start_hz, uint32_t bins)
{
    return (struct history_grid){{start_hz, 1000, bins}, 1500, false, 0};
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
static inline void record(struct database *database, GPtrArray *rows)
{
    int64_t now_s = ((struct history_row *)rows->pdata[rows->len - 1])->time.start_s;
    database_begin(database);
    rollup_add_rows(database, rows);
    while (rollup_finished_tiles(database, now_s))
        continue;
    database_commit(database);
    g_ptr_array_set_size(rows, 0);
    assert_true(database_is_sound(database));
}

static inline struct history_question query_of(enum history_trace trace, double from_s, double to_s,
                                               uint32_t rows, uint32_t bins)
{
    return (struct history_question){
        {from_s, to_s, true}, {NAN, NAN}, trace, rows, bins, 1 << 22, false};
}

/* The caller frees the levels. */
static inline struct history_view read_view(const char *folder, struct history_question question)
{
    struct history_view view;
    struct error err;
    if (!history_view_read(&(struct history_source){.folder = folder}, &question, &view, &err))
        fail_msg("%s", err.text);
    assert_true(view.rows <= question.rows && view.bins.count <= question.bins);
    return view;
}

static inline float level_at(const struct history_view *view, int64_t time_s, double frequency_hz)
{
    int64_t row = history_divide(time_s - view->from_s, view->row_s);
    int64_t bin = llround((frequency_hz - view->bins.start_hz) / view->bins.bin_hz);
    assert_true(row >= 0 && row < view->rows && bin >= 0 && bin < view->bins.count);
    return view->levels_db[row * view->bins.count + bin];
}

#include "features/history/store/runs.h"

#include <math.h>

#include "base/log.h"
#include "features/history/store/chunk.h"
#include "features/history/store/rollup.h"

/* A longer run stays where it is: moving it would hold up the writer for too long. */
static const int64_t max_moved_s = 3600;

bool runs_delete(struct database *db, int64_t run)
{
    database_run(db, "DELETE FROM pieces WHERE band IN (SELECT id FROM bands WHERE run = ?)",
                 VALUES(run));
    database_run(db, "DELETE FROM runs WHERE run = ?", VALUES(run));
    return database_run(db, "DELETE FROM bands WHERE run = ? RETURNING 1", VALUES(run));
}

static void extend_run(struct database *db, int64_t run, int64_t from_s, int64_t to_s)
{
    database_run(db,
                 "INSERT INTO runs VALUES(NULL, ?1, ?2, ?3) ON CONFLICT(run)"
                 " DO UPDATE SET from_s = min(from_s, ?2), to_s = max(to_s, ?3)",
                 VALUES(run, from_s, to_s));
}

/* A grid's own tier has all of its rows, and the coarser tiers are rolled up from it again. */
static void copy_chunks(struct database *db, const struct clock_step *step, int64_t run)
{
    sqlite3_stmt *found =
        database_query(db,
                       "SELECT pieces.id, band, strip FROM bands JOIN pieces"
                       " ON band = bands.id AND pieces.tier = bands.tier WHERE run = ?",
                       VALUES(step->run_before));
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(int64_t));
    while (database_next(db, found))
        for (int i = 0; i < 3; i++)
            g_array_append_vals(columns, &(int64_t){sqlite3_column_int64(found, i)}, 1);

    struct history_grid grid;
    const int64_t *chunk = (const int64_t *)columns->data;
    for (guint i = 0; i < columns->len && grid_read(db, chunk[i + 1], &grid); i += 3) {
        grid.run = run;
        rollup_copy_chunk(db, chunk[i], chunk[i + 2], &grid, step->forward_s);
    }
}

static void move_run_before(struct database *db, const struct clock_step *step, int64_t run)
{
    sqlite3_stmt *before = database_query(
        db,
        "SELECT from_s, to_s FROM runs AS own WHERE run = ? AND to_s - from_s <= ? AND (? OR EXISTS"
        " (SELECT 1 FROM runs WHERE id < own.id AND to_s > own.from_s + 1))",
        VALUES(step->run_before, max_moved_s, step->follows_boot));
    if (!database_next(db, before))
        return;
    int64_t from_s = sqlite3_column_int64(before, 0), to_s = sqlite3_column_int64(before, 1);
    sqlite3_reset(before);
    copy_chunks(db, step, run);
    runs_delete(db, step->run_before);
    extend_run(db, run, from_s + step->forward_s, to_s + step->forward_s);
    log_info("the clock was %" G_GINT64_FORMAT " s late, so the last %" G_GINT64_FORMAT
             " s of history move to their true time",
             step->forward_s, to_s - from_s);
}

double runs_add_rows(struct database *db, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) of_run = g_ptr_array_new();
    const struct history_row *row = NULL;
    for (guint i = 0; i < rows->len; i++) {
        bool begins = !row || row->grid.run != ((struct history_row *)rows->pdata[i])->grid.run;
        row = rows->pdata[i];
        if (begins && row->step.forward_s > 0 &&
            !database_run(db, "SELECT 1 FROM runs WHERE run = ?", VALUES(row->grid.run))) {
            rollup_add_rows(db, of_run);
            g_ptr_array_set_size(of_run, 0);
            move_run_before(db, &row->step, row->grid.run);
        }
        extend_run(db, row->grid.run, row->time.start_s, row_time_end_s(&row->time));
        g_ptr_array_add(of_run, rows->pdata[i]);
    }
    rollup_add_rows(db, of_run);
    int64_t until_s =
        row ? database_run(db,
                           "SELECT max(to_s) FROM runs WHERE from_s < ?2 AND to_s > ?2"
                           " AND id < (SELECT id FROM runs WHERE run = ?1)",
                           VALUES(row->grid.run, row_time_end_s(&row->time)))
            : 0;
    return until_s ? (double)until_s : NAN;
}

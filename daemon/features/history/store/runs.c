#include "features/history/store/runs.h"

#include <math.h>

#include "base/log.h"
#include "features/history/store/chunk.h"
#include "features/history/store/rollup.h"

/* A longer run stays where it is: moving it would hold up the writer for too long. */
static const int64_t max_moved_s = 3600;
/* A board without a clock starts from a time that it saves each hour. */
static const int64_t max_saved_clock_lag_s = 3600;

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
                 "INSERT INTO runs VALUES(NULL, ?1, ?2, ?3, NULL) ON CONFLICT(run)"
                 " DO UPDATE SET from_s = min(from_s, ?2), to_s = max(to_s, ?3)",
                 VALUES(run, from_s, to_s));
}

/* A grid's own tier has all of its rows, and the coarser tiers are rolled up from it again. */
static void copy_chunks(struct database *db, int64_t run, int64_t into, int64_t forward_s)
{
    sqlite3_stmt *found =
        database_query(db,
                       "SELECT pieces.id, band, strip FROM bands JOIN pieces"
                       " ON band = bands.id AND pieces.tier = bands.tier WHERE run = ?",
                       VALUES(run));
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(int64_t));
    while (database_next(db, found))
        for (int i = 0; i < 3; i++)
            g_array_append_vals(columns, &(int64_t){sqlite3_column_int64(found, i)}, 1);

    struct history_grid grid;
    const int64_t *chunk = (const int64_t *)columns->data;
    for (guint i = 0; i < columns->len && grid_read(db, chunk[i + 1], &grid); i += 3) {
        grid.run = into;
        rollup_copy_chunk(db, chunk[i], chunk[i + 2], &grid, forward_s);
    }
}

/* Returns false if there is no such run, or it is longer than the limit. */
static bool move_run(struct database *db, int64_t run, int64_t into, int64_t forward_s,
                     int64_t limit_s)
{
    sqlite3_stmt *span =
        database_query(db, "SELECT from_s, to_s FROM runs WHERE run = ? AND to_s - from_s <= ?",
                       VALUES(run, limit_s));
    if (!database_next(db, span))
        return false;
    int64_t from_s = sqlite3_column_int64(span, 0), to_s = sqlite3_column_int64(span, 1);
    sqlite3_reset(span);
    copy_chunks(db, run, into, forward_s);
    runs_delete(db, run);
    extend_run(db, into, from_s + forward_s, to_s + forward_s);
    log_info("the clock was %" G_GINT64_FORMAT " s %s, so %" G_GINT64_FORMAT
             " s of history move to their true time",
             ABS(forward_s), forward_s > 0 ? "late" : "ahead", to_s - from_s);
    return true;
}

static bool began_too_early(struct database *db, int64_t run)
{
    return database_run(
        db,
        "SELECT 1 FROM runs AS own, runs AS other WHERE own.run = ? AND other.id < own.id"
        " AND other.to_s > own.from_s + 1 AND other.ahead_from_s IS NULL",
        VALUES(run));
}

static void follow_step(struct database *db, const struct history_row *first)
{
    const struct clock_step *step = &first->step;
    int64_t before = step->run_before, moved = -first->grid.run, forward_s = step->forward_s;
    if (step->is_undo && forward_s > 0)
        database_run(db,
                     "UPDATE runs SET ahead_from_s = NULL"
                     " WHERE ahead_from_s = (SELECT from_s FROM runs WHERE run = ?)",
                     VALUES(before));
    bool is_doubted =
        step->follows_boot || step->is_undo || (forward_s > 0 && began_too_early(db, before));
    if ((is_doubted && move_run(db, before, moved, forward_s, max_moved_s)) || step->is_undo)
        move_run(db, -before, moved, forward_s, 2 * max_moved_s);
    if (forward_s < 0)
        database_run(db,
                     "UPDATE runs SET ahead_from_s = ?1"
                     " WHERE to_s > ?1 AND run != ?2 AND ifnull(ahead_from_s > ?1, 1)",
                     VALUES(first->time.start_s, moved));
}

/* The clock may have been set while no daemon ran. If it now follows on from all the runs before
 * some run, but is long before that one, then that one and those after it were ahead. */
static void find_runs_ahead(struct database *db, int64_t now_s)
{
    database_run(db,
                 "UPDATE runs SET ahead_from_s = ?1 WHERE ahead_from_s IS NULL AND to_s > ?1"
                 " AND (SELECT from_s > ?1 + ?2"
                 "   AND id > (SELECT min(id) FROM runs WHERE ahead_from_s IS NULL)"
                 "   FROM runs WHERE to_s > ?1 AND ahead_from_s IS NULL ORDER BY id LIMIT 1)",
                 VALUES(now_s, max_saved_clock_lag_s));
}

double runs_add_rows(struct database *db, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) of_run = g_ptr_array_new();
    const struct history_row *row = NULL;
    for (guint i = 0; i < rows->len; i++) {
        bool begins = !row || row->grid.run != ((struct history_row *)rows->pdata[i])->grid.run;
        row = rows->pdata[i];
        if (begins &&
            !database_run(db, "SELECT 1 FROM runs WHERE run = ?", VALUES(row->grid.run))) {
            rollup_add_rows(db, of_run);
            g_ptr_array_set_size(of_run, 0);
            if (row->step.forward_s != 0)
                follow_step(db, row);
            else
                find_runs_ahead(db, row->time.start_s);
        }
        extend_run(db, row->grid.run, row->time.start_s, row_time_end_s(&row->time));
        g_ptr_array_add(of_run, rows->pdata[i]);
    }
    rollup_add_rows(db, of_run);
    int64_t until_s =
        row ? database_run(db,
                           "SELECT max(to_s) FROM runs WHERE from_s < ?2 AND to_s > ?2"
                           " AND ifnull(ahead_from_s > ?2, 1)"
                           " AND id < (SELECT id FROM runs WHERE run = ?1)",
                           VALUES(row->grid.run, row_time_end_s(&row->time)))
            : 0;
    return until_s ? (double)until_s : NAN;
}

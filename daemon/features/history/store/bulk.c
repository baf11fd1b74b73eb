#include "features/history/store/bulk.h"

#include <math.h>

#include "base/iq.h"
#include "features/history/store/imported.h"
#include "features/history/store/log_occupancy.h"
#include "features/history/store/rollup.h"
#include "features/history/store/runs.h"

enum {
    BATCH_BYTES = 8 << 20,
    BUSY_TIMEOUT_S = 60,
};

struct old_period {
    struct bins bins;
    int64_t from_s, to_s;
};

struct history_bulk {
    char *folder;
    struct database *db;
    int64_t run;
    bool has_format_1_imports, had_run;
    GArray *old_periods; /* of the rows to take out of format 1's grids */
    GPtrArray *rows;
    size_t bytes;
    int64_t last_start_s, last_end_s;
    bool is_descending;
    size_t reversals; /* of the direction of time, in this batch */
    struct history_bulk_counts counts;
};

static bool check(const struct history_bulk *bulk, struct error *err)
{
    return database_check(bulk->db, err) ||
           error_set(err, ERROR_SYSTEM, "%s: %s", bulk->folder, err->text);
}

struct history_bulk *history_bulk_open(const char *folder, int64_t run, struct error *err)
{
    struct history_bulk *bulk = g_new(struct history_bulk, 1);
    *bulk =
        (struct history_bulk){.folder = g_strdup(folder),
                              .db = database_open(&history_schema, folder, BUSY_TIMEOUT_S),
                              .run = run,
                              .old_periods = g_array_new(false, false, sizeof(struct old_period)),
                              .rows = history_rows_new()};
    database_prepare(bulk->db, NULL);
    bulk->has_format_1_imports =
        database_run(bulk->db, "SELECT 1 FROM imported LIMIT 1", NO_VALUES);
    bulk->had_run =
        database_run(bulk->db, "SELECT 1 FROM bands WHERE run = ? LIMIT 1", VALUES(run));
    if (!check(bulk, err))
        g_clear_pointer(&bulk, history_bulk_close);
    return bulk;
}

void history_bulk_close(struct history_bulk *bulk)
{
    if (!bulk)
        return;
    database_close(bulk->db);
    g_ptr_array_unref(bulk->rows);
    g_array_unref(bulk->old_periods);
    g_free(bulk->folder);
    g_free(bulk);
}

static void write_batch(struct history_bulk *bulk)
{
    GPtrArray *rows = bulk->rows;
    database_begin(bulk->db);
    g_autoptr(GPtrArray) new_rows = imported_mark(bulk->db, rows);
    if (new_rows->len > 0)
        log_occupancy_set(rows);
    rollup_add_rows(bulk->db, new_rows);
    database_commit(bulk->db);

    bulk->counts.added += new_rows->len;
    bulk->counts.known += rows->len - new_rows->len;
    g_ptr_array_set_size(rows, 0);
    bulk->bytes = bulk->reversals = 0;
}

static void roll_up(struct history_bulk *bulk)
{
    /* Rows that were all known must change nothing. */
    for (bool has_more = bulk->counts.added > 0; has_more;) {
        database_begin(bulk->db);
        has_more = rollup_finished_tiles(bulk->db, bulk->last_start_s);
        database_commit(bulk->db);
    }
}

static bool is_valid(const struct history_bulk_row *row)
{
    const double max_time_s = 253402300800; /* the year 10000 */
    return fabs(row->end_s) < max_time_s && row->bins.count > 0 && row->bins.bin_hz > 0 &&
           isfinite(row->bins.start_hz + row->bins.bin_hz * row->bins.count);
}

static struct history_row *quantize(const struct history_bulk *bulk,
                                    const struct history_bulk_row *row)
{
    uint32_t duration_s = (uint32_t)lround(fmin(fmax(row->duration_s, 1), HISTORY_MAX_ROW_S));
    struct history_grid grid = {row->bins,    row->bins.bin_hz,           .is_imported = true,
                                UNKNOWN_GAIN, .basis = OCCUPANCY_SAMPLED, .run = bulk->run};
    struct row_time time = {llround(row->end_s) - duration_s, duration_s, (float)duration_s};
    return history_row_from_db(&grid, time, row->levels_db);
}

static struct bins old_bins(const struct history_bulk_row *row)
{
    return history_select_bins(&(struct bins){row->old_start_hz, row->bins.bin_hz, row->bins.count})
        .merged;
}

static bool is_in_format_1(struct history_bulk *bulk, const struct history_bulk_row *row,
                           const struct history_row *quantized, bool forgets)
{
    return bulk->has_format_1_imports && !isnan(row->old_end_s) &&
           imported_in_format_1(bulk->db, quantized, old_bins(row).start_hz,
                                llround(row->old_end_s), forgets);
}

bool history_bulk_add(struct history_bulk *bulk, const struct history_bulk_row *row,
                      struct error *err)
{
    if (!is_valid(row))
        return error_set(err, ERROR_INVALID, "a row has an impossible time or frequency");
    int64_t end_s = llround(row->end_s);
    /* Rows of one second stay together, or the later ones would count as known. */
    if (bulk->bytes >= (end_s == bulk->last_end_s ? 2 : 1) * (size_t)BATCH_BYTES) {
        /* Scattered rows would have the same tiles rolled up again and again, so that waits. */
        bool is_in_order = bulk->reversals <= bulk->rows->len / 8;
        write_batch(bulk);
        if (is_in_order)
            roll_up(bulk);
    }

    struct history_row *quantized = quantize(bulk, row);
    struct row_time time = quantized->time;
    if (is_in_format_1(bulk, row, quantized, false)) {
        bulk->counts.known++;
        bulk->counts.misplaced +=
            llround(row->old_end_s) != end_s || row->old_start_hz != row->bins.start_hz;
        history_row_unref(quantized);
        return check(bulk, err);
    }
    g_ptr_array_add(bulk->rows, quantized);
    bulk->bytes += history_row_bytes(quantized);
    if (end_s != bulk->last_end_s && (end_s < bulk->last_end_s) != bulk->is_descending) {
        bulk->is_descending = !bulk->is_descending;
        bulk->reversals++;
    }
    bulk->last_start_s = time.start_s;
    bulk->last_end_s = end_s;
    return check(bulk, err);
}

bool history_bulk_finish(struct history_bulk *bulk, struct history_bulk_counts *counts,
                         struct error *err)
{
    write_batch(bulk);
    roll_up(bulk);
    *counts = bulk->counts;
    counts->is_in_another_zone = bulk->had_run && counts->known == 0;
    counts->has_recordings =
        database_run(bulk->db, "SELECT 1 FROM bands WHERE NOT is_imported LIMIT 1", NO_VALUES);
    return check(bulk, err);
}

/* ---- Undoing. It is one transaction. ---- */

void history_bulk_begin_undo(struct history_bulk *bulk)
{
    database_begin(bulk->db);
}

static struct old_period *period_at(const GArray *periods, guint index)
{
    return &g_array_index(periods, struct old_period, index);
}

static int compare_bins(const struct old_period *a, const struct old_period *b)
{
    return history_grid_compare(&(struct history_grid){.bins = a->bins},
                                &(struct history_grid){.bins = b->bins});
}

static int compare_periods(const void *a, const void *b)
{
    const struct old_period *first = a, *second = b;
    int order = compare_bins(first, second);
    return order ? order : (first->from_s > second->from_s) - (first->from_s < second->from_s);
}

void history_bulk_undo_row(struct history_bulk *bulk, const struct history_bulk_row *row)
{
    if (!bulk->has_format_1_imports || !is_valid(row))
        return;
    struct history_row *quantized = quantize(bulk, row);
    int64_t to_s = llround(row->old_end_s);
    struct old_period own = {old_bins(row), to_s - quantized->time.duration_s, to_s};
    bool is_known = is_in_format_1(bulk, row, quantized, true);
    history_row_unref(quantized);
    GArray *periods = bulk->old_periods;
    struct old_period *last = periods->len ? period_at(periods, periods->len - 1) : NULL;
    if (is_known && last && compare_bins(last, &own) == 0 && own.from_s >= last->from_s &&
        own.from_s <= last->to_s)
        last->to_s = MAX(last->to_s, own.to_s);
    else if (is_known)
        g_array_append_val(periods, own);
}

static void erase_old_period(struct database *db, const struct old_period *period)
{
    /* Rows of different lengths went to one grid for each tier. */
    for (int tier = 0; tier < HISTORY_TIERS; tier++) {
        sqlite3_stmt *find =
            database_query(db,
                           "SELECT id FROM bands WHERE run = 0 AND is_imported AND tier = ?"
                           " AND bins = ? AND start_hz = ? AND bin_hz = ?",
                           VALUES(tier, period->bins.count));
        sqlite3_bind_double(find, 3, period->bins.start_hz);
        sqlite3_bind_double(find, 4, period->bins.bin_hz);
        int64_t id = database_finish(db, find);
        if (id)
            rollup_erase(db, id, period->from_s, period->to_s);
    }
}

/* A coarse row may span a pause of the log, so that goes too, unless another log has rows in it. */
static void erase_old_periods(struct database *db, GArray *periods)
{
    g_array_sort(periods, compare_periods);
    for (guint i = 0; i < periods->len;) {
        struct old_period joined = *period_at(periods, i++);
        for (; i < periods->len; i++) {
            const struct old_period *next = period_at(periods, i);
            if (compare_bins(&joined, next) != 0 ||
                imported_format_1_has_rows(db, joined.bins, joined.to_s, next->from_s))
                break;
            joined.to_s = MAX(joined.to_s, next->to_s);
        }
        erase_old_period(db, &joined);
    }
}

bool history_bulk_finish_undo(struct history_bulk *bulk, bool *was_there, struct error *err)
{
    erase_old_periods(bulk->db, bulk->old_periods);
    *was_there = runs_delete(bulk->db, bulk->run) || bulk->old_periods->len > 0;
    database_run(bulk->db, "DELETE FROM imported_by_run WHERE run = ?", VALUES(bulk->run));
    database_exec(bulk->db, "PRAGMA incremental_vacuum");
    database_commit(bulk->db);
    return check(bulk, err);
}

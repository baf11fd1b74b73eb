#include "features/history/store/bulk.h"

#include <math.h>
#include <string.h>

#include "features/history/store/rollup.h"
#include "features/history/store/row.h"

enum {
    BATCH_BYTES = 8 << 20,
    BUSY_TIMEOUT_S = 60,
    BLOCK_S =
        4096, /* of the table `imported`, which has a bit for each second at which a row ended */
};

struct history_bulk {
    char *folder;
    struct database *db;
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

struct history_bulk *history_bulk_open(const char *folder, struct error *err)
{
    struct history_bulk *bulk = g_new(struct history_bulk, 1);
    *bulk = (struct history_bulk){.folder = g_strdup(folder),
                                  .db = database_open(&history_schema, folder, BUSY_TIMEOUT_S),
                                  .rows = history_rows_new()};
    database_prepare(bulk->db, NULL);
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
    g_free(bulk->folder);
    g_free(bulk);
}

/* ---- The table `imported`. It outlives the rows, so what the quota removed is not added again.
 * ---- */

static int64_t block_of(const struct history_row *row)
{
    return history_divide(row_time_end_s(&row->time), BLOCK_S);
}

/* Counts up to the last bin that has a value. So a sweep that was cut short differs from the whole
 * one, which a later import of the grown log then adds. */
static uint32_t filled_bins(const struct history_row *row)
{
    uint32_t bins = row->grid.bins.count;
    while (bins > 0 && row->mean[bins - 1] == 0)
        bins--;
    return bins;
}

static int compare_blocks(const void *a, const void *b)
{
    const struct history_row *first = *(void *const *)a, *second = *(void *const *)b;
    struct history_grid one = first->grid, other = second->grid;
    one.tier = other.tier; /* another import may have guessed another duration */
    one.bins.count = filled_bins(first);
    other.bins.count = filled_bins(second);
    int order = history_grid_compare(&one, &other);
    return order ? order
                 : (block_of(first) > block_of(second)) - (block_of(first) < block_of(second));
}

static sqlite3_stmt *query_block(struct database *db, const char *sql,
                                 const struct history_row *row)
{
    sqlite3_stmt *statement = database_query(db, sql, VALUES(block_of(row), filled_bins(row)));
    sqlite3_bind_double(statement, 3, row->grid.bins.start_hz);
    sqlite3_bind_double(statement, 4, row->grid.bins.bin_hz);
    return statement;
}

/* The rows are all of one block. Those not yet imported are marked, and added to `new_rows`. */
static void record_block(struct database *db, void *const *rows, size_t count, GPtrArray *new_rows)
{
    uint8_t before[BLOCK_S / 8] = {0}, after[BLOCK_S / 8];
    sqlite3_stmt *block =
        query_block(db,
                    "SELECT seconds FROM imported"
                    " WHERE block = ? AND bins = ? AND start_hz = ? AND bin_hz = ?",
                    rows[0]);
    while (database_next(db, block))
        if (sqlite3_column_bytes(block, 0) == sizeof before)
            memcpy(before, sqlite3_column_blob(block, 0), sizeof before);
    memcpy(after, before, sizeof after);

    for (size_t i = 0; i < count; i++) {
        struct history_row *row = rows[i];
        int64_t second = row_time_end_s(&row->time) - block_of(row) * BLOCK_S;
        if (!(before[second / 8] >> second % 8 & 1))
            g_ptr_array_add(new_rows, history_row_ref(row));
        after[second / 8] |= 1U << second % 8;
    }
    if (memcmp(before, after, sizeof after) == 0)
        return;
    block = query_block(db, "REPLACE INTO imported VALUES(?, ?, ?, ?, ?)", rows[0]);
    sqlite3_bind_blob(block, 5, after, sizeof after, SQLITE_TRANSIENT);
    database_finish(db, block);
}

/* ---- Batches ---- */

static void write_batch(struct history_bulk *bulk)
{
    GPtrArray *rows = bulk->rows;
    g_autoptr(GPtrArray) new_rows = history_rows_new();
    g_ptr_array_sort(rows, compare_blocks);
    database_begin(bulk->db);
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < rows->len && compare_blocks(&rows->pdata[first], &rows->pdata[end]) == 0)
            end++;
        record_block(bulk->db, rows->pdata + first, end - first, new_rows);
    }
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

    uint32_t duration_s = (uint32_t)lround(fmin(fmax(row->duration_s, 1), HISTORY_MAX_ROW_S));
    struct history_grid grid = {row->bins, row->bins.bin_hz, .is_imported = true};
    struct row_time time = {end_s - duration_s, duration_s, (float)duration_s};
    struct history_row *quantized = history_row_from_db(&grid, time, row->levels_db);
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
    counts->has_recordings =
        database_run(bulk->db, "SELECT 1 FROM bands WHERE NOT is_imported LIMIT 1", NO_VALUES);
    return check(bulk, err);
}

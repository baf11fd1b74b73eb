#include "features/history/store/imported.h"

#include <string.h>

enum {
    BLOCK_S = 4096
};

#define WHERE_BLOCK " WHERE block = ? AND bins = ? AND start_hz = ? AND bin_hz = ?"

static int64_t block_of(const struct history_row *row)
{
    return history_divide(row_time_end_s(&row->time), BLOCK_S);
}

/* Counts up to the last bin that has a value. So a sweep that was cut short differs from the whole
 * one, which a later import of the grown log then adds. */
static struct bins filled_bins(const struct history_row *row)
{
    struct bins bins = row->grid.bins;
    while (bins.count > 0 && row->mean[bins.count - 1] == 0)
        bins.count--;
    return bins;
}

static int compare_blocks(const void *a, const void *b)
{
    const struct history_row *first = *(void *const *)a, *second = *(void *const *)b;
    int order = history_grid_compare(&(struct history_grid){.bins = filled_bins(first)},
                                     &(struct history_grid){.bins = filled_bins(second)});
    return order ? order
                 : (block_of(first) > block_of(second)) - (block_of(first) < block_of(second));
}

static sqlite3_stmt *query_block(struct database *db, const char *sql, int64_t block,
                                 struct bins bins)
{
    sqlite3_stmt *statement = database_query(db, sql, VALUES(block, bins.count));
    sqlite3_bind_double(statement, 3, bins.start_hz);
    sqlite3_bind_double(statement, 4, bins.bin_hz);
    return statement;
}

static void add_bits(sqlite3_stmt *row, uint8_t bits[BLOCK_S / 8])
{
    const uint8_t *stored = sqlite3_column_blob(row, 0);
    for (int i = 0; sqlite3_column_bytes(row, 0) == BLOCK_S / 8 && i < BLOCK_S / 8; i++)
        bits[i] |= stored[i];
}

/* The rows are all of one block and run. */
static void mark_block(struct database *db, void *const *rows, size_t count, GPtrArray *new_rows)
{
    const struct history_row *first = rows[0];
    uint8_t known[BLOCK_S / 8] = {0}, own[BLOCK_S / 8] = {0};
    sqlite3_stmt *block = query_block(db, "SELECT seconds, run FROM imported_by_run" WHERE_BLOCK,
                                      block_of(first), filled_bins(first));
    while (database_next(db, block)) {
        add_bits(block, known);
        if (sqlite3_column_int64(block, 1) == first->grid.run)
            add_bits(block, own);
    }
    guint before = new_rows->len;
    for (size_t i = 0; i < count; i++) {
        struct history_row *row = rows[i];
        int64_t second = row_time_end_s(&row->time) - block_of(row) * BLOCK_S;
        if (known[second / 8] >> second % 8 & 1)
            continue;
        g_ptr_array_add(new_rows, history_row_ref(row));
        own[second / 8] |= 1U << second % 8;
    }
    if (new_rows->len == before)
        return;
    block = query_block(db, "REPLACE INTO imported_by_run VALUES(?, ?, ?, ?, ?, ?)",
                        block_of(first), filled_bins(first));
    sqlite3_bind_int64(block, 5, first->grid.run);
    sqlite3_bind_blob(block, 6, own, sizeof own, SQLITE_TRANSIENT);
    database_finish(db, block);
}

GPtrArray *imported_mark(struct database *db, GPtrArray *rows)
{
    GPtrArray *new_rows = history_rows_new();
    g_ptr_array_sort(rows, compare_blocks);
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < rows->len && compare_blocks(&rows->pdata[first], &rows->pdata[end]) == 0)
            end++;
        mark_block(db, rows->pdata + first, end - first, new_rows);
    }
    return new_rows;
}

bool imported_in_format_1(struct database *db, const struct history_row *row, double start_hz,
                          int64_t end_s, bool forgets)
{
    struct bins bins = filled_bins(row);
    bins.start_hz = start_hz;
    int64_t block = history_divide(end_s, BLOCK_S), second = end_s - block * BLOCK_S;
    uint8_t bits[BLOCK_S / 8] = {0};
    sqlite3_stmt *statement =
        query_block(db, "SELECT seconds FROM imported" WHERE_BLOCK, block, bins);
    while (database_next(db, statement))
        add_bits(statement, bits);
    bool is_known = bits[second / 8] >> second % 8 & 1;
    if (is_known && forgets) {
        bits[second / 8] ^= 1U << second % 8;
        statement = query_block(db, "REPLACE INTO imported VALUES(?, ?, ?, ?, ?)", block, bins);
        sqlite3_bind_blob(statement, 5, bits, sizeof bits, SQLITE_TRANSIENT);
        database_finish(db, statement);
    }
    return is_known;
}

bool imported_format_1_has_rows(struct database *db, struct bins bins, int64_t from_s, int64_t to_s)
{
    sqlite3_stmt *blocks =
        query_block(db,
                    "SELECT seconds, block FROM imported WHERE block BETWEEN ?1 AND ?5"
                    " AND bins <= ?2 AND start_hz = ?3 AND bin_hz = ?4",
                    history_divide(from_s, BLOCK_S), bins);
    sqlite3_bind_int64(blocks, 5, history_divide(to_s, BLOCK_S));
    bool has_rows = false;
    while (database_next(db, blocks)) {
        uint8_t bits[BLOCK_S / 8] = {0};
        add_bits(blocks, bits);
        int64_t start_s = sqlite3_column_int64(blocks, 1) * BLOCK_S;
        for (int64_t i = MAX(from_s + 1 - start_s, 0); i < BLOCK_S && start_s + i <= to_s; i++)
            has_rows |= bits[i / 8] >> i % 8 & 1;
    }
    return has_rows;
}

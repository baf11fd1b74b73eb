#include "features/history/store/chunk.h"

#include <math.h>
#include <string.h>

#include "features/history/store/chunk_codec.h"

enum {
    OVERHEAD_BYTES = 100, /* of a chunk in the tables and indexes */
    /* A finished chunk's shares are held to this much of what its levels take. The next tier gets
     * them before that. */
    SHARES_PERCENT = 22,
    MIN_SHARES_BUDGET_BYTES = 2048,
};

static struct chunk_codec *codec_of(struct database *db)
{
    return database_attachment(db, chunk_codec_create, chunk_codec_destroy);
}

static int64_t run_on_grid(struct database *db, const char *sql, const struct history_grid *grid)
{
    sqlite3_stmt *statement =
        database_query(db, sql, VALUES(grid->bins.count, grid->is_imported, grid->tier));
    sqlite3_bind_double(statement, 4, grid->bins.start_hz);
    sqlite3_bind_double(statement, 5, grid->bins.bin_hz);
    sqlite3_bind_double(statement, 6, grid->noise_bandwidth_hz);
    sqlite3_bind_double(statement, 7, grid->gain_db); /* NaN becomes NULL */
    sqlite3_bind_double(statement, 8, grid->calibration_db);
    sqlite3_bind_int(statement, 9, (int)grid->basis);
    sqlite3_bind_int64(statement, 10, grid->run);
    return database_finish(db, statement);
}

int64_t grid_find_or_add(struct database *db, const struct history_grid *grid)
{
    int64_t id = run_on_grid(db,
                             "SELECT id FROM bands WHERE bins = ? AND is_imported = ? AND tier = ?"
                             " AND start_hz = ? AND bin_hz = ? AND noise_bandwidth_hz = ?"
                             " AND gain_db IS ? AND calibration_db IS ? AND basis = ? AND run = ?",
                             grid);
    return id ? id
              : run_on_grid(
                    db, "INSERT INTO bands VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                    grid);
}

static double column_or_nan(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}

bool grid_read(struct database *db, int64_t id, struct history_grid *grid)
{
    sqlite3_stmt *row = database_query(db,
                                       "SELECT start_hz, bin_hz, bins, noise_bandwidth_hz,"
                                       " is_imported, tier, gain_db, calibration_db, basis, run"
                                       " FROM bands WHERE id = ?",
                                       VALUES(id));
    *grid = (struct history_grid){0};
    if (database_next(db, row))
        *grid = (struct history_grid){{sqlite3_column_double(row, 0), sqlite3_column_double(row, 1),
                                       (uint32_t)sqlite3_column_int(row, 2)},
                                      sqlite3_column_double(row, 3),
                                      sqlite3_column_int(row, 4) != 0,
                                      sqlite3_column_int(row, 5),
                                      column_or_nan(row, 6),
                                      column_or_nan(row, 7),
                                      sqlite3_column_int(row, 8),
                                      sqlite3_column_int64(row, 9)};
    if (!(grid->bins.count > 0 && grid->bins.count <= HISTORY_MAX_BINS && grid->bins.bin_hz > 0 &&
          isfinite(grid->bins.start_hz + grid->bins.bin_hz) && grid->tier >= 0 &&
          grid->tier < HISTORY_TIERS))
        database_report_damage(db);
    return database_is_ok(db);
}

static void bind_blob(sqlite3_stmt *statement, int index, GBytes *blob)
{
    if (blob)
        sqlite3_bind_blob(statement, index, g_bytes_get_data(blob, NULL),
                          (int)g_bytes_get_size(blob), SQLITE_STATIC);
}

void chunk_write(struct database *db, struct chunk_key key, bool is_rolled,
                 const struct row_buffer *buffer)
{
    if (buffer->rows > TILE_ROWS) /* a stored row lay outside its tile */
        database_report_damage(db);
    if (!database_is_ok(db) || buffer->rows == 0)
        return;
    struct chunk_codec *codec = codec_of(db);
    size_t rows = buffer->rows, bins = buffer->bins;
    /* An import has one level for each cell, which is stored once. */
    bool has_peak = memcmp(buffer->mean, buffer->peak, rows * bins * sizeof *buffer->mean) != 0;
    g_autoptr(GBytes) times = chunk_encode_times(codec, buffer->times, rows);
    g_autoptr(GBytes) mean = chunk_encode_trace(codec, buffer->mean, rows, bins);
    g_autoptr(GBytes) peak = has_peak ? chunk_encode_trace(codec, buffer->peak, rows, bins) : NULL;
    size_t bytes = OVERHEAD_BYTES + g_bytes_get_size(times) + g_bytes_get_size(mean) +
                   (peak ? g_bytes_get_size(peak) : 0);
    size_t budget_bytes =
        is_rolled ? MAX(bytes * SHARES_PERCENT / 100, MIN_SHARES_BUDGET_BYTES) : SIZE_MAX;
    g_autoptr(GBytes) shares =
        buffer->has_shares
            ? chunk_encode_shares(codec, buffer->shares, rows, bins, buffer->bin_hz, budget_bytes)
            : NULL;
    bytes += shares ? g_bytes_get_size(shares) : 0;

    int64_t to_s = INT64_MIN;
    for (size_t i = 0; i < rows; i++)
        to_s = MAX(to_s, row_time_end_s(&buffer->times[i]));
    database_run(db, "INSERT INTO pieces VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 VALUES(key.tier, key.tile, key.grid, key.strip, is_rolled,
                        buffer->times[0].start_s, to_s, row_buffer_median_row_s(buffer),
                        (int64_t)bytes));
    sqlite3_stmt *insert =
        database_query(db, "INSERT INTO levels VALUES(last_insert_rowid(), ?, ?, ?, ?)", NO_VALUES);
    bind_blob(insert, 1, times);
    bind_blob(insert, 2, mean);
    bind_blob(insert, 3, peak);
    bind_blob(insert, 4, shares);
    database_finish(db, insert);
}

bool chunk_open(struct database *db, int64_t id, struct chunk *chunk)
{
    sqlite3_stmt *row = database_query(db, "SELECT times FROM levels WHERE id = ?", VALUES(id));
    chunk->id = id;
    chunk->rows = 0;
    if (database_next(db, row)) {
        const void *blob = sqlite3_column_blob(row, 0);
        chunk->rows = chunk_decode_times(codec_of(db), blob, (size_t)sqlite3_column_bytes(row, 0),
                                         chunk->times);
    }
    sqlite3_reset(row);
    if (chunk->rows == 0)
        database_report_damage(db);
    return database_is_ok(db);
}

bool chunk_read_trace(struct database *db, const struct chunk *chunk, bool is_peak, size_t bins,
                      uint16_t *levels)
{
    sqlite3_stmt *row =
        database_query(db,
                       is_peak ? "SELECT ifnull(peak, mean) FROM levels WHERE id = ?"
                               : "SELECT mean FROM levels WHERE id = ?",
                       VALUES(chunk->id));
    const void *blob = database_next(db, row) ? sqlite3_column_blob(row, 0) : NULL;
    if (!blob || bins == 0 ||
        !chunk_decode_trace(codec_of(db), blob, (size_t)sqlite3_column_bytes(row, 0), chunk->rows,
                            bins, levels))
        database_report_damage(db);
    sqlite3_reset(row);
    return database_is_ok(db);
}

bool chunk_read_shares(struct database *db, const struct chunk *chunk, size_t bins, uint8_t *codes)
{
    sqlite3_stmt *row =
        database_query(db, "SELECT shares FROM levels WHERE id = ?", VALUES(chunk->id));
    const void *blob = database_next(db, row) ? sqlite3_column_blob(row, 0) : NULL;
    if (!blob || bins == 0 ||
        !chunk_decode_shares(codec_of(db), blob, (size_t)sqlite3_column_bytes(row, 0), chunk->rows,
                             bins, codes))
        database_report_damage(db);
    sqlite3_reset(row);
    return database_is_ok(db);
}

void chunk_append(struct database *db, int64_t id, struct row_buffer *buffer)
{
    struct chunk chunk;
    if (!chunk_open(db, id, &chunk))
        return;
    size_t first = row_buffer_extend(buffer, chunk.rows), bins = buffer->bins;
    memcpy(buffer->times + first, chunk.times, chunk.rows * sizeof *chunk.times);
    if (!chunk_read_trace(db, &chunk, false, bins, buffer->mean + first * bins) ||
        !chunk_read_trace(db, &chunk, true, bins, buffer->peak + first * bins) ||
        (buffer->has_shares &&
         !chunk_read_shares(db, &chunk, bins, buffer->shares + 2 * first * bins)))
        buffer->rows = first;
}

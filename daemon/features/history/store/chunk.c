#include "features/history/store/chunk.h"

#include <math.h>
#include <string.h>

#include "features/history/store/chunk_codec.h"

enum {
    OVERHEAD_BYTES = 100 /* of a piece in the tables and indexes */
};

static int64_t run_on_band(struct database *database, const char *sql,
                           const struct history_band *band)
{
    sqlite3_stmt *statement =
        database_query(database, sql, VALUES(band->bins.count, band->is_imported, band->tier));
    sqlite3_bind_double(statement, 4, band->bins.start_hz);
    sqlite3_bind_double(statement, 5, band->bins.bin_hz);
    sqlite3_bind_double(statement, 6, band->noise_bandwidth_hz);
    return database_finish(database, statement);
}

int64_t piece_band_id(struct database *database, const struct history_band *band)
{
    int64_t id = run_on_band(database,
                             "SELECT id FROM bands WHERE bins = ? AND is_imported = ? AND tier = ?"
                             " AND start_hz = ? AND bin_hz = ? AND noise_bandwidth_hz = ?",
                             band);
    return id ? id
              : run_on_band(database,
                            "INSERT INTO bands VALUES(NULL, ?, ?, ?, ?, ?, ?) RETURNING id", band);
}

bool piece_read_band(struct database *database, int64_t id, struct history_band *band)
{
    sqlite3_stmt *row = database_query(database,
                                       "SELECT start_hz, bin_hz, bins, noise_bandwidth_hz,"
                                       " is_imported, tier FROM bands WHERE id = ?",
                                       VALUES(id));
    *band = (struct history_band){0};
    if (database_next(database, row))
        *band = (struct history_band){{sqlite3_column_double(row, 0), sqlite3_column_double(row, 1),
                                       (uint32_t)sqlite3_column_int(row, 2)},
                                      sqlite3_column_double(row, 3),
                                      sqlite3_column_int(row, 4) != 0,
                                      sqlite3_column_int(row, 5)};
    if (!(band->bins.count > 0 && band->bins.count <= HISTORY_MAX_BINS && band->bins.bin_hz > 0 &&
          isfinite(band->bins.start_hz + band->bins.bin_hz) && band->tier >= 0 &&
          band->tier < HISTORY_TIERS))
        database_report_damage(database);
    return database_is_sound(database);
}

static void bind_blob(sqlite3_stmt *statement, int index, GBytes *blob)
{
    if (blob)
        sqlite3_bind_blob(statement, index, g_bytes_get_data(blob, NULL),
                          (int)g_bytes_get_size(blob), SQLITE_STATIC);
}

void piece_write(struct database *database, struct piece_place place, bool is_rolled,
                 const struct sheet *sheet)
{
    if (sheet->rows > TILE_ROWS) /* a stored row lay outside its tile */
        database_report_damage(database);
    if (!database_is_sound(database) || sheet->rows == 0)
        return;
    struct codec *codec = database_codec(database);
    size_t rows = sheet->rows, bins = sheet->bins;
    /* An import has one level for each cell, which is stored once. */
    bool has_peak = memcmp(sheet->mean, sheet->peak, rows * bins * sizeof *sheet->mean) != 0;
    g_autoptr(GBytes) times = codec_pack_times(codec, sheet->times, rows);
    g_autoptr(GBytes) mean = codec_pack_trace(codec, sheet->mean, rows, bins);
    g_autoptr(GBytes) peak = has_peak ? codec_pack_trace(codec, sheet->peak, rows, bins) : NULL;
    size_t bytes = OVERHEAD_BYTES + g_bytes_get_size(times) + g_bytes_get_size(mean) +
                   (peak ? g_bytes_get_size(peak) : 0);

    int64_t to_s = INT64_MIN;
    for (size_t i = 0; i < rows; i++)
        to_s = MAX(to_s, row_time_end_s(&sheet->times[i]));
    database_run(database, "INSERT INTO pieces VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 VALUES(place.tier, place.tile, place.band, place.strip, is_rolled,
                        sheet->times[0].start_s, to_s, sheet_row_s(sheet), (int64_t)bytes));
    sqlite3_stmt *insert = database_query(
        database, "INSERT INTO levels VALUES(last_insert_rowid(), ?, ?, ?)", NO_VALUES);
    bind_blob(insert, 1, times);
    bind_blob(insert, 2, mean);
    bind_blob(insert, 3, peak);
    database_finish(database, insert);
}

bool piece_open(struct database *database, int64_t id, struct piece *piece)
{
    sqlite3_stmt *row =
        database_query(database, "SELECT times FROM levels WHERE id = ?", VALUES(id));
    piece->id = id;
    piece->rows = 0;
    if (database_next(database, row)) {
        const void *blob = sqlite3_column_blob(row, 0);
        piece->rows = codec_unpack_times(database_codec(database), blob,
                                         (size_t)sqlite3_column_bytes(row, 0), piece->times);
    }
    sqlite3_reset(row);
    if (piece->rows == 0)
        database_report_damage(database);
    return database_is_sound(database);
}

bool piece_read_trace(struct database *database, const struct piece *piece, bool is_peak,
                      size_t bins, uint16_t *codes)
{
    sqlite3_stmt *row =
        database_query(database,
                       is_peak ? "SELECT ifnull(peak, mean) FROM levels WHERE id = ?"
                               : "SELECT mean FROM levels WHERE id = ?",
                       VALUES(piece->id));
    const void *blob = database_next(database, row) ? sqlite3_column_blob(row, 0) : NULL;
    if (!blob || bins == 0 ||
        !codec_unpack_trace(database_codec(database), blob, (size_t)sqlite3_column_bytes(row, 0),
                            piece->rows, bins, codes))
        database_report_damage(database);
    sqlite3_reset(row);
    return database_is_sound(database);
}

void piece_append(struct database *database, int64_t id, struct sheet *sheet)
{
    struct piece piece;
    if (!piece_open(database, id, &piece))
        return;
    size_t first = sheet_extend(sheet, piece.rows), bins = sheet->bins;
    memcpy(sheet->times + first, piece.times, piece.rows * sizeof *piece.times);
    if (!piece_read_trace(database, &piece, false, bins, sheet->mean + first * bins) ||
        !piece_read_trace(database, &piece, true, bins, sheet->peak + first * bins))
        sheet->rows = first;
}

#include "features/history/store/rollup.h"

#include "features/history/store/chunk.h"
#include "features/history/store/row.h"

enum {
    MAX_ROLLUP_CELLS = 4 << 20, /* in one transaction */
    CHUNK_COST_CELLS = 4096,
};

struct buffers {
    struct row_buffer input, merged;
};

static void buffers_free(struct buffers *buffers)
{
    row_buffer_free(&buffers->input);
    row_buffer_free(&buffers->merged);
}

/* Iterates over the strips of all zooms, from 0. Returns -1 after the last. */
static int64_t next_strip(uint32_t bins, int64_t strip)
{
    if (history_strip_bins(bins, strip + 1) > 0)
        return strip + 1;
    int64_t next_zoom = (strip / STRIPS_PER_ZOOM + 1) * STRIPS_PER_ZOOM;
    return history_strip_bins(bins, next_zoom) > 0 ? next_zoom : -1;
}

/* ---- Adding ---- */

static int64_t tile_of(const struct history_row *row)
{
    return history_tile_of(row->grid.tier, row->time.start_s);
}

static int compare_keys(const void *a, const void *b)
{
    const struct history_row *first = *(void *const *)a, *second = *(void *const *)b;
    int order = history_grid_compare(&first->grid, &second->grid);
    return order ? order : (tile_of(first) > tile_of(second)) - (tile_of(first) < tile_of(second));
}

static void add_to_tile(struct database *db, struct buffers *buffers, void *const *rows,
                        size_t count)
{
    const struct history_row *first = rows[0];
    const struct history_grid *grid = &first->grid;
    struct chunk_key key = {grid->tier, tile_of(first), grid_find_or_add(db, grid), 0};
    for (; key.strip >= 0; key.strip = next_strip(grid->bins.count, key.strip)) {
        row_buffer_reset_for(&buffers->input, grid, key.strip);
        for (size_t i = 0; i < count; i++)
            history_row_append_strip(rows[i], key.strip, &buffers->input);
        row_buffer_merge(&buffers->input, history_tier_s[grid->tier], &buffers->merged);
        chunk_write(db, key, false, &buffers->merged);
    }
}

void rollup_add_rows(struct database *db, GPtrArray *unsorted)
{
    struct buffers buffers = {0};
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_extend(rows, unsorted, NULL, NULL);
    g_ptr_array_sort(rows, compare_keys);
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < rows->len && compare_keys(&rows->pdata[first], &rows->pdata[end]) == 0)
            end++;
        add_to_tile(db, &buffers, rows->pdata + first, end - first);
    }
    buffers_free(&buffers);
}

/* ---- Moving and removing ---- */

/* Writes those of the chunk's rows that `is_kept` marks. */
static void write_some(struct database *db, struct buffers *buffers, struct chunk_key key,
                       bool is_rolled, const bool *is_kept)
{
    struct row_buffer *input = &buffers->input, *kept = &buffers->merged;
    row_buffer_reset(kept, input->bins, input->bin_hz, input->has_shares);
    for (size_t i = 0; i < input->rows; i++)
        if (is_kept[i])
            row_buffer_copy_row(input, i, kept);
    chunk_write(db, key, is_rolled, kept);
}

void rollup_copy_chunk(struct database *db, int64_t id, int64_t strip,
                       const struct history_grid *grid, int64_t shift_s)
{
    struct buffers buffers = {0};
    row_buffer_reset_for(&buffers.input, grid, strip);
    chunk_append(db, id, &buffers.input);
    struct row_time *times = buffers.input.times;
    for (size_t i = 0; i < buffers.input.rows; i++)
        times[i].start_s += shift_s;
    /* The rows may now lie in two tiles. */
    for (int64_t later = 0; buffers.input.rows > 0 && later < 2; later++) {
        int64_t tile = history_tile_of(grid->tier, times[0].start_s) + later;
        bool is_kept[TILE_ROWS] = {0};
        for (size_t i = 0; i < buffers.input.rows; i++)
            is_kept[i] = history_tile_of(grid->tier, times[i].start_s) == tile;
        write_some(db, &buffers,
                   (struct chunk_key){grid->tier, tile, grid_find_or_add(db, grid), strip}, false,
                   is_kept);
    }
    buffers_free(&buffers);
}

void rollup_erase(struct database *db, int64_t grid_id, int64_t from_s, int64_t to_s)
{
    struct history_grid grid;
    struct buffers buffers = {0};
    grid_read(db, grid_id, &grid);
    database_run(db, "DELETE FROM pieces WHERE band = ? AND from_s >= ? AND to_s <= ?",
                 VALUES(grid_id, from_s, to_s));
    /* From the newest down, since what is kept of a chunk gets a higher id. */
    for (int64_t id = INT64_MAX;;) {
        sqlite3_stmt *row = database_query(
            db,
            "SELECT id, tier, tile, strip, is_rolled FROM pieces WHERE id < ? AND band = ?"
            " AND to_s > ? AND from_s < ? ORDER BY id DESC LIMIT 1",
            VALUES(id, grid_id, from_s, to_s));
        if (!database_next(db, row))
            break;
        id = sqlite3_column_int64(row, 0);
        struct chunk_key key = {sqlite3_column_int(row, 1), sqlite3_column_int64(row, 2), grid_id,
                                sqlite3_column_int64(row, 3)};
        bool is_rolled = sqlite3_column_int(row, 4), is_kept[TILE_ROWS] = {0};
        sqlite3_reset(row);
        row_buffer_reset_for(&buffers.input, &grid, key.strip);
        chunk_append(db, id, &buffers.input);
        for (size_t i = 0; i < buffers.input.rows; i++)
            is_kept[i] = buffers.input.times[i].start_s < from_s ||
                         row_time_end_s(&buffers.input.times[i]) > to_s;
        write_some(db, &buffers, key, is_rolled, is_kept);
        database_run(db, "DELETE FROM pieces WHERE id = ?", VALUES(id));
    }
    buffers_free(&buffers);
}

/* ---- Rolling up ---- */

#define WHERE_KEY " WHERE tier = ? AND tile = ? AND band = ? AND strip = ?"

/* Returns the number of chunks. */
static size_t append_chunks(struct database *db, struct chunk_key key, bool is_rolled,
                            struct row_buffer *input)
{
    sqlite3_stmt *ids = database_query(
        db, "SELECT id FROM pieces INDEXED BY pieces_by_place" WHERE_KEY " AND is_rolled = ?",
        VALUES(key.tier, key.tile, key.grid, key.strip, is_rolled));
    size_t count = 0;
    for (; database_next(db, ids); count++)
        chunk_append(db, sqlite3_column_int64(ids, 0), input);
    return count;
}

static size_t roll_strip(struct database *db, struct buffers *buffers, struct chunk_key key,
                         const struct history_grid *grid)
{
    row_buffer_reset_for(&buffers->input, grid, key.strip);
    size_t chunks = append_chunks(db, key, false, &buffers->input);
    if (chunks == 0 || !database_is_ok(db))
        return 0;
    int next = key.tier + 1;
    if (next < HISTORY_TIERS) {
        row_buffer_merge(&buffers->input, history_tier_s[next], &buffers->merged);
        int64_t tile = history_tile_of(next, buffers->merged.times[0].start_s);
        chunk_write(db, (struct chunk_key){next, tile, key.grid, key.strip}, false,
                    &buffers->merged);
    }

    chunks += append_chunks(db, key, true, &buffers->input);
    /* Writing a lone chunk again holds its shares to their budget. */
    bool is_final = chunks == 1 && grid->basis != OCCUPANCY_TIMED;
    database_run(
        db, is_final ? "UPDATE pieces SET is_rolled = 1" WHERE_KEY : "DELETE FROM pieces" WHERE_KEY,
        VALUES(key.tier, key.tile, key.grid, key.strip));
    if (!is_final) {
        row_buffer_merge(&buffers->input, history_tier_s[key.tier], &buffers->merged);
        chunk_write(db, key, true, &buffers->merged);
    }
    return buffers->input.rows * buffers->input.bins + chunks * CHUNK_COST_CELLS;
}

static size_t roll_tile(struct database *db, struct buffers *buffers, struct chunk_key key)
{
    struct history_grid grid;
    if (!grid_read(db, key.grid, &grid))
        return 0;
    size_t cells = 0;
    for (; key.strip >= 0; key.strip = next_strip(grid.bins.count, key.strip))
        cells += roll_strip(db, buffers, key, &grid);
    return cells;
}

size_t rollup_tile(struct database *db, int tier, int64_t tile, int64_t grid_id)
{
    struct buffers buffers = {0};
    size_t cells = roll_tile(db, &buffers, (struct chunk_key){tier, tile, grid_id, 0});
    buffers_free(&buffers);
    return cells;
}

static bool find_unrolled(struct database *db, int64_t now_s, int64_t other_s,
                          struct chunk_key *key)
{
    sqlite3_stmt *row = database_query(
        db,
        "SELECT tile, band FROM pieces INDEXED BY pieces_to_roll"
        " WHERE is_rolled = 0 AND tier = ? AND tile NOT IN (?, ?) LIMIT 1",
        VALUES(key->tier, history_tile_of(key->tier, now_s), history_tile_of(key->tier, other_s)));
    if (!database_next(db, row))
        return false;
    key->tile = sqlite3_column_int64(row, 0);
    key->grid = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    return true;
}

bool rollup_tiles_except(struct database *db, int64_t now_s, int64_t other_s)
{
    struct buffers buffers = {0};
    size_t cells = 0;
    for (struct chunk_key key = {0}; key.tier < HISTORY_TIERS; key.tier++) {
        while (cells < MAX_ROLLUP_CELLS && find_unrolled(db, now_s, other_s, &key)) {
            size_t rolled = roll_tile(db, &buffers, key);
            if (rolled == 0) /* it has a strip that its grid has not */
                database_report_damage(db);
            cells += rolled;
        }
    }
    buffers_free(&buffers);
    return cells >= MAX_ROLLUP_CELLS && database_is_ok(db);
}

bool rollup_finished_tiles(struct database *db, int64_t now_s)
{
    return rollup_tiles_except(db, now_s, now_s);
}

#include "features/history/store/rollup.h"

#include <string.h>

#include "features/history/store/chunk.h"
#include "features/history/store/row.h"

enum {
    ROLL_CELLS = 4 << 20, /* at one go */
    PIECE_COST_CELLS = 4096,
};

struct workspace {
    struct sheet sheet, merged;
};

static void workspace_free(struct workspace *space)
{
    sheet_free(&space->sheet);
    sheet_free(&space->merged);
}

/* Starts at 0, and ends with -1. */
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
    return history_tile_of(row->band.tier, row->time.start_s);
}

static int compare_places(const void *a, const void *b)
{
    const struct history_row *first = *(void *const *)a, *second = *(void *const *)b;
    int order = history_band_compare(&first->band, &second->band);
    return order ? order : (tile_of(first) > tile_of(second)) - (tile_of(first) < tile_of(second));
}

static void append_row(struct sheet *sheet, const struct history_row *row, int64_t strip)
{
    size_t bins = sheet->bins, index = sheet_extend(sheet, 1);
    size_t offset = history_row_offset(row, (unsigned)(strip / STRIPS_PER_ZOOM)) +
                    (size_t)(strip % STRIPS_PER_ZOOM) * STRIP_BINS;
    sheet->times[index] = row->time;
    memcpy(sheet->mean + index * bins, row->mean + offset, bins * sizeof *row->mean);
    memcpy(sheet->peak + index * bins, row->peak + offset, bins * sizeof *row->peak);
}

static void add_to_tile(struct database *database, struct workspace *space, void *const *rows,
                        size_t count)
{
    const struct history_row *first = rows[0];
    const struct history_band *band = &first->band;
    struct piece_place place = {band->tier, tile_of(first), piece_band_id(database, band), 0};
    for (; place.strip >= 0; place.strip = next_strip(band->bins.count, place.strip)) {
        sheet_reset(&space->sheet, history_strip_bins(band->bins.count, place.strip));
        for (size_t i = 0; i < count; i++)
            append_row(&space->sheet, rows[i], place.strip);
        sheet_merge(&space->sheet, history_tier_s[band->tier], &space->merged);
        piece_write(database, place, false, &space->merged);
    }
}

void store_add(struct database *database, GPtrArray *rows)
{
    struct workspace space = {0};
    g_ptr_array_sort(rows, compare_places);
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < rows->len && compare_places(&rows->pdata[first], &rows->pdata[end]) == 0)
            end++;
        add_to_tile(database, &space, rows->pdata + first, end - first);
    }
    workspace_free(&space);
}

/* ---- Rolling ---- */

#define AT_PLACE " WHERE tier = ? AND tile = ? AND band = ? AND strip = ?"

/* Returns how many there were. */
static size_t append_pieces(struct database *database, struct piece_place place, bool is_rolled,
                            struct sheet *sheet)
{
    sqlite3_stmt *ids = database_query(
        database, "SELECT id FROM pieces INDEXED BY pieces_by_place" AT_PLACE " AND is_rolled = ?",
        VALUES(place.tier, place.tile, place.band, place.strip, is_rolled));
    size_t count = 0;
    for (; database_next(database, ids); count++)
        piece_append(database, sqlite3_column_int64(ids, 0), sheet);
    return count;
}

static size_t roll_strip(struct database *database, struct workspace *space,
                         struct piece_place place, size_t bins)
{
    sheet_reset(&space->sheet, bins);
    size_t pieces = append_pieces(database, place, false, &space->sheet);
    if (pieces == 0 || !database_is_sound(database))
        return 0;
    int next = place.tier + 1;
    if (next < HISTORY_TIERS) {
        sheet_merge(&space->sheet, history_tier_s[next], &space->merged);
        int64_t tile = history_tile_of(next, space->merged.times[0].start_s);
        piece_write(database, (struct piece_place){next, tile, place.band, place.strip}, false,
                    &space->merged);
    }

    pieces += append_pieces(database, place, true, &space->sheet);
    database_run(database,
                 pieces == 1 ? "UPDATE pieces SET is_rolled = 1" AT_PLACE
                             : "DELETE FROM pieces" AT_PLACE,
                 VALUES(place.tier, place.tile, place.band, place.strip));
    if (pieces > 1) {
        sheet_merge(&space->sheet, history_tier_s[place.tier], &space->merged);
        piece_write(database, place, true, &space->merged);
    }
    return space->sheet.rows * bins + pieces * PIECE_COST_CELLS;
}

static size_t roll_tile(struct database *database, struct workspace *space,
                        struct piece_place place)
{
    struct history_band band;
    if (!piece_read_band(database, place.band, &band))
        return 0;
    size_t cells = 0;
    for (; place.strip >= 0; place.strip = next_strip(band.bins.count, place.strip))
        cells +=
            roll_strip(database, space, place, history_strip_bins(band.bins.count, place.strip));
    return cells;
}

size_t store_roll_tile(struct database *database, int tier, int64_t tile, int64_t band_id)
{
    struct workspace space = {0};
    size_t cells = roll_tile(database, &space, (struct piece_place){tier, tile, band_id, 0});
    workspace_free(&space);
    return cells;
}

static bool find_unrolled(struct database *database, int64_t present_s, struct piece_place *place)
{
    sqlite3_stmt *row =
        database_query(database,
                       "SELECT tile, band FROM pieces INDEXED BY pieces_to_roll"
                       " WHERE is_rolled = 0 AND tier = ? AND tile != ? LIMIT 1",
                       VALUES(place->tier, history_tile_of(place->tier, present_s)));
    if (!database_next(database, row))
        return false;
    place->tile = sqlite3_column_int64(row, 0);
    place->band = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    return true;
}

bool store_roll(struct database *database, int64_t present_s)
{
    struct workspace space = {0};
    size_t cells = 0;
    for (struct piece_place place = {0}; place.tier < HISTORY_TIERS; place.tier++) {
        while (cells < ROLL_CELLS && find_unrolled(database, present_s, &place)) {
            size_t rolled = roll_tile(database, &space, place);
            if (rolled == 0) /* it has a strip that its band has not */
                database_report_damage(database);
            cells += rolled;
        }
    }
    workspace_free(&space);
    return cells >= ROLL_CELLS && database_is_sound(database);
}

#include "features/history/store/scan.h"

#include <math.h>

#include "features/history/store/summary.h"

enum {
    /* Even a view of few rows reads a fine tier, so that the ends of the period are accurate. */
    MIN_ROWS = 1000
};

static void set_period(struct scan *scan, const GPtrArray *recent, struct history_period period)
{
    struct history_summary stored = summary_read(scan->db);
    summary_add_rows(&stored, recent);
    double from_s = fmax(period.from_s, stored.from_s), to_s = fmin(period.to_s, stored.to_s);
    if (period.is_padded) {
        from_s = isnan(period.from_s) ? from_s : period.from_s;
        to_s = isnan(period.to_s) ? to_s : period.to_s;
    } else if (isnan(stored.from_s)) {
        to_s = from_s;
    }
    scan->from_s = isnan(from_s) ? 0 : (int64_t)floor(from_s);
    scan->to_s = from_s < to_s ? (int64_t)ceil(to_s) : scan->from_s;
}

/* Tiers are at most five times apart, so this leaves at least half of the rows. */
static int choose_tier(int64_t span_s, uint32_t rows)
{
    int tier = 0;
    while (tier + 1 < HISTORY_TIERS && 2 * span_s > 5 * history_tier_s[tier] * MAX(rows, MIN_ROWS))
        tier++;
    return tier;
}

static const struct history_grid *find_grid(struct scan *scan, int64_t id)
{
    struct history_grid *grid = g_hash_table_lookup(scan->grids, &id);
    if (!grid) {
        grid = g_new(struct history_grid, 1);
        grid_read(scan->db, id, grid);
        g_hash_table_insert(scan->grids, g_memdup2(&id, sizeof id), grid);
    }
    return grid;
}

#define CHUNKS_IN_PERIOD(index, condition)                                                         \
    "SELECT id, tile, band, strip, from_s, row_s, to_s FROM pieces INDEXED BY " index              \
    " WHERE tier = ? AND tile BETWEEN ? AND ? AND to_s > ? AND from_s < ?" condition

/* A row may reach into the tile after its own. */
static void list_chunks(struct scan *scan, int tier)
{
    sqlite3_stmt *row =
        database_query(scan->db,
                       tier < scan->tier ? CHUNKS_IN_PERIOD("pieces_to_roll", " AND is_rolled = 0")
                                         : CHUNKS_IN_PERIOD("pieces_by_place", ""),
                       VALUES(tier, history_tile_of(tier, scan->from_s) - 1,
                              history_tile_of(tier, scan->to_s - 1), scan->from_s, scan->to_s));
    while (database_next(scan->db, row)) {
        struct scan_part part = {.id = sqlite3_column_int64(row, 0),
                                 .key = {tier, sqlite3_column_int64(row, 1),
                                         sqlite3_column_int64(row, 2),
                                         sqlite3_column_int64(row, 3)},
                                 .from_s = sqlite3_column_int64(row, 4),
                                 .row_s = sqlite3_column_int64(row, 5),
                                 .to_s = sqlite3_column_int64(row, 6)};
        part.grid = find_grid(scan, part.key.grid);
        g_array_append_val(scan->parts, part);
    }
}

struct run {
    int64_t run, from_s, to_s, ahead_from_s;
};

static void list_runs(struct scan *scan)
{
    sqlite3_stmt *row = database_query(scan->db,
                                       "SELECT run, from_s, to_s, ifnull(ahead_from_s, ?) FROM runs"
                                       " WHERE to_s > ? AND from_s < ? ORDER BY id",
                                       VALUES(INT64_MAX, scan->from_s, scan->to_s));
    while (database_next(scan->db, row)) {
        struct run run = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                          sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
        g_array_append_val(scan->runs, run);
    }
}

/* The writer may have stored a recent row since the list of them was taken. */
static bool is_stored(const struct scan *scan, guint chunks, const struct history_row *row)
{
    for (guint i = 0; i < chunks; i++) {
        const struct scan_part *part = &g_array_index(scan->parts, struct scan_part, i);
        if (part->to_s >= row_time_end_s(&row->time) && part->from_s <= row->time.start_s &&
            history_grid_compare(part->grid, &row->grid) == 0)
            return true;
    }
    return false;
}

void scan_open(struct scan *scan, const struct history_source *source, struct history_period period,
               uint32_t rows)
{
    *scan =
        (struct scan){.db = database_open_reader(&history_schema, source->folder),
                      .parts = g_array_new(false, false, sizeof(struct scan_part)),
                      .grids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
                      .runs = g_array_new(false, false, sizeof(struct run)),
                      .last_rolled.tier = -1,
                      .is_cancelled = source->is_cancelled};
    set_period(scan, source->recent, period);
    scan->tier = choose_tier(scan->to_s - scan->from_s, rows);
    if (scan->from_s == scan->to_s)
        return;
    if (scan->db)
        list_runs(scan);
    for (int tier = 0; scan->db && tier < HISTORY_TIERS; tier++)
        list_chunks(scan, tier);
    if (scan->db && !database_is_ok(scan->db)) /* its grids cannot be trusted */
        g_array_set_size(scan->parts, 0);
    guint chunks = scan->parts->len;
    for (size_t i = 0; source->recent && i < source->recent->len; i++) {
        const struct history_row *row = source->recent->pdata[i];
        if (is_stored(scan, chunks, row))
            continue;
        struct scan_part part = {.grid = &row->grid,
                                 .row = row,
                                 .from_s = row->time.start_s,
                                 .to_s = row_time_end_s(&row->time),
                                 .row_s = row->time.duration_s,
                                 .key.tier = row->grid.tier};
        g_array_append_val(scan->parts, part);
    }
}

bool scan_close(struct scan *scan, struct error *err)
{
    bool ok = !scan->db || database_check(scan->db, err);
    database_close(scan->db);
    g_array_unref(scan->parts);
    g_array_unref(scan->runs);
    g_hash_table_unref(scan->grids);
    return ok;
}

static bool has_rolled_chunk(struct scan *scan, struct chunk_key key)
{
    const struct chunk_key *last = &scan->last_rolled;
    if (last->tier == key.tier && last->tile == key.tile && last->grid == key.grid)
        return true;
    if (!database_run(scan->db,
                      "SELECT 1 FROM pieces WHERE tier = ? AND tile = ? AND band = ?"
                      " AND strip = 0 AND is_rolled = 1",
                      VALUES(key.tier, key.tile, key.grid)))
        return false;
    scan->last_rolled = key;
    return true;
}

static bool is_kept_finer(struct scan *scan, const struct scan_part *part, int64_t start_s)
{
    for (int tier = part->key.tier - 1; tier >= MAX(scan->tier, part->grid->tier); tier--)
        if (has_rolled_chunk(
                scan, (struct chunk_key){tier, history_tile_of(tier, start_s), part->key.grid, 0}))
            return true;
    return false;
}

/* The order is that of runs.h. A run that is not listed yet is the latest. */
static void hide_behind_other_runs(const struct scan *scan, int64_t own_run, struct chunk *chunk)
{
    int64_t from_s = chunk->times[0].start_s, to_s = row_time_end_s(&chunk->times[chunk->rows - 1]);
    const struct run *runs = (const struct run *)scan->runs->data;
    guint own = 0;
    while (own < scan->runs->len && runs[own].run != own_run)
        own++;
    int64_t ahead_from_s = own < scan->runs->len ? runs[own].ahead_from_s : INT64_MAX;
    for (guint i = 0; i < scan->runs->len; i++) {
        const struct run *run = &runs[i];
        bool overlaps = i != own && run->from_s < to_s && run->to_s > from_s;
        for (size_t row = 0; overlaps && row < chunk->rows; row++) {
            int64_t middle_s = chunk->times[row].start_s + chunk->times[row].duration_s / 2;
            bool is_ahead = middle_s >= ahead_from_s;
            bool gives_way = is_ahead == (middle_s >= run->ahead_from_s) ? i < own : is_ahead;
            if (gives_way && middle_s >= run->from_s && middle_s < run->to_s)
                chunk->times[row].observed_s = 0;
        }
    }
}

bool scan_read_times(struct scan *scan, const struct scan_part *part, struct chunk *chunk)
{
    if ((scan->is_cancelled && atomic_load(scan->is_cancelled)) ||
        (scan->db && !database_is_ok(scan->db)))
        return false;
    if (part->row) {
        chunk->rows = 1;
        chunk->times[0] = part->row->time;
    } else if (!chunk_open(scan->db, part->id, chunk)) {
        return false;
    }
    if (!part->grid->is_imported)
        hide_behind_other_runs(scan, part->grid->run, chunk);
    bool has_any = false;
    for (struct row_time *time = chunk->times; time < chunk->times + chunk->rows; time++) {
        if (time->start_s >= scan->to_s || row_time_end_s(time) <= scan->from_s ||
            is_kept_finer(scan, part, time->start_s))
            time->observed_s = 0;
        has_any |= time->observed_s > 0;
    }
    return has_any;
}

struct scan_strip scan_strip_of(const struct scan_part *part, unsigned zoom)
{
    uint32_t bins = part->grid->bins.count;
    if (part->row)
        return (struct scan_strip){0, history_zoom_bins(bins, zoom)};
    return (struct scan_strip){
        (uint32_t)(part->key.strip % STRIPS_PER_ZOOM) * STRIP_BINS,
        part->key.strip / STRIPS_PER_ZOOM == zoom ? history_strip_bins(bins, part->key.strip) : 0};
}

#include "features/history/store/quota.h"

#include "features/history/store/layout.h"
#include "features/history/store/rollup.h"

enum {
    PAGE_BYTES = 4096,
    MAX_LOG_BYTES = 4 << 20,
    MAX_DROPS = 64,         /* at one go */
    MAX_FREED_PAGES = 1024, /* likewise */
};

/* Per cent. With these, 2 GB hold five days of seconds and a year of five-minute rows. */
static const double tier_shares[HISTORY_TIERS] = {54, 14, 8, 6, 9.5, 5, 2, 1, 0.5};

/* The log can overshoot its checkpoint by one transaction, so it has twice that to itself. */
static int64_t checkpoint_bytes(int64_t quota_bytes)
{
    return MIN(quota_bytes / 8, MAX_LOG_BYTES);
}

void quota_limit_log(struct database *database, int64_t quota_bytes)
{
    int bytes = (int)checkpoint_bytes(quota_bytes);
    g_autofree char *sql =
        g_strdup_printf("PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d",
                        MAX(bytes / PAGE_BYTES, 1), bytes + bytes / 4);
    database_script(database, sql);
}

struct victim {
    int tier;
    int64_t tile, grid;
};

static bool find_from(struct database *database, int64_t first_tile, bool is_rolled,
                      struct victim *victim)
{
    sqlite3_stmt *row =
        database_query(database,
                       "SELECT tile, band FROM pieces INDEXED BY pieces_by_place"
                       " WHERE tier = ? AND tile >= ? AND is_rolled = ? ORDER BY tile LIMIT 1",
                       VALUES(victim->tier, first_tile, is_rolled));
    if (!database_next(database, row))
        return false;
    victim->tile = sqlite3_column_int64(row, 0);
    victim->grid = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    return true;
}

/* What a wrong clock has put in the future would never grow old, so it goes first. */
static bool find_oldest(struct database *database, int64_t now_s, struct victim *victim)
{
    int64_t future = history_tile_of(victim->tier, now_s + HISTORY_MAX_ROW_S) + 1;
    return find_from(database, future, true, victim) ||
           find_from(database, INT64_MIN, true, victim);
}

/* Detail goes first: no tier is cut while a finer one reaches as far back. */
static void prefer_finer(struct database *database, int64_t now_s, struct victim *victim)
{
    int64_t tile_s = history_tier_s[victim->tier] * TILE_ROWS;
    if (victim->tile * tile_s > now_s + HISTORY_MAX_ROW_S)
        return;
    for (struct victim finer = {0}; finer.tier < victim->tier; finer.tier++)
        if (find_from(database, INT64_MIN, true, &finer) &&
            finer.tile <= history_tile_of(finer.tier, (victim->tile + 1) * tile_s))
            *victim = finer;
}

static bool choose_victim(struct database *database, int64_t now_s, struct victim *victim)
{
    double worst = 0;
    for (struct victim each = {0}; each.tier < HISTORY_TIERS; each.tier++) {
        int64_t bytes =
            database_run(database, "SELECT bytes FROM tiers WHERE tier = ?", VALUES(each.tier));
        double excess = (double)bytes / tier_shares[each.tier];
        if (excess > worst && find_oldest(database, now_s, &each)) {
            worst = excess;
            *victim = each;
        }
    }
    if (worst > 0)
        prefer_finer(database, now_s, victim);
    /* A quota so small that the tiles in progress fill it. */
    for (int tier = 0; worst == 0 && tier < HISTORY_TIERS; tier++) {
        victim->tier = tier;
        if (find_from(database, INT64_MIN, false, victim))
            return true;
    }
    return worst > 0;
}

static void drop(struct database *database, struct victim victim)
{
    rollup_tile(database, victim.tier, victim.tile, victim.grid);
    database_run(database, "DELETE FROM pieces WHERE tier = ? AND tile = ? AND band = ?",
                 VALUES(victim.tier, victim.tile, victim.grid));
    if (victim.tier == HISTORY_TIERS - 1)
        database_run(database, "DELETE FROM bands WHERE id NOT IN (SELECT band FROM pieces)",
                     NO_VALUES);
}

static int64_t free_pages(struct database *database)
{
    return database_run(database, "PRAGMA freelist_count", NO_VALUES);
}

bool quota_enforce(struct database *database, int64_t quota_bytes, int64_t now_s)
{
    int64_t log_bytes = 2 * checkpoint_bytes(quota_bytes);
    int64_t excess_pages = database_run(database, "PRAGMA page_count", NO_VALUES) -
                           (quota_bytes - log_bytes) / PAGE_BYTES;
    /* The next rows reuse some free pages, so the file seldom has to grow and shrink. */
    int64_t spare_pages = log_bytes / 4 / PAGE_BYTES;
    int drops = 0;
    struct victim victim = {0};
    for (; drops < MAX_DROPS && free_pages(database) < excess_pages + spare_pages &&
           choose_victim(database, now_s, &victim);
         drops++)
        drop(database, victim);

    int64_t pages = MIN(MIN(excess_pages, free_pages(database)), MAX_FREED_PAGES);
    if (pages > 0 && drops < MAX_DROPS) {
        g_autofree char *sql = g_strdup_printf("PRAGMA incremental_vacuum(%d)", (int)pages);
        database_script(database, sql);
    }
    return database_is_sound(database) && (drops == MAX_DROPS || pages == MAX_FREED_PAGES);
}

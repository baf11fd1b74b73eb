#include "features/history/store/quota.h"

#include "features/history/store/layout.h"
#include "features/history/store/rollup.h"

/* Per cent. With these, 2 GB hold five days of seconds and a year of five-minute rows. */
static const double tier_shares[HISTORY_TIERS] = {54, 14, 8, 6, 9.5, 5, 2, 1, 0.5};

struct victim {
    int tier;
    int64_t tile, grid;
};

static bool find_from(struct database *db, int64_t first_tile, bool is_rolled,
                      struct victim *victim)
{
    sqlite3_stmt *row =
        database_query(db,
                       "SELECT tile, band FROM pieces INDEXED BY pieces_by_place"
                       " WHERE tier = ? AND tile >= ? AND is_rolled = ? ORDER BY tile LIMIT 1",
                       VALUES(victim->tier, first_tile, is_rolled));
    if (!database_next(db, row))
        return false;
    victim->tile = sqlite3_column_int64(row, 0);
    victim->grid = sqlite3_column_int64(row, 1);
    sqlite3_reset(row);
    return true;
}

/* What a wrong clock has put far in the future would never grow old, so it goes first. Rows that
 * are less far ahead may be true ones, seen from a clock that is late. */
static const int64_t future_s = 366 * INT64_C(86400);

static bool find_oldest(struct database *db, int64_t now_s, struct victim *victim)
{
    int64_t future = history_tile_of(victim->tier, now_s + future_s) + 1;
    return find_from(db, future, true, victim) || find_from(db, INT64_MIN, true, victim);
}

/* No tier loses a tile while a finer one reaches as far back. */
static void prefer_finer(struct database *db, int64_t now_s, struct victim *victim)
{
    int64_t tile_s = history_tier_s[victim->tier] * TILE_ROWS;
    if (victim->tile * tile_s > now_s + future_s)
        return;
    for (struct victim finer = {0}; finer.tier < victim->tier; finer.tier++)
        if (find_from(db, INT64_MIN, true, &finer) &&
            finer.tile <= history_tile_of(finer.tier, (victim->tile + 1) * tile_s))
            *victim = finer;
}

static bool choose_victim(struct database *db, int64_t now_s, struct victim *victim)
{
    double worst = 0;
    for (struct victim each = {0}; each.tier < HISTORY_TIERS; each.tier++) {
        int64_t bytes =
            database_run(db, "SELECT bytes FROM tiers WHERE tier = ?", VALUES(each.tier));
        double excess = (double)bytes / tier_shares[each.tier];
        if (excess > worst && find_oldest(db, now_s, &each)) {
            worst = excess;
            *victim = each;
        }
    }
    if (worst > 0)
        prefer_finer(db, now_s, victim);
    /* A quota so small that the tiles in progress fill it. */
    for (int tier = 0; worst == 0 && tier < HISTORY_TIERS; tier++) {
        victim->tier = tier;
        if (find_from(db, INT64_MIN, false, victim))
            return true;
    }
    return worst > 0;
}

static bool evict_tile(void *now_s, struct database *db, int64_t excess_bytes G_GNUC_UNUSED)
{
    struct victim victim = {0};
    if (!choose_victim(db, *(int64_t *)now_s, &victim))
        return false;
    rollup_tile(db, victim.tier, victim.tile, victim.grid);
    database_run(db, "DELETE FROM pieces WHERE tier = ? AND tile = ? AND band = ?",
                 VALUES(victim.tier, victim.tile, victim.grid));
    if (victim.tier == HISTORY_TIERS - 1)
        database_exec(db, "DELETE FROM bands WHERE id NOT IN (SELECT band FROM pieces);"
                          "DELETE FROM runs WHERE run NOT IN (SELECT run FROM bands)");
    return true;
}

bool quota_enforce(struct database *db, int64_t quota_bytes, int64_t now_s)
{
    return database_enforce_quota(db, quota_bytes, evict_tile, &now_s);
}

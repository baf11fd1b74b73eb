#include "features/history/store/summary.h"

#include <math.h>

#include "features/history/store/row.h"

static double read_time(struct database *db, const char *sql, int tier)
{
    double time_s = NAN;
    sqlite3_stmt *row = database_query(db, sql, VALUES(tier));
    while (database_next(db, row))
        if (sqlite3_column_type(row, 0) != SQLITE_NULL)
            time_s = (double)sqlite3_column_int64(row, 0);
    return time_s;
}

struct history_summary summary_read(struct database *db)
{
    static const char first[] = "SELECT min(from_s) FROM pieces WHERE tier = ?1 AND strip = 0"
                                " AND tile = (SELECT min(tile) FROM pieces WHERE tier = ?1)";
    static const char last[] = "SELECT max(to_s) FROM pieces WHERE tier = ?1 AND strip = 0"
                               " AND tile = (SELECT max(tile) FROM pieces WHERE tier = ?1)";
    struct history_summary summary = {.from_s = NAN, .to_s = NAN, .hidden_until_s = NAN};
    for (int tier = 0; tier < HISTORY_TIERS; tier++) {
        if (db) {
            summary.from_s = fmin(summary.from_s, read_time(db, first, tier));
            summary.to_s = fmax(summary.to_s, read_time(db, last, tier));
            summary.tiers[tier].bytes =
                database_run(db, "SELECT bytes FROM tiers WHERE tier = ?", VALUES(tier));
        }
        summary.tiers[tier].from_s = summary.from_s;
    }
    if (db)
        summary.bytes = database_bytes(db);
    return summary;
}

void summary_add_rows(struct history_summary *summary, const GPtrArray *rows)
{
    for (size_t i = 0; rows && i < rows->len; i++) {
        const struct history_row *row = rows->pdata[i];
        summary->from_s = fmin(summary->from_s, (double)row->time.start_s);
        summary->to_s = fmax(summary->to_s, (double)row_time_end_s(&row->time));
        for (int tier = row->grid.tier; tier < HISTORY_TIERS; tier++)
            summary->tiers[tier].from_s =
                fmin(summary->tiers[tier].from_s, (double)row->time.start_s);
    }
}

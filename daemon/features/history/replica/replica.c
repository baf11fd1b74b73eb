#include "features/history/replica/replica.h"

#include "features/history/store/quota.h"
#include "features/history/store/rollup.h"

enum {
    MAX_PERIODS = 1000, /* past that, the oldest gap is given up */
    /* Not listed among the runs, so nothing is hidden: the original has settled that. */
    REPLICA_RUN = 1,
};

struct history_replica {
    char *folder;
    struct database *db; /* NULL before the first period, and after a failure */
    int64_t quota_bytes;
};

struct history_replica *history_replica_create(const char *folder)
{
    return g_memdup2(&(struct history_replica){.folder = g_strdup(folder)},
                     sizeof(struct history_replica));
}

void history_replica_destroy(struct history_replica *replica)
{
    if (!replica)
        return;
    database_close(replica->db);
    g_free(replica->folder);
    g_free(replica);
}

static void add_new_rows(struct database *db, struct row_period period, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) new_rows = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++) {
        struct history_row *row = rows->pdata[i];
        int64_t end_s = row_time_end_s(&row->time);
        row->grid.run = REPLICA_RUN;
        if (end_s > period.from_s && end_s <= period.to_s &&
            !database_run(db, "SELECT 1 FROM copied WHERE from_s < ?1 AND to_s >= ?1",
                          VALUES(end_s)))
            g_ptr_array_add(new_rows, row);
    }
    rollup_add_rows(db, new_rows);
}

static void mark_copied(struct database *db, struct row_period period)
{
    sqlite3_stmt *touching = database_query(
        db, "DELETE FROM copied WHERE from_s <= ?2 AND to_s >= ?1 RETURNING from_s, to_s",
        VALUES(period.from_s, period.to_s));
    while (database_next(db, touching))
        period = (struct row_period){MIN(period.from_s, sqlite3_column_int64(touching, 0)),
                                     MAX(period.to_s, sqlite3_column_int64(touching, 1))};
    database_run(db, "INSERT INTO copied VALUES(?, ?)", VALUES(period.from_s, period.to_s));
}

static void add_period(struct database *db, struct row_period period)
{
    int64_t periods = database_run(db, "SELECT count(*) FROM copied", NO_VALUES);
    int64_t given_up_s =
        periods == 0 ? period.to_s - HISTORY_REPLICA_FIRST_S
        : periods >= MAX_PERIODS
            ? database_run(db, "SELECT from_s FROM copied ORDER BY 1 LIMIT 1, 1", NO_VALUES)
            : 0;
    if (given_up_s)
        mark_copied(db, (struct row_period){INT64_MIN, given_up_s});
    mark_copied(db, period);
}

/* Also gives the end of the latest period. */
static struct replica_gaps find_gaps(struct database *db, int64_t *latest_s)
{
    struct replica_gaps gaps = {0};
    sqlite3_stmt *row = database_query(db, "SELECT from_s, to_s FROM copied ORDER BY 1", NO_VALUES);
    for (bool is_first = true; database_next(db, row); is_first = false) {
        if (!is_first) {
            gaps.newest = (struct row_period){*latest_s, sqlite3_column_int64(row, 0)};
            gaps.total_s += gaps.newest.to_s - gaps.newest.from_s;
        }
        *latest_s = sqlite3_column_int64(row, 1);
    }
    return gaps;
}

static void remove_future(struct database *db, int64_t present_s)
{
    if (database_run(db, "SELECT max(to_s) FROM copied", NO_VALUES) <= present_s)
        return;
    for (int64_t grid = 0;
         (grid = database_run(db, "SELECT min(id) FROM bands WHERE id > ?", VALUES(grid)));)
        rollup_erase(db, grid, present_s, INT64_MAX);
    /* The original may have moved those rows into the pause before them. */
    int64_t last_s =
        database_run(db, "SELECT max(to_s) FROM pieces WHERE to_s <= ?", VALUES(present_s));
    database_run(db, "DELETE FROM copied WHERE from_s >= ?1 OR NOT ?1", VALUES(last_s));
    database_run(db, "UPDATE copied SET to_s = ?1 WHERE to_s > ?1", VALUES(last_s));
}

static struct database *begin(struct history_replica *replica, int64_t quota_bytes)
{
    if (replica->db && database_has_moved(replica->db))
        g_clear_pointer(&replica->db, database_close);
    if (!replica->db) {
        replica->db = database_open(&history_schema, replica->folder, 1);
        database_prepare(replica->db, NULL);
        replica->quota_bytes = 0;
    }
    if (quota_bytes != replica->quota_bytes)
        database_limit_log(replica->db, replica->quota_bytes = quota_bytes);
    database_begin(replica->db);
    return replica->db;
}

static bool commit(struct history_replica *replica, struct error *err)
{
    database_commit(replica->db);
    if (database_check(replica->db, err))
        return true;
    g_clear_pointer(&replica->db, database_close);
    return false;
}

bool history_replica_add(struct history_replica *replica, struct row_period period,
                         const GPtrArray *rows, int64_t present_s, int64_t quota_bytes,
                         struct replica_gaps *gaps, struct error *err)
{
    struct database *db = begin(replica, quota_bytes);
    remove_future(db, present_s);
    add_new_rows(db, period, rows);
    add_period(db, period);
    int64_t latest_s = period.to_s;
    *gaps = find_gaps(db, &latest_s);
    /* Merging a row of a coarse tier again for each period would add up its rounding errors. */
    rollup_tiles_except(db, latest_s - 1, gaps->total_s ? gaps->newest.to_s - 1 : latest_s - 1);
    quota_enforce(db, quota_bytes, latest_s);
    return commit(replica, err);
}

bool history_replica_trim(struct history_replica *replica, int64_t quota_bytes, int64_t now_s)
{
    bool has_more = quota_enforce(begin(replica, quota_bytes), quota_bytes, now_s);
    return commit(replica, &(struct error){0}) && has_more;
}

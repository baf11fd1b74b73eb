/* A store with three formats: numbers in units, then in tenths, then with an index as well. */
#pragma once

#include "storage/database.h"
#include "support/storage.h"

static inline void convert_to_tenths(struct database *db)
{
    database_run(db, "UPDATE numbers SET value = value * 10", NO_VALUES);
}

static const struct database_migration test_migrations[] = {
    {.sql = "CREATE TABLE numbers(value INT, padding BLOB)"},
    {.sql = "ALTER TABLE numbers ADD unit TEXT DEFAULT 'tenths'", .run = convert_to_tenths},
    {.sql = "CREATE INDEX by_value ON numbers(value)"},
};

static const struct database_schema old_schema = {"test", 7, test_migrations, 1,
                                                  .max_log_bytes = 1 << 20};
static const struct database_schema new_schema = {"test", 7, test_migrations, 3,
                                                  .max_log_bytes = 1 << 20};

static inline struct database *open_prepared(const struct database_schema *schema,
                                             const char *folder)
{
    struct database *db = database_open(schema, folder, 60);
    database_prepare(db, NULL);
    return db;
}

/* Format 1, with the numbers from 1 to `count`. */
static inline void create_old_file(const char *folder, int count, int padding_bytes)
{
    visit_files(folder, true);
    struct database *db = open_prepared(&old_schema, folder);
    database_run(db,
                 "WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
                 " INSERT INTO numbers SELECT i, zeroblob(?) FROM n",
                 VALUES(count, padding_bytes));
    assert_true(database_is_ok(db));
    database_close(db);
}

static inline int64_t sum_of(struct database *db)
{
    return database_run(db, "SELECT sum(value) FROM numbers", NO_VALUES);
}

static inline int64_t read_sum(const struct database_schema *schema, const char *folder)
{
    struct database *db = database_open_reader(schema, folder);
    assert_non_null(db);
    int64_t sum = sum_of(db);
    struct error err;
    if (!database_check(db, &err))
        fail_msg("%s", err.text);
    database_close(db);
    return sum;
}

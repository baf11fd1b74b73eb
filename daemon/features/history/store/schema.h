/* One connection to a receiver's history.db. One thread for each instance.
 *
 * The first failure sticks: after it every statement does nothing and gives no rows, and nothing is
 * committed. So a job runs to its end, and asks database_check once. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "base/error.h"

#define DATABASE_FILE "history.db"

struct database;

/* Makes the folder and the file if need be. A file that is damaged, newer or not a history is left
 * as it is. The caller owns the result, which may have failed already. */
struct database *database_open_writer(const char *folder, double patience_s);
/* Inside one transaction, so that all it reads belongs together. NULL if nothing is stored yet. */
struct database *database_open_reader(const char *folder);
/* Accepts NULL. */
void database_close(struct database *database);

/* The error names no path. It is ERROR_DEVICE if the file itself is unusable, so that trying again
 * is useless, and else ERROR_SYSTEM. */
bool database_check(const struct database *database, struct error *err);
bool database_is_sound(const struct database *database);
void database_report_damage(struct database *database);
/* Whether the file was deleted or renamed. */
bool database_has_moved(struct database *database);
struct chunk_codec *database_codec(struct database *database);

struct database_values {
    const int64_t *values;
    size_t count;
};

/* For a statement's first parameters. Others may be bound to the result of database_query. */
#define VALUES(...)                                                                                \
    ((struct database_values){(const int64_t[]){__VA_ARGS__},                                      \
                              sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)})
#define NO_VALUES ((struct database_values){0})

/* `sql` is static: the statement is kept for it, and starts afresh with each call. NULL after a
 * failure, which SQLite's bind and column functions accept. */
sqlite3_stmt *database_query(struct database *database, const char *sql,
                             struct database_values values);
/* Whether there is another row. */
bool database_next(struct database *database, sqlite3_stmt *statement);
/* Runs to the end, and returns the first column of the last row, or 0. */
int64_t database_finish(struct database *database, sqlite3_stmt *statement);
int64_t database_run(struct database *database, const char *sql, struct database_values values);
/* For statements that are not worth keeping. */
void database_script(struct database *database, const char *sql);

void database_begin(struct database *database);
void database_commit(struct database *database);

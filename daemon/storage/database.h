/* One connection to an SQLite file in WAL mode. One thread for each instance; every call may block
 * on the disk.
 *
 * The first error is sticky: after it every statement does nothing and returns no rows, and nothing
 * is committed. So a job runs to its end and calls database_check once. Errors name no path, since
 * guests see them. A file that is damaged, newer or another program's is *rejected*: the error is
 * ERROR_DEVICE, and the file is not written to, not even by a checkpoint. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"

struct database;

/* One step from a format to the next: `sql` and then `run`, either of which may be NULL. The step
 * and the new format number are one transaction, so a crash or a full disk leaves the file in the
 * format before. The log holds every page that a step changes, which needs that much free disk. A
 * released step never changes, and new files go through all of them. */
struct database_migration {
    const char *sql;
    void (*run)(struct database *db);
};

struct database_schema {
    const char *name;       /* of the file, without ".db"; at most 15 bytes */
    int32_t application_id; /* PRAGMA application_id */
    /* migrations[N] turns format N into N + 1, and an empty file has format 0. */
    const struct database_migration *migrations;
    int format; /* PRAGMA user_version, and so the number of migrations */
    /* May be NULL. Temporary views that let a reader use a file of the format before, so that it
     * can be read on a full or read-only disk, and is migrated only to be written. */
    const char *reader_views;
    /* The only table that is checked in a file of over 32 MiB; NULL checks every page. */
    const char *checked_table;
    int64_t max_log_bytes; /* the size at which the log is checkpointed, under a large quota */
};

/* ---- Opening. The caller owns each result, which may have an error already. ---- */

/* For writing. Creates the folder and an empty file if need be, and changes no existing one. */
struct database *database_open(const struct database_schema *schema, const char *folder,
                               double busy_timeout_s);
/* Checks the file's pages and migrates it. Call it before the first transaction. Gives up once the
 * monotonic clock passes *deadline_s, which another thread may change. That may be NULL. */
void database_prepare(struct database *db, const _Atomic double *deadline_s);
/* Reads one snapshot until it is closed. Returns NULL if nothing is stored yet. A file that still
 * needs a migration gives ERROR_DEVICE, without being rejected. */
struct database *database_open_reader(const struct database_schema *schema, const char *folder);
/* Rolls back an open transaction. Accepts NULL. */
void database_close(struct database *db);

/* The caller frees the result. */
char *database_path(const struct database_schema *schema, const char *folder);
/* The format that the file had when it was last looked at. */
int database_format(const struct database *db);
/* Whether the file was deleted or renamed. */
bool database_has_moved(struct database *db);
/* One object, such as a codec, that is created on first use and lives as long as the connection. */
void *database_attachment(struct database *db, void *(*create)(void), GDestroyNotify destroy);

/* ---- Errors ---- */

bool database_is_ok(const struct database *db);
/* Copies the error, if there is one. */
bool database_check(const struct database *db, struct error *err);
bool database_is_rejected(const struct database *db);
/* Rejects the file, for contents that cannot be right. */
void database_report_damage(struct database *db);
/* After a full disk or a lock that timed out: rolls back and clears the error. Returns false after
 * any other error, which needs a new connection. */
bool database_recover(struct database *db);
/* Describes an errno of the schema's files. Returns false. */
bool database_describe_errno(const struct database_schema *schema, int number, struct error *err);

/* ---- Statements ---- */

struct database_values {
    const int64_t *values;
    size_t count;
};

/* Integers for a statement's first parameters. Bind others to the result of database_query. */
#define VALUES(...)                                                                                \
    ((struct database_values){(const int64_t[]){__VA_ARGS__},                                      \
                              sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)})
#define NO_VALUES ((struct database_values){0})

/* `sql` must be static: the statement is cached by its address, and reset by each call. Returns
 * NULL after an error, which SQLite's bind and column functions accept. */
sqlite3_stmt *database_query(struct database *db, const char *sql, struct database_values values);
/* Steps, and returns whether there is a row. */
bool database_next(struct database *db, sqlite3_stmt *statement);
/* Steps to the end, and returns the first column of the last row, or 0. */
int64_t database_finish(struct database *db, sqlite3_stmt *statement);
/* database_query and then database_finish. */
int64_t database_run(struct database *db, const char *sql, struct database_values values);
/* Runs statements without caching them. Never pass it text from a user. */
void database_exec(struct database *db, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes the write lock, and rejects a file that a newer release has migrated meanwhile. */
void database_begin(struct database *db);
void database_commit(struct database *db);

/* ---- Size. A quota covers the file, its log and the log's index. ---- */

/* Of the file once the log is in it. */
int64_t database_bytes(struct database *db);
/* Outside a transaction, after opening and when the quota changes. */
void database_limit_log(struct database *db, int64_t quota_bytes);
/* Deletes some of the oldest data, towards `excess_bytes`. Returns false if none is left. */
typedef bool database_evict(void *context, struct database *db, int64_t excess_bytes);
/* Inside a transaction. Evicts and shrinks the file until it fits. Stops after a few megabytes, and
 * returns whether there may be more to do. */
bool database_enforce_quota(struct database *db, int64_t quota_bytes, database_evict *evict,
                            void *context);

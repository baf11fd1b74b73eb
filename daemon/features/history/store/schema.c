#include "features/history/store/schema.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "features/history/store/chunk_codec.h"

#define FORMAT_VERSION 1
#define APPLICATION_ID 1397770312 /* "SPHH" */

enum {
    READER_PATIENCE_MS = 2000,
    /* A larger file would hold up each start, so only its catalogue is checked. The levels have
     * checksums of their own. */
    MAX_WHOLLY_CHECKED_BYTES = 32 << 20,
};

/* clang-format off */
static const char schema[] =
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"
    "PRAGMA user_version = " G_STRINGIFY(FORMAT_VERSION) ";"
    "CREATE TABLE bands(id INTEGER PRIMARY KEY, bins INT, is_imported INT, tier INT,"
    "  start_hz REAL, bin_hz REAL, noise_bandwidth_hz REAL,"
    "  UNIQUE(start_hz, bin_hz, bins, noise_bandwidth_hz, is_imported, tier));"
    "CREATE TABLE pieces(id INTEGER PRIMARY KEY, tier INT, tile INT, band INT, strip INT,"
    "  is_rolled INT, from_s INT, to_s INT, row_s INT, bytes INT);"
    "CREATE INDEX pieces_by_place ON pieces(tier, tile, band, strip);"
    "CREATE INDEX pieces_to_roll ON pieces(tier, tile, band) WHERE is_rolled = 0;"
    "CREATE TABLE levels(id INTEGER PRIMARY KEY, times BLOB, mean BLOB, peak BLOB);"
    "CREATE TABLE tiers(tier INTEGER PRIMARY KEY, bytes INT);"
    "CREATE TABLE imported(block INT, bins INT, start_hz REAL, bin_hz REAL, seconds BLOB,"
    "  PRIMARY KEY(block, bins, start_hz, bin_hz)) WITHOUT ROWID;"
    "CREATE TRIGGER piece_added AFTER INSERT ON pieces BEGIN"
    "  INSERT INTO tiers VALUES(new.tier, new.bytes)"
    "    ON CONFLICT(tier) DO UPDATE SET bytes = bytes + new.bytes;"
    "END;"
    "CREATE TRIGGER piece_removed AFTER DELETE ON pieces BEGIN"
    "  UPDATE tiers SET bytes = bytes - old.bytes WHERE tier = old.tier;"
    "  DELETE FROM levels WHERE id = old.id;"
    "END;";
/* clang-format on */

struct database {
    sqlite3 *connection;
    GHashTable *statements;
    struct chunk_codec *codec;
    struct error failure;
};

/* ---- Failures ---- */

bool database_is_sound(const struct database *database)
{
    return database->failure.code == ERROR_NONE;
}

bool database_check(const struct database *database, struct error *err)
{
    if (!database_is_sound(database))
        *err = database->failure;
    return database_is_sound(database);
}

static void refuse_file(struct database *database, const char *fault)
{
    if (database_is_sound(database))
        error_set(&database->failure, ERROR_DEVICE,
                  DATABASE_FILE " %s, and is left untouched; move it away to start a new history",
                  fault);
}

void database_report_damage(struct database *database)
{
    refuse_file(database, "is damaged");
}

static void fail_with_errno(struct database *database, int number, const char *otherwise)
{
    const char *cause = number ? g_strerror(number) : otherwise;
    if (number == ENOSPC || number == EDQUOT || number == EFBIG)
        error_set(&database->failure, ERROR_SYSTEM, "the disk is full (%s)", cause);
    else if (number == EROFS || number == EACCES || number == EPERM)
        error_set(&database->failure, ERROR_SYSTEM, "the disk or folder is read-only (%s)", cause);
    else
        error_set(&database->failure, ERROR_SYSTEM, "cannot use " DATABASE_FILE ": %s", cause);
}

/* SQLite retries a file that it cannot make as read-only, and then knows only that it is absent. */
static int why_unwritable(struct database *database)
{
    int number = sqlite3_system_errno(database->connection);
    return number == ENOENT ? EACCES : number;
}

static bool note(struct database *database, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE ||
        !database_is_sound(database))
        return database_is_sound(database);
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
        result == SQLITE_CONSTRAINT)
        database_report_damage(database);
    else if (result == SQLITE_FULL)
        fail_with_errno(database, ENOSPC, NULL);
    else if (result == SQLITE_READONLY)
        error_set(&database->failure, ERROR_SYSTEM, "the disk or " DATABASE_FILE " is read-only");
    else if (result == SQLITE_BUSY)
        fail_with_errno(database, 0, "another program holds it locked");
    else if (result == SQLITE_CANTOPEN || result == SQLITE_IOERR)
        fail_with_errno(database, why_unwritable(database), sqlite3_errstr(result));
    else
        fail_with_errno(database, 0, sqlite3_errstr(result));
    return false;
}

/* ---- Statements ---- */

sqlite3_stmt *database_query(struct database *database, const char *sql,
                             struct database_values values)
{
    if (!database_is_sound(database))
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement) {
        if (!note(database, sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL)))
            return NULL;
        g_hash_table_insert(database->statements, (void *)sql, statement);
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    for (size_t i = 0; i < values.count; i++)
        sqlite3_bind_int64(statement, (int)i + 1, values.values[i]);
    return statement;
}

bool database_next(struct database *database, sqlite3_stmt *statement)
{
    if (!database_is_sound(database))
        return false;
    int result = sqlite3_step(statement);
    return note(database, result) && result == SQLITE_ROW;
}

int64_t database_finish(struct database *database, sqlite3_stmt *statement)
{
    int64_t value = 0;
    while (database_next(database, statement))
        value = sqlite3_column_int64(statement, 0);
    return value;
}

int64_t database_run(struct database *database, const char *sql, struct database_values values)
{
    return database_finish(database, database_query(database, sql, values));
}

void database_script(struct database *database, const char *sql)
{
    if (database_is_sound(database))
        note(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

void database_begin(struct database *database)
{
    database_run(database, "BEGIN IMMEDIATE", NO_VALUES);
}

/* A statement that is left at a row would keep the log from being reused. */
void database_commit(struct database *database)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, database->statements);
    for (void *statement; g_hash_table_iter_next(&each, NULL, &statement);)
        sqlite3_reset(statement);
    database_run(database, "COMMIT", NO_VALUES);
}

struct chunk_codec *database_codec(struct database *database)
{
    return database->codec;
}

/* ---- Opening ---- */

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static struct database *database_new(void)
{
    struct database *database = g_new0(struct database, 1);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    database->codec = chunk_codec_create();
    return database;
}

static void open_file(struct database *database, const char *path, int flags, int patience_ms)
{
    if (!database_is_sound(database) ||
        !note(database,
              sqlite3_open_v2(path, &database->connection, flags | SQLITE_OPEN_NOMUTEX, NULL)))
        return;
    sqlite3_busy_timeout(database->connection, patience_ms);
    /* With the log's files in place, the history can still be read from a read-only disk. */
    sqlite3_file_control(database->connection, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    database_script(database, "PRAGMA cache_size = -256"); /* KiB: the kernel caches the rest */
}

/* False for a file that is still empty, or after a failure. */
static bool has_schema(struct database *database)
{
    int64_t id = database_run(database, "PRAGMA application_id", NO_VALUES);
    int64_t version = database_run(database, "PRAGMA user_version", NO_VALUES);
    if (id == 0 && version == 0 &&
        database_run(database, "SELECT count(*) FROM sqlite_master", NO_VALUES) == 0)
        return false;
    if (version > FORMAT_VERSION)
        refuse_file(database, "was written by a newer version of spectrumd");
    else if (id != APPLICATION_ID || version < 1)
        refuse_file(database, "is not a history of spectrumd");
    return database_is_sound(database);
}

static void check_pages(struct database *database, const char *path)
{
    GStatBuf file;
    bool is_small = g_stat(path, &file) == 0 && file.st_size <= MAX_WHOLLY_CHECKED_BYTES;
    sqlite3_stmt *check = database_query(
        database, is_small ? "PRAGMA quick_check(1)" : "PRAGMA quick_check(pieces)", NO_VALUES);
    while (database_next(database, check))
        if (g_strcmp0((const char *)sqlite3_column_text(check, 0), "ok") != 0)
            database_report_damage(database);
}

static void create_schema(struct database *database)
{
    database_script(database, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    database_begin(database);
    if (!has_schema(database)) /* an import may have been quicker */
        database_script(database, schema);
    database_commit(database);
}

struct database *database_open_writer(const char *folder, double patience_s)
{
    struct database *database = database_new();
    g_autofree char *path = g_build_filename(folder, DATABASE_FILE, NULL);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        fail_with_errno(database, errno, "");
    open_file(database, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, (int)(patience_s * 1000));
    if (has_schema(database))
        check_pages(database, path);
    else
        create_schema(database);
    /* NORMAL syncs only at a checkpoint, which no power cut can tear. Debian's SQLite would
     * otherwise write zeros over all that is deleted. */
    database_script(database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                              "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
                              "PRAGMA journal_size_limit = 4194304");
    return database;
}

struct database *database_open_reader(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, DATABASE_FILE, NULL);
    GStatBuf file;
    if (g_stat(path, &file) != 0 || file.st_size == 0)
        return NULL;
    struct database *database = database_new();
    open_file(database, path, SQLITE_OPEN_READONLY, READER_PATIENCE_MS);
    database_script(database, "BEGIN");
    if (!has_schema(database) && database_is_sound(database))
        g_clear_pointer(&database, database_close);
    return database;
}

bool database_has_moved(struct database *database)
{
    int has_moved = 0;
    if (database_is_sound(database))
        sqlite3_file_control(database->connection, NULL, SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    g_hash_table_unref(database->statements);
    /* Closing would copy the log into the file. */
    if (database->connection && database->failure.code == ERROR_DEVICE)
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(database->connection);
    chunk_codec_destroy(database->codec);
    g_free(database);
}

#include "storage/database.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    PAGE_BYTES = 4096,
    LOG_INDEX_BYTES = 32768,
    READER_BUSY_TIMEOUT_S = 2,
    MAX_FULLY_CHECKED_BYTES = 32 << 20,
    STEPS_PER_DEADLINE_CHECK = 10000,
    MAX_EVICTIONS = 64,     /* in one transaction */
    MAX_FREED_PAGES = 1024, /* likewise */
};

struct database {
    const struct database_schema *schema;
    char *path;
    sqlite3 *connection;
    GHashTable *statements; /* by the address of their SQL */
    int format;
    bool is_checked, is_rejected, is_recoverable;
    struct error error;
    void *attachment;
    GDestroyNotify destroy_attachment;
};

/* ---- Errors ---- */

bool database_is_ok(const struct database *db)
{
    return db->error.code == ERROR_NONE;
}

bool database_check(const struct database *db, struct error *err)
{
    if (!database_is_ok(db))
        *err = db->error;
    return database_is_ok(db);
}

bool database_is_rejected(const struct database *db)
{
    return db->is_rejected;
}

static void reject(struct database *db, const char *reason)
{
    if (!database_is_ok(db))
        return;
    db->is_rejected = true;
    error_set(&db->error, ERROR_DEVICE,
              "%s.db %s, and is left untouched; move it away to start a new one", db->schema->name,
              reason);
}

void database_report_damage(struct database *db)
{
    reject(db, "is damaged");
}

static bool is_disk_full(int number)
{
    return number == ENOSPC || number == EDQUOT || number == EFBIG;
}

bool database_describe_errno(const struct database_schema *schema, int number, struct error *err)
{
    const char *cause = g_strerror(number);
    if (is_disk_full(number))
        return error_set(err, ERROR_SYSTEM, "the disk is full (%s)", cause);
    if (number == EROFS || number == EACCES || number == EPERM)
        return error_set(err, ERROR_SYSTEM, "the disk or folder is read-only (%s)", cause);
    return error_set(err, ERROR_SYSTEM, "cannot use %s.db: %s", schema->name, cause);
}

/* Returns 0 if the result did not come from a system call. */
static int errno_of(const struct database *db, int result)
{
    if (result != SQLITE_CANTOPEN && result != SQLITE_IOERR)
        return result == SQLITE_FULL ? ENOSPC : 0;
    if (sqlite3_extended_errcode(db->connection) == SQLITE_IOERR_WRITE)
        return errno; /* SQLite does not keep that of a failed commit */
    /* SQLite retries a file that it cannot create as read-only, and then finds it missing. */
    int number = sqlite3_system_errno(db->connection);
    return number == ENOENT ? EACCES : number;
}

static bool check_result(struct database *db, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || !database_is_ok(db))
        return database_is_ok(db);
    const char *name = db->schema->name;
    int number = errno_of(db, result);
    db->is_recoverable = result == SQLITE_BUSY || is_disk_full(number);
    /* The statements are fixed, so SQLITE_ERROR means a missing table or column. */
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
        result == SQLITE_CONSTRAINT)
        database_report_damage(db);
    else if (number)
        database_describe_errno(db->schema, number, &db->error);
    else if (result == SQLITE_READONLY)
        error_set(&db->error, ERROR_SYSTEM, "the disk or %s.db is read-only", name);
    else
        error_set(&db->error, ERROR_SYSTEM, "cannot use %s.db: %s", name,
                  result == SQLITE_BUSY ? "another program holds it locked"
                                        : sqlite3_errstr(result));
    return false;
}

/* ---- Statements ---- */

sqlite3_stmt *database_query(struct database *db, const char *sql, struct database_values values)
{
    if (!database_is_ok(db))
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (!statement) {
        if (!check_result(db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL)))
            return NULL;
        g_hash_table_insert(db->statements, (void *)sql, statement);
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    for (size_t i = 0; i < values.count; i++)
        sqlite3_bind_int64(statement, (int)i + 1, values.values[i]);
    return statement;
}

bool database_next(struct database *db, sqlite3_stmt *statement)
{
    if (!database_is_ok(db))
        return false;
    int result = sqlite3_step(statement);
    return check_result(db, result) && result == SQLITE_ROW;
}

int64_t database_finish(struct database *db, sqlite3_stmt *statement)
{
    int64_t value = 0;
    while (database_next(db, statement))
        value = sqlite3_column_int64(statement, 0);
    return value;
}

int64_t database_run(struct database *db, const char *sql, struct database_values values)
{
    return database_finish(db, database_query(db, sql, values));
}

void database_exec(struct database *db, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (database_is_ok(db))
        check_result(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

/* ---- Transactions ---- */

static void read_format(struct database *db)
{
    int64_t id = database_run(db, "PRAGMA application_id", NO_VALUES);
    db->format = (int)database_run(db, "PRAGMA user_version", NO_VALUES);
    if (id == 0 && db->format == 0 &&
        database_run(db, "SELECT count(*) FROM sqlite_schema", NO_VALUES) == 0)
        return;
    if (id != db->schema->application_id || db->format < 1)
        reject(db, "is damaged or belongs to another program");
    else if (db->format > db->schema->format)
        reject(db, "was written by a newer version of spectrumd");
}

void database_begin(struct database *db)
{
    database_run(db, "BEGIN IMMEDIATE", NO_VALUES);
    read_format(db);
}

/* A statement that is left at a row would keep the log from being reused. */
static void reset_statements(struct database *db)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, db->statements);
    for (void *statement; g_hash_table_iter_next(&each, NULL, &statement);)
        sqlite3_reset(statement);
}

void database_commit(struct database *db)
{
    reset_statements(db);
    database_run(db, "COMMIT", NO_VALUES);
}

bool database_recover(struct database *db)
{
    if (!db->is_recoverable)
        return false;
    db->is_recoverable = false;
    db->error = (struct error){0};
    reset_statements(db);
    if (!sqlite3_get_autocommit(db->connection)) /* SQLite may have rolled back by itself */
        database_run(db, "ROLLBACK", NO_VALUES);
    return database_is_ok(db);
}

/* ---- Opening ---- */

char *database_path(const struct database_schema *schema, const char *folder)
{
    return g_strdup_printf("%s/%s.db", folder, schema->name);
}

static int64_t file_bytes(const struct database *db)
{
    GStatBuf file;
    return g_stat(db->path, &file) == 0 ? file.st_size : 0;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static struct database *database_new(const struct database_schema *schema, const char *folder)
{
    struct database *db = g_new0(struct database, 1);
    db->schema = schema;
    db->path = database_path(schema, folder);
    db->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    return db;
}

/* A limit on file sizes then fails the write, instead of ending the process. Ignoring the signal
 * would not last, because OpenCL drivers install handlers of their own. */
static void block_file_size_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void open_file(struct database *db, int flags, double busy_timeout_s)
{
    block_file_size_signal();
    flags |= SQLITE_OPEN_NOMUTEX;
    if (!database_is_ok(db) ||
        !check_result(db, sqlite3_open_v2(db->path, &db->connection, flags, NULL)))
        return;
    sqlite3_busy_timeout(db->connection, (int)(busy_timeout_s * 1000));
    /* SQLite can read from a read-only disk only if the log's files are there already. */
    sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    /* The cache is in KiB: the kernel caches the rest. */
    database_exec(db, "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -256; BEGIN");
    read_format(db);
}

struct database *database_open(const struct database_schema *schema, const char *folder,
                               double busy_timeout_s)
{
    struct database *db = database_new(schema, folder);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        database_describe_errno(schema, errno, &db->error);
    open_file(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, busy_timeout_s);
    database_commit(db);
    if (database_is_ok(db) && sqlite3_db_readonly(db->connection, "main"))
        check_result(db, SQLITE_READONLY);
    return db;
}

struct database *database_open_reader(const struct database_schema *schema, const char *folder)
{
    struct database *db = database_new(schema, folder);
    if (file_bytes(db) > 0)
        open_file(db, SQLITE_OPEN_READONLY, READER_BUSY_TIMEOUT_S);
    if (database_is_ok(db) && db->format == 0)
        g_clear_pointer(&db, database_close);
    else if (database_is_ok(db) && db->format == schema->format - 1 && schema->reader_views)
        database_exec(db, "%s", schema->reader_views);
    else if (database_is_ok(db) && db->format < schema->format)
        error_set(&db->error, ERROR_DEVICE,
                  "%s.db has not been upgraded to this version's format yet; try again later",
                  schema->name);
    return db;
}

void database_close(struct database *db)
{
    if (!db)
        return;
    g_hash_table_unref(db->statements);
    if (db->connection && (!db->is_checked || db->is_rejected))
        sqlite3_db_config(db->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(db->connection);
    if (db->attachment)
        db->destroy_attachment(db->attachment);
    g_free(db->path);
    g_free(db);
}

int database_format(const struct database *db)
{
    return db->format;
}

bool database_has_moved(struct database *db)
{
    int has_moved = 0;
    if (database_is_ok(db))
        sqlite3_file_control(db->connection, NULL, SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved;
}

void *database_attachment(struct database *db, void *(*create)(void), GDestroyNotify destroy)
{
    if (!db->attachment)
        db->attachment = create();
    db->destroy_attachment = destroy;
    return db->attachment;
}

/* ---- Checking and migrating ---- */

static void check_pages(struct database *db)
{
    bool is_partial = db->schema->checked_table && file_bytes(db) > MAX_FULLY_CHECKED_BYTES;
    sqlite3_stmt *check =
        database_query(db,
                       is_partial ? "SELECT quick_check = 'ok' FROM pragma_quick_check(?) LIMIT 1"
                                  : "SELECT quick_check = 'ok' FROM pragma_quick_check(1)",
                       NO_VALUES);
    if (is_partial)
        sqlite3_bind_text(check, 1, db->schema->checked_table, -1, SQLITE_STATIC);
    if (!database_finish(db, check))
        database_report_damage(db);
    db->is_checked = database_is_ok(db);
}

static void migrate_one_step(struct database *db)
{
    database_begin(db);
    /* Another process may have done the step while this one waited for the lock. A new file takes
     * all steps at once, so that no reader finds it outdated. */
    int end = db->format == 0 ? db->schema->format : MIN(db->format + 1, db->schema->format);
    for (int format = db->format; database_is_ok(db) && format < end; format++) {
        const struct database_migration *step = &db->schema->migrations[format];
        if (db->format > 0)
            log_info("upgrading %s to format %d", db->path, format + 1);
        if (step->sql)
            database_exec(db, "%s", step->sql);
        if (step->run)
            step->run(db);
        database_exec(db, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                      db->schema->application_id, format + 1);
    }
    database_commit(db);
    read_format(db);
}

static int is_past(void *deadline_s)
{
    return deadline_s && clock_monotonic_s() > *(const _Atomic double *)deadline_s;
}

void database_prepare(struct database *db, const _Atomic double *deadline_s)
{
    if (!database_is_ok(db))
        return;
    sqlite3_progress_handler(db->connection, STEPS_PER_DEADLINE_CHECK, is_past, (void *)deadline_s);
    check_pages(db);
    if (db->format == 0)
        database_exec(db, "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL", PAGE_BYTES);
    /* NORMAL syncs only at checkpoints: a power cut loses the newest commits, but tears none.
     * Debian's SQLite would by default write zeros over all that is deleted. */
    database_exec(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                      "PRAGMA secure_delete = OFF");
    database_limit_log(db, INT64_MAX);
    while (database_is_ok(db) && db->format < db->schema->format)
        migrate_one_step(db);
    sqlite3_progress_handler(db->connection, 0, NULL, NULL);
}

/* ---- Size ---- */

int64_t database_bytes(struct database *db)
{
    return database_run(db, "PRAGMA page_count", NO_VALUES) *
           database_run(db, "PRAGMA page_size", NO_VALUES);
}

static int64_t checkpoint_pages(const struct database *db, int64_t quota_bytes)
{
    return MAX(MIN(quota_bytes / 8, db->schema->max_log_bytes) / PAGE_BYTES, 1);
}

void database_limit_log(struct database *db, int64_t quota_bytes)
{
    int pages = (int)checkpoint_pages(db, quota_bytes);
    database_exec(db, "PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d", pages,
                  (pages + pages / 4) * PAGE_BYTES);
}

static int64_t free_pages(struct database *db)
{
    return database_run(db, "PRAGMA freelist_count", NO_VALUES);
}

bool database_enforce_quota(struct database *db, int64_t quota_bytes, database_evict *evict,
                            void *context)
{
    /* The log can overshoot its checkpoint by one transaction, so twice that is set aside. */
    int64_t log_pages = 2 * checkpoint_pages(db, quota_bytes);
    int64_t max_pages = (quota_bytes - LOG_INDEX_BYTES) / PAGE_BYTES - log_pages;
    int64_t excess_pages = database_run(db, "PRAGMA page_count", NO_VALUES) - max_pages;
    /* The next batches reuse some free pages, so the file seldom has to grow and shrink. */
    int64_t wanted_pages = excess_pages + log_pages / 4;
    for (int evictions = 0; evictions < MAX_EVICTIONS; evictions++) {
        int64_t missing_pages = wanted_pages - free_pages(db);
        if (missing_pages > 0 && evict(context, db, missing_pages * PAGE_BYTES))
            continue;
        int64_t pages = MIN(MIN(excess_pages, free_pages(db)), MAX_FREED_PAGES);
        if (pages > 0)
            database_exec(db, "PRAGMA incremental_vacuum(%d)", (int)pages);
        return database_is_ok(db) && pages == MAX_FREED_PAGES;
    }
    return database_is_ok(db);
}

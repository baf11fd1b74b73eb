#include "features/notes/store.h"

#include <math.h>

#include "storage/database.h"

#define COLUMNS "id, time, frequency_hz, text"

enum {
    BUSY_TIMEOUT_S = 2
};

static const struct database_migration migrations[] = {
    {.sql = "CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL,"
            " frequency_hz REAL, text TEXT)"}};

static const struct database_schema schema = {.name = "notes",
                                              .application_id = 0x53704e6f, /* "SpNo" */
                                              .migrations = migrations,
                                              .format = G_N_ELEMENTS(migrations),
                                              .max_log_bytes = 1 << 16};

static void read_row(sqlite3_stmt *row, struct note *note)
{
    const char *text = (const char *)sqlite3_column_text(row, 3);
    note->id = sqlite3_column_int64(row, 0);
    note->time_s = sqlite3_column_double(row, 1);
    note->frequency_hz =
        sqlite3_column_type(row, 2) == SQLITE_NULL ? NAN : sqlite3_column_double(row, 2);
    g_strlcpy(note->text, text ? text : "", sizeof note->text);
    /* Cairo draws nothing more after text that is not UTF-8. */
    const char *end;
    g_utf8_validate(note->text, -1, &end);
    note->text[end - note->text] = '\0';
}

GArray *notes_read(const char *folder, struct note_filter filter, struct error *err)
{
    g_autoptr(GArray) notes = g_array_new(false, false, sizeof(struct note));
    struct database *db = database_open_reader(&schema, folder);
    if (!db)
        return g_steal_pointer(&notes);
    sqlite3_stmt *rows = database_query(db,
                                        "SELECT " COLUMNS " FROM notes WHERE time BETWEEN ?2 AND ?3"
                                        " AND ifnull(frequency_hz BETWEEN ?4 AND ?5, 1)"
                                        " ORDER BY time, id LIMIT ?1",
                                        VALUES(NOTES_MAX));
    const double ends[] = {filter.from_s, filter.to_s, filter.start_hz, filter.stop_hz};
    for (int i = 0; i < (int)G_N_ELEMENTS(ends); i++)
        sqlite3_bind_double(rows, 2 + i, ends[i]);
    for (struct note note; database_next(db, rows); g_array_append_val(notes, note))
        read_row(rows, &note);
    bool ok = database_check(db, err);
    database_close(db);
    return ok ? g_steal_pointer(&notes) : NULL;
}

/* Runs a statement that returns the note's row. Its parameters are `number`, `fields`, and the
 * note's time, frequency and text. Where there is no row, `err` is left as the caller set it. */
static bool write_note(const char *folder, const char *sql, int64_t number, unsigned fields,
                       struct note *note, struct error *err)
{
    struct database *db = database_open(&schema, folder, BUSY_TIMEOUT_S);
    database_prepare(db, NULL);
    /* A note may be about a breaker that is switched off next. */
    database_exec(db, "PRAGMA synchronous = FULL");
    database_begin(db);
    sqlite3_stmt *statement = database_query(db, sql, VALUES(number, fields));
    sqlite3_bind_double(statement, 3, note->time_s);
    sqlite3_bind_double(statement, 4, note->frequency_hz); /* NAN becomes NULL */
    sqlite3_bind_text(statement, 5, note->text, -1, SQLITE_TRANSIENT);
    bool has_row = database_next(db, statement);
    if (has_row)
        read_row(statement, note);
    database_commit(db);
    bool ok = database_check(db, err) && has_row;
    database_close(db);
    return ok;
}

bool notes_add(const char *folder, struct note *note, struct error *err)
{
    error_set(err, ERROR_CONFLICT, "a receiver keeps at most %d notes; delete one first",
              NOTES_MAX);
    return write_note(folder,
                      "INSERT INTO notes SELECT NULL, ?3, ?4, ?5"
                      " WHERE (SELECT count(*) FROM notes) < ?1 RETURNING " COLUMNS,
                      NOTES_MAX, 0, note, err);
}

bool notes_change(const char *folder, struct note *note, unsigned fields, struct error *err)
{
    G_STATIC_ASSERT(NOTE_TIME == 1 && NOTE_FREQUENCY == 2 && NOTE_TEXT == 4);
    error_set(err, ERROR_NOT_FOUND, "there is no such note");
    return write_note(folder,
                      "UPDATE notes SET time = iif(?2 & 1, ?3, time),"
                      " frequency_hz = iif(?2 & 2, ?4, frequency_hz), text = iif(?2 & 4, ?5, text)"
                      " WHERE id = ?1 RETURNING " COLUMNS,
                      note->id, fields, note, err);
}

bool notes_delete(const char *folder, struct note *note, struct error *err)
{
    error_set(err, ERROR_NOT_FOUND, "there is no such note");
    return write_note(folder, "DELETE FROM notes WHERE id = ?1 RETURNING " COLUMNS, note->id, 0,
                      note, err);
}

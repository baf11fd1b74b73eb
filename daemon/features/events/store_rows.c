#include "features/events/store_rows.h"

#include <math.h>
#include <string.h>

static const char format_1[] =
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL, duration_s REAL, frequency_hz REAL,"
    " bandwidth_hz REAL, peak_dbfs REAL, peak_hz REAL, snr_db REAL, truncated INTEGER, rules TEXT);"
    "CREATE TABLE spans (block INTEGER PRIMARY KEY, from_time REAL, to_time REAL);"
    "CREATE TABLE counter (next_id INTEGER);"
    "INSERT INTO counter VALUES (1);";

/* clang-format off */
#define FORMAT_2_COLUMNS(COLUMN)                                                                   \
    COLUMN("clipping", "INTEGER") COLUMN("gain_db", "REAL") COLUMN("calibration_db", "REAL")       \
    COLUMN("capture", "INTEGER") COLUMN("capture_truncated", "INTEGER")                            \
    COLUMN("modulation", "INTEGER") COLUMN("coding", "INTEGER") COLUMN("symbol_rate_hz", "REAL")   \
    COLUMN("deviation_hz", "REAL") COLUMN("levels", "INTEGER") COLUMN("carrier_hz", "REAL")        \
    COLUMN("pulse_widths_s", "BLOB") COLUMN("gap_widths_s", "BLOB") COLUMN("flex", "TEXT")         \
    COLUMN("messages", "TEXT") COLUMN("emitter", "INTEGER")                                        \
    COLUMN("channel_capture", "INTEGER") COLUMN("recorded", "INTEGER")
#define ADD_COLUMN(name, type) "ALTER TABLE events ADD " name " " type ";"
#define NULL_COLUMN(name, type) ", NULL AS " name
#define PARAMETER(name, type) ", ?"

static const char format_2[] =
    FORMAT_2_COLUMNS(ADD_COLUMN)
    "CREATE INDEX by_emitter ON events (emitter) WHERE emitter NOT NULL;"
    "CREATE TABLE hours (hour INTEGER PRIMARY KEY, count INTEGER, first_id INTEGER);"
    /* Row by row, since GROUP BY would sort the whole table in a temporary file. */
    "INSERT INTO hours SELECT " EVENT_HOUR("") ", 1, id FROM events WHERE true ORDER BY id"
    " ON CONFLICT DO UPDATE SET count = count + 1;"
    "CREATE TRIGGER count_added AFTER INSERT ON events BEGIN"
    " INSERT INTO hours VALUES (" EVENT_HOUR("new.") ", 1, new.id)"
    " ON CONFLICT DO UPDATE SET count = count + 1; END;"
    "CREATE TRIGGER count_deleted AFTER DELETE ON events BEGIN"
    " UPDATE hours SET count = count - 1, first_id = old.id WHERE hour = " EVENT_HOUR("old.") "; END;";

static const char format_1_as_2[] =
    "CREATE TEMP VIEW events AS SELECT *" FORMAT_2_COLUMNS(NULL_COLUMN) " FROM main.events";

static const char insertion[] =
    "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
    FORMAT_2_COLUMNS(PARAMETER) ")";
/* clang-format on */

/* The first column of each run that is read and written together. */
enum column {
    COLUMN_ID,
    COLUMN_TIME,
    COLUMN_RULES = 9,
    COLUMN_CLIPPING,
    COLUMN_MODULATION = 15,
    COLUMN_PULSE_WIDTHS = 21,
    COLUMN_GAP_WIDTHS,
    COLUMN_FLEX,
    COLUMN_MESSAGES,
    COLUMN_EMITTER,
};

static const struct database_migration migrations[] = {{.sql = format_1}, {.sql = format_2}};

const struct database_schema events_schema = {.name = "events",
                                              .application_id = 0x53704576, /* "SpEv" */
                                              .migrations = migrations,
                                              .format = G_N_ELEMENTS(migrations),
                                              .max_log_bytes = 1 << 20,
                                              .reader_views = format_1_as_2};

static void bind_numbers(sqlite3_stmt *insert, enum column first, const double *values,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        sqlite3_bind_double(insert, (int)(first + i) + 1, values[i]);
}

#define BIND_NUMBERS(insert, first, ...)                                                           \
    bind_numbers(insert, first, (const double[]){__VA_ARGS__},                                     \
                 sizeof(double[]){__VA_ARGS__} / sizeof(double))

static void bind_text(sqlite3_stmt *insert, enum column column, const char *text)
{
    sqlite3_bind_text(insert, (int)column + 1, text, -1, SQLITE_STATIC);
}

static void bind_widths(sqlite3_stmt *insert, enum column column, const float *widths_s, int count)
{
    sqlite3_bind_blob(insert, (int)column + 1, widths_s, count * (int)sizeof(float), SQLITE_STATIC);
}

void event_row_insert(struct database *db, const struct event_record *record)
{
    const struct event *event = &record->event;
    const struct findings *found = &record->findings;
    sqlite3_stmt *insert = database_query(db, insertion, VALUES((int64_t)record->id));
    /* SQLite stores whole numbers in half the space, and NAN as NULL. */
    BIND_NUMBERS(insert, COLUMN_TIME, event->time_s, event->duration_s, round(event->frequency_hz),
                 round(event->bandwidth_hz), event->peak_dbfs, round(event->peak_hz), event->snr_db,
                 event->is_truncated);
    bind_text(insert, COLUMN_RULES, record->rules);
    BIND_NUMBERS(insert, COLUMN_CLIPPING, event->clipping, event->tuning.gain_db,
                 event->tuning.calibration_db, (double)record->capture,
                 record->is_capture_truncated);
    BIND_NUMBERS(insert, COLUMN_MODULATION, found->modulation, found->coding, found->symbol_rate_hz,
                 round(found->deviation_hz), found->levels, round(found->carrier_hz));
    bind_widths(insert, COLUMN_PULSE_WIDTHS, found->pulse_widths_s, found->pulse_width_count);
    bind_widths(insert, COLUMN_GAP_WIDTHS, found->gap_widths_s, found->gap_width_count);
    bind_text(insert, COLUMN_FLEX, found->flex);
    bind_text(insert, COLUMN_MESSAGES, record->messages);
    BIND_NUMBERS(insert, COLUMN_EMITTER, record->emitter ? (double)record->emitter : NAN,
                 (double)record->channel_capture, record->is_recorded);
    database_finish(db, insert);
}

static double column_or(sqlite3_stmt *row, int column, double absent)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? absent
                                                           : sqlite3_column_double(row, column);
}

/* An index into NULL-terminated names, or 0 for a value that this release does not know. */
static int read_choice(sqlite3_stmt *row, int column, const char *const *names)
{
    int index = sqlite3_column_int(row, column);
    return index > 0 && (guint)index < g_strv_length((char **)names) ? index : 0;
}

static uint8_t read_widths(sqlite3_stmt *row, enum column column, float *widths_s)
{
    const void *blob = sqlite3_column_blob(row, column);
    size_t count = (size_t)sqlite3_column_bytes(row, column) / sizeof(float);
    count = MIN(count, FINDINGS_MAX_WIDTHS);
    if (count > 0)
        memcpy(widths_s, blob, count * sizeof(float));
    return (uint8_t)count;
}

static struct findings read_findings(sqlite3_stmt *row)
{
    struct findings found = {.modulation = read_choice(row, COLUMN_MODULATION, modulation_names),
                             .coding = read_choice(row, COLUMN_MODULATION + 1, coding_names),
                             .symbol_rate_hz = sqlite3_column_double(row, COLUMN_MODULATION + 2),
                             .deviation_hz = sqlite3_column_double(row, COLUMN_MODULATION + 3),
                             .levels = (uint8_t)sqlite3_column_int(row, COLUMN_MODULATION + 4),
                             .carrier_hz = sqlite3_column_double(row, COLUMN_MODULATION + 5)};
    found.pulse_width_count = read_widths(row, COLUMN_PULSE_WIDTHS, found.pulse_widths_s);
    found.gap_width_count = read_widths(row, COLUMN_GAP_WIDTHS, found.gap_widths_s);
    const char *flex = (const char *)sqlite3_column_text(row, COLUMN_FLEX);
    g_strlcpy(found.flex, flex ? flex : "", sizeof found.flex);
    return found;
}

struct event_record event_row_read(sqlite3_stmt *row)
{
    uint64_t id = (uint64_t)sqlite3_column_int64(row, COLUMN_ID);
    return (struct event_record){
        .id = id,
        .event = {.time_s = sqlite3_column_double(row, COLUMN_TIME),
                  .duration_s = sqlite3_column_double(row, COLUMN_TIME + 1),
                  .frequency_hz = sqlite3_column_double(row, COLUMN_TIME + 2),
                  .bandwidth_hz = sqlite3_column_double(row, COLUMN_TIME + 3),
                  .peak_dbfs = sqlite3_column_double(row, COLUMN_TIME + 4),
                  .peak_hz = sqlite3_column_double(row, COLUMN_TIME + 5),
                  .snr_db = sqlite3_column_double(row, COLUMN_TIME + 6),
                  .is_truncated = sqlite3_column_int(row, COLUMN_TIME + 7),
                  .clipping =
                      (enum event_clipping)column_or(row, COLUMN_CLIPPING, CLIPPING_UNKNOWN),
                  .tuning = {.gain_db = column_or(row, COLUMN_CLIPPING + 1, NAN),
                             .calibration_db = column_or(row, COLUMN_CLIPPING + 2, NAN)}},
        .rules = (const char *)sqlite3_column_text(row, COLUMN_RULES),
        .capture = (uint64_t)column_or(row, COLUMN_CLIPPING + 3, (double)id),
        .is_capture_truncated = sqlite3_column_int(row, COLUMN_CLIPPING + 4),
        .findings = read_findings(row),
        .messages = (const char *)sqlite3_column_text(row, COLUMN_MESSAGES),
        .emitter = (uint64_t)sqlite3_column_int64(row, COLUMN_EMITTER),
        .channel_capture = (uint64_t)sqlite3_column_int64(row, COLUMN_EMITTER + 1),
        .is_recorded = sqlite3_column_int(row, COLUMN_EMITTER + 2)};
}

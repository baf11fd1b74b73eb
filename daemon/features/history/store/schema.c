#include "features/history/store/schema.h"

static const char format_1[] =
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

/* No chunk is rewritten, so this takes a moment and little room, whatever the file's size. The old
 * recordings become run 0, but for any that a wrong clock has put in the future. */
static const char format_2[] =
    "ALTER TABLE bands RENAME TO old_bands;"
    "CREATE TABLE bands(id INTEGER PRIMARY KEY, bins INT, is_imported INT, tier INT,"
    "  start_hz REAL, bin_hz REAL, noise_bandwidth_hz REAL, gain_db REAL, calibration_db REAL,"
    "  basis INT, run INT);"
    "INSERT INTO bands SELECT *, NULL, NULL, 0, 0 FROM old_bands;"
    "DROP TABLE old_bands;"
    "CREATE INDEX bands_by_run ON bands(run, start_hz);"
    "ALTER TABLE levels ADD COLUMN shares BLOB;"
    "CREATE TABLE runs(id INTEGER PRIMARY KEY, run INT UNIQUE, from_s INT, to_s INT,"
    "  ahead_from_s INT);"
    "INSERT INTO runs SELECT NULL, 0, min(from_s), max(to_s), NULL FROM pieces"
    "  WHERE to_s <= unixepoch() AND band IN (SELECT id FROM bands WHERE NOT is_imported)"
    "  HAVING count(*) > 0;"
    "CREATE TABLE imported_by_run(block INT, bins INT, start_hz REAL, bin_hz REAL, run INT,"
    "  seconds BLOB, PRIMARY KEY(block, bins, start_hz, bin_hz, run)) WITHOUT ROWID;"
    "CREATE TABLE copied(from_s INTEGER PRIMARY KEY, to_s INT);";

static const char format_1_as_2[] =
    "CREATE TEMP VIEW bands AS"
    "  SELECT *, NULL AS gain_db, NULL AS calibration_db, 0 AS basis, 0 AS run FROM main.bands;"
    "CREATE TEMP VIEW runs(id, run, from_s, to_s, ahead_from_s) AS SELECT 0, 0, 0, 0, 0 WHERE 0;";

static const struct database_migration migrations[] = {{.sql = format_1}, {.sql = format_2}};

const struct database_schema history_schema = {.name = "history",
                                               .application_id = 0x53504848, /* "SPHH" */
                                               .migrations = migrations,
                                               .format = G_N_ELEMENTS(migrations),
                                               .reader_views = format_1_as_2,
                                               .checked_table = "pieces",
                                               .max_log_bytes = 4 << 20};

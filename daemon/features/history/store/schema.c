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

static const struct database_migration migrations[] = {{.sql = format_1}};

const struct database_schema history_schema = {.name = "history",
                                               .application_id = 0x53504848, /* "SPHH" */
                                               .migrations = migrations,
                                               .format = G_N_ELEMENTS(migrations),
                                               .checked_table = "pieces",
                                               .max_log_bytes = 4 << 20};

/* Rows of a history as bytes, to pass between daemons. Any thread.
 *
 * The bytes are a little-endian GVariant of type a(ddudddyaya(ayayay)). Each element has up to 60
 * rows of one grid: start_hz, bin_hz, bins, noise_bandwidth_hz, gain_db, calibration_db, the
 * occupancy_basis, the rows' times, and for each strip of 2048 bins its means, peaks and shares.
 * The blobs are those of store/chunk_codec.h, and the shares are empty without a basis. */
#pragma once

#include "features/history/store/row.h"

enum {
    ROW_CODEC_MAX_CELLS = HISTORY_MAX_BINS, /* bins of all rows together */
    ROW_CODEC_MAX_ROWS = 2 * TILE_ROWS,
};

/* Sorts the list of history_row, which must be within the limits. The caller owns the result. */
GBytes *row_codec_encode(GPtrArray *rows);
/* Trusts nothing. Returns a list of history_row, which the caller owns, or NULL. */
GPtrArray *row_codec_decode(GBytes *bytes, struct error *err);

/* A view of the history in each of the route's formats. Any thread. The caller owns each result. */
#pragma once

#include "base/error.h"
#include "features/history/store/view.h"

/* Names by history_trace, NULL-terminated. */
extern const char *const format_trace_names[];

GBytes *format_json(const struct history_view *view, enum history_trace trace);
/* rtl_power's layout. The time is the row's end, the count of samples is 1, and the last level is
 * repeated. Gaps are left out, so each run of recorded bins is a line of its own. */
GBytes *format_csv(const struct history_view *view, GTimeZone *zone);
/* Little-endian:
 *
 *    0  u8 * 3   version, 1; trace, 1 mean or 2 peak; unit, 0 dBFS, 1 dB or 2 dBm
 *    4  u32 * 3  offset of the payload; rows; bins
 *   16  f64 * 4  from, row_s, start_hz, bin_hz
 *   48  f32 * 2  base and step in dB. Levels over 127 dB below the highest are raised.
 *   56  f32 * 2  for each row, its gain and calibration in dB, NaN where unknown
 *  then zlib     a byte for each cell: 0 for a gap, else the level is base + byte * step */
GBytes *format_binary(const struct history_view *view, enum history_trace trace);
/* `notes` holds struct note, and may be NULL. */
GBytes *format_png(const struct history_view *view, enum history_trace trace, const char *id,
                   GTimeZone *zone, const GArray *notes, struct error *err);

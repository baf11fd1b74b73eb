/* One line of a log: date, time, low Hz, high Hz, step Hz, samples, and a level in dB for each bin.
 * rtl_power's repeated last column is left out. Any thread. */
#pragma once

#include <glib.h>

#include "base/bins.h"
#include "features/history/powerlog/datetime.h"
#include "features/history/powerlog/lines.h"

enum {
    HOP_MAX_LEVELS = 1 << 22
};

/* Which program's conventions a line follows. */
enum logger {
    LOGGER_RTL_POWER,
    LOGGER_SOAPY_POWER,  /* its times are UTC */
    LOGGER_HACKRF_SWEEP, /* its edges are those of its outer bins, so `bins` lie half a step low */
};

struct hop {
    uint64_t line;
    double wall_s;
    double low_hz, high_hz; /* as written */
    struct bins bins;
    enum logger logger;
    bool has_extra_column; /* as rtl_power's lines do, whose sweeps have one time stamp each */
};

enum hop_status {
    HOP_READ,
    HOP_BLANK,
    HOP_TEXT,      /* a title, a header or a program's message */
    HOP_DAMAGED,   /* looks like data, but cannot be trusted */
    HOP_AMBIGUOUS, /* its date is, and so the whole log is refused */
};

/* Fills *hop, and the floats of `levels_db` with NAN for no value. From HOP_TEXT on, `cause` says
 * what is wrong. */
enum hop_status hop_read(const struct line *line, enum date_order *order, struct hop *hop,
                         GArray *levels_db, struct error *cause);

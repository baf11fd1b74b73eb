/* Reads the CSV logs of rtl_power, soapy_power and hackrf_sweep, a sweep at a time, in memory that
 * does not grow with their length. One thread.
 *
 * Each line is one hop (hop.h), and the hops of a sweep become one row (assembler.h). Times are
 * local, in the zone that TZ names (local_time.h), but for soapy_power's, which are UTC. A time
 * stamp ends its row, which lasts as long as the log's interval there, so pauses stay gaps; a lone
 * row lasts 1 s. Blank lines and titles above the data are ignored. A cut or garbled line, or a
 * message between the lines, is skipped and counted. */
#pragma once

#include "base/bins.h"
#include "features/history/powerlog/datetime.h"

struct powerlog_row {
    double end_s;      /* UTC */
    double duration_s; /* the log's interval there, which leaves its pauses as gaps */
    struct bins bins;
    const float *levels_db; /* NAN for no value. Borrowed until the next call; NULL at the end. */
    /* What these would be by rtl_power's conventions. The end is NAN if there is no such time. */
    double plain_end_s, plain_start_hz;
};

/* What has been read so far. */
struct powerlog_report {
    uint64_t bytes_read;
    uint64_t fingerprint; /* of the first line, in any zone and however the file was saved */
    bool has_utc;         /* some times were read as UTC */
    uint64_t lines_skipped;
    struct error first_skip; /* its line and cause */
    bool is_hour_in_doubt;   /* the log began in a repeated hour, and the first was assumed */
};

struct powerlog;

/* Borrows the descriptor. The caller owns the result. Errors are worded to follow the file's name.
 */
struct powerlog *powerlog_open(int fd, enum date_order order, struct error *err);
/* Accepts NULL. */
void powerlog_close(struct powerlog *log);

/* Skips and counts damaged lines, but fails if there is nothing else. A failure comes only after
 * the rows before it. */
bool powerlog_next(struct powerlog *log, struct powerlog_row *row, struct error *err);
const struct powerlog_report *powerlog_report(struct powerlog *log);

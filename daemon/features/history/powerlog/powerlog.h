/* Reads the CSV logs of rtl_power and soapy_power, a sweep at a time, in memory that does not grow
 * with their length. Times are local, as TZ says. One thread. */
#pragma once

#include "base/bins.h"
#include "features/history/powerlog/datetime.h"

struct powerlog_row {
    double end_s;      /* UTC */
    double duration_s; /* the log's interval there, which leaves its pauses as gaps */
    struct bins bins;
    const float *levels_db; /* NAN for no value. Borrowed until the next call; NULL at the end. */
};

/* So far. */
struct powerlog_report {
    uint64_t bytes_read;
    uint64_t lines_skipped;
    struct error first_skip; /* its line and cause */
    bool is_hour_in_doubt;   /* the log began in a repeated hour, and the first was assumed */
};

struct powerlog;

/* Borrows the descriptor. The caller owns the result. Errors read well behind the file's name. */
struct powerlog *powerlog_open(int fd, enum date_order order, struct error *err);
/* Accepts NULL. */
void powerlog_close(struct powerlog *log);

/* Skips and counts damaged lines, but fails if there is nothing else. A failure comes only after
 * the rows before it. */
bool powerlog_next(struct powerlog *log, struct powerlog_row *row, struct error *err);
const struct powerlog_report *powerlog_report(struct powerlog *log);

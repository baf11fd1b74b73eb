/* Brings a power log into a receiver's history. Blocks; one thread. */
#pragma once

#include "features/history/powerlog/powerlog.h"

struct import_job {
    const char *name; /* of the log, for errors */
    const char *state_dir, *receiver;
    bool is_dry_run;
    void (*on_progress)(void *context, uint64_t bytes_read);
    void *context;
};

struct import_summary {
    uint64_t rows, rows_known; /* the known ones had been imported before */
    double first_s, last_s;    /* the earliest and the latest time stamp */
    double lowest_hz, highest_hz;
    bool is_under_quota; /* the receiver also records a radio */
};

/* Leaves the state directory alone unless the log has a row. The rows before a fault in the log are
 * kept, and the error says so. */
bool import_log(struct powerlog *log, const struct import_job *job, struct import_summary *summary,
                struct error *err);

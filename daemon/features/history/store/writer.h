/* The batch writer of one receiver's history. Any thread; only create and destroy block on the
 * disk. storage/batch_writer.h says what happens when that fails; the newest 3 MiB of rows wait.
 * The quota applies only while rows come, so an archive keeps all that was imported. */
#pragma once

#include "features/history/store/row.h"
#include "features/history/store/summary.h"

/* The longest that a moment waits for the disk, and so the most that kill -9 loses. */
#define HISTORY_WRITER_BATCH_S 4.1

struct history_writer_status {
    struct error failure; /* ERROR_NONE while it works; names no path */
    struct history_summary summary;
    uint64_t rows_written, rows_dropped;
};

struct history_writer;

/* Creates nothing on disk before the first row. The caller owns the result. */
struct history_writer *history_writer_create(const char *folder, int64_t quota_bytes,
                                             struct error *err);
/* Writes what is left. Accepts NULL. */
void history_writer_destroy(struct history_writer *writer);

/* Takes the reference. `age_s` is how long ago the row's first moment was. */
void history_writer_add(struct history_writer *writer, struct history_row *row, double age_s);
void history_writer_set_quota(struct history_writer *writer, int64_t quota_bytes);
/* Writes what waits and renews the summary, as is needed after an import. */
void history_writer_wake(struct history_writer *writer);

/* The rows that may not be on disk yet. Call it before reading the disk, so that none is missed;
 * a scan leaves out those that were written in between. The caller owns the result. */
GPtrArray *history_writer_recent(struct history_writer *writer);
/* The summary covers the recent rows too. */
struct history_writer_status history_writer_status(struct history_writer *writer);

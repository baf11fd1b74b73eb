/* Writes one receiver's rows on a thread of its own, in batches, and keeps to the quota. When the
 * disk fails it says why, holds the newest rows, and keeps trying. Any thread; only create and
 * destroy may wait for the disk. */
#pragma once

#include "features/history/store/row.h"
#include "features/history/store/summary.h"

/* The longest that a moment waits for the disk. */
#define HISTORY_WRITER_BATCH_S 4.1

struct history_writer_status {
    struct error failure; /* ERROR_NONE while all is well; names no path */
    struct history_summary summary;
    uint64_t rows_written, rows_dropped;
};

struct history_writer;

/* Nothing is made or changed on disk before the first row. `name` is for the log. The caller owns
 * the result. */
struct history_writer *history_writer_create(const char *name, const char *folder,
                                             int64_t quota_bytes, struct error *err);
/* Writes what is left. Accepts NULL. */
void history_writer_destroy(struct history_writer *history_writer);

/* Takes the reference. `age_s` is how long ago the row's first moment was. */
void history_writer_add(struct history_writer *history_writer, struct history_row *row,
                        double age_s);
void history_writer_set_quota(struct history_writer *history_writer, int64_t quota_bytes);

/* The rows that may not be on disk yet. Ask before reading the disk: a row that is written in
 * between then weighs twice in a mean, but is never missed. The caller owns the result. */
GPtrArray *history_writer_recent(struct history_writer *history_writer);
/* Its summary reaches over the recent rows too. */
struct history_writer_status history_writer_status(struct history_writer *history_writer);

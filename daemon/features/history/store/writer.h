/* Writes one receiver's rows on a thread of its own, in batches, and keeps to the quota. When the
 * disk fails it says why, holds the newest rows, and keeps trying. Any thread; only create and
 * destroy may wait for the disk. */
#pragma once

#include "features/history/store/row.h"
#include "features/history/store/summary.h"

/* The longest that a moment waits for the disk. */
#define SCRIBE_BATCH_S 4.1

struct scribe_status {
    struct error failure; /* ERROR_NONE while all is well; names no path */
    struct history_summary summary;
    uint64_t rows_written, rows_dropped;
};

struct scribe;

/* Nothing is made or changed on disk before the first row. `name` is for the log. The caller owns
 * the result. */
struct scribe *scribe_create(const char *name, const char *folder, int64_t quota_bytes,
                             struct error *err);
/* Writes what is left. Accepts NULL. */
void scribe_destroy(struct scribe *scribe);

/* Takes the reference. `age_s` is how long ago the row's first moment was. */
void scribe_add(struct scribe *scribe, struct history_row *row, double age_s);
void scribe_set_quota(struct scribe *scribe, int64_t quota_bytes);

/* The rows that may not be on disk yet. Ask before reading the disk: a row that is written in
 * between then weighs twice in a mean, but is never missed. The caller owns the result. */
GPtrArray *scribe_recent(struct scribe *scribe);
/* Its summary reaches over the recent rows too. */
struct scribe_status scribe_status(struct scribe *scribe);

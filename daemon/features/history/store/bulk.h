/* Adds the rows of a log to a history, in any order and in constant memory. A daemon may be writing
 * the same history meanwhile. One thread for each instance; every call may block on the disk.
 *
 * A row that was imported before is skipped. So a second import changes nothing, and one that was
 * interrupted, or whose log has grown, continues where it stopped and completes a sweep that was
 * cut. */
#pragma once

#include "base/error.h"
#include "features/history/store/layout.h"

struct history_bulk_row {
    double end_s;                   /* UTC; rounded to a second */
    double duration_s;              /* clamped between a second and HISTORY_MAX_ROW_S */
    struct bins bins;               /* more than HISTORY_MAX_BINS are merged */
    const float *levels_db;         /* one that is not finite has no value */
    double old_end_s, old_start_hz; /* as format 1 would have stored it; the end may be NAN */
};

/* In rows. A row is known if an earlier import had the same bins and end. */
struct history_bulk_counts {
    uint64_t added, known;
    uint64_t misplaced;      /* known from format 1, which had their time or frequency wrong */
    bool is_in_another_zone; /* the log was there already, at other times */
    bool has_recordings;     /* so a daemon keeps this history to a quota */
};

struct history_bulk;

/* Makes the folder and the history if need be. `run` stands for the log, and is negative. The
 * caller owns the result. */
struct history_bulk *history_bulk_open(const char *folder, int64_t run, struct error *err);
/* Copies the row. */
bool history_bulk_add(struct history_bulk *bulk, const struct history_bulk_row *row,
                      struct error *err);
/* Writes the rows that are still in memory. */
bool history_bulk_finish(struct history_bulk *bulk, struct history_bulk_counts *counts,
                         struct error *err);

/* Instead of adding a log, these take it out again. Its rows are needed only to find what format 1
 * imported. */
void history_bulk_begin_undo(struct history_bulk *bulk);
void history_bulk_undo_row(struct history_bulk *bulk, const struct history_bulk_row *row);
bool history_bulk_finish_undo(struct history_bulk *bulk, bool *was_there, struct error *err);

/* Accepts NULL. */
void history_bulk_close(struct history_bulk *bulk);

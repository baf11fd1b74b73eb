/* Keeps rows that were dated by different clocks apart. Inside a transaction, on the connection's
 * thread.
 *
 * A *run* is what one daemon records while its clock does not step. Rows of two runs are never
 * merged in the file. Where two cover the same time, one clock was wrong, and queries show only the
 * run that came first. But rows that lay in the future when the clock was set back give way to all
 * others: `ahead_from_s` says from when.
 *
 * A step shows how wrong the run before it was, and if there is cause to doubt that run's clock,
 * its rows are moved to their true time. Those moved to the clock of run N are kept as run -N, so
 * that they can move back if the step is undone, however long N has become. */
#pragma once

#include "features/history/store/row.h"
#include "features/history/store/schema.h"

/* Stores a list of recorded history_row, oldest first. Returns until when an earlier run hides the
 * last of them, or NAN. */
double runs_add_rows(struct database *db, const GPtrArray *rows);

/* Deletes all that the run has stored. Returns whether there was any. */
bool runs_delete(struct database *db, int64_t run);

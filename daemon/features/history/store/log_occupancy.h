/* Gives the rows of a log their shares: each node is busy for the whole row, or not at all. Any
 * thread. */
#pragma once

#include "features/history/store/row.h"

/* For a list of history_row in which neighbours in time follow each other. */
void log_occupancy_set(const GPtrArray *list);

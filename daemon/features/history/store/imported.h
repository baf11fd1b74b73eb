/* Remembers which rows logs have brought; see schema.h. That outlives the rows, so what the quota
 * removed is not added again. The connection's thread. */
#pragma once

#include "features/history/store/row.h"
#include "features/history/store/schema.h"

/* Inside a transaction. Marks a list of history_row as imported, and sorts it. Returns those that
 * were not yet, which the caller owns. */
GPtrArray *imported_mark(struct database *db, GPtrArray *rows);

/* Whether format 1 got the row, under the first frequency and the end that it then had. With
 * `forgets`, inside a transaction, it also unmarks it. */
bool imported_in_format_1(struct database *db, const struct history_row *row, double start_hz,
                          int64_t end_s, bool forgets);
/* Whether format 1 has a row of these bins that ends after `from_s`, and by `to_s`. */
bool imported_format_1_has_rows(struct database *db, struct bins bins, int64_t from_s,
                                int64_t to_s);

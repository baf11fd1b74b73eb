/* Keeps the database and its log within a size. The connection's thread. */
#pragma once

#include "features/history/store/schema.h"

/* Outside a transaction, after opening and when the quota changes. */
void quota_limit_log(struct database *database, int64_t quota_bytes);

/* Inside a transaction. Drops the oldest tiles of whichever tier is furthest over its share. Stops
 * after a few megabytes, and returns whether there may be more to do. */
bool quota_enforce(struct database *database, int64_t quota_bytes, int64_t now_s);

/* Chooses what a history loses when it is over its quota. The connection's thread.
 *
 * Each tier has a share of the quota. The tier that is furthest over its share loses its oldest
 * tile, but never while a finer tier reaches as far back. A tile is rolled up before it goes, so
 * its time stays in the coarser tiers. */
#pragma once

#include "features/history/store/schema.h"

/* Inside a transaction. Stops after a few megabytes, and returns whether there may be more to do.
 */
bool quota_enforce(struct database *db, int64_t quota_bytes, int64_t now_s);

/* Times an episode that fills no merged row: from finer rows where they are still stored, and else
 * from the occupancy that was measured while recording. Any thread; blocks on the disk. */
#pragma once

#include "features/history/search/episodes.h"

/* Clears `is_bound` where it succeeds. Fails only if the history cannot be read. */
bool episode_refine(const struct history_source *source, const struct search_setup *setup,
                    struct episode *episode, struct error *err);

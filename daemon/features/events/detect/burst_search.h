/* Slices in, events out: all of the detector that runs on the host. One thread for each instance.
 *
 * It holds the first slices back to learn the floor from them, and then searches those too. */
#pragma once

#include "features/events/detect/tracker.h"

struct finder;

/* The caller owns the result. */
struct finder *finder_create(const struct grid *grid, tracker_callback *on_event, void *context);
/* Accepts NULL, and reports nothing more. */
void finder_destroy(struct finder *finder);

void finder_add(struct finder *finder, const struct slice *slice);
/* Reports what is under way. The next slice is number 0. */
void finder_end_run(struct finder *finder);
/* Between runs: the next has another floor. */
void finder_forget(struct finder *finder);

uint64_t finder_dropped(const struct finder *finder);

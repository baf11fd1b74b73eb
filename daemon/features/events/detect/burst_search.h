/* Slices in, events out: all of the detector that runs on the host. One thread for each instance.
 *
 * It holds the first slices back to train the noise floor, and then searches those too. That takes
 * 3.4 MiB at 2.4 MS/s and 27 MiB at most. A rise of the whole band is an event if it ends within
 * 0.5 s; else it is a change of gain, and the floor is trained again. */
#pragma once

#include "features/events/detect/tracker.h"

struct burst_search;

/* The caller owns the result. */
struct burst_search *burst_search_create(const struct grid *grid, tracker_callback *on_event,
                                         void *context);
/* Accepts NULL, and reports nothing more. */
void burst_search_destroy(struct burst_search *search);

void burst_search_add(struct burst_search *search, const struct slice *slice);
/* Reports what is under way. The next slice is number 0. */
void burst_search_end_run(struct burst_search *search);
/* Call between runs: trains the noise floor again on the next. */
void burst_search_retrain(struct burst_search *search);

uint64_t burst_search_dropped(const struct burst_search *search);

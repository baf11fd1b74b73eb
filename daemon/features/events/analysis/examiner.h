/* The thread that works through the items, at a low priority, and finishes each. Any thread. */
#pragma once

#include "features/events/analysis/analysis.h"
#include "features/events/analysis/item.h"

/* Without an item for this long, the input counts as paused, and nothing waits for more of it. */
#define EXAMINER_PAUSE_S 0.7

struct examiner;

/* Borrows the config. The caller owns the result. */
struct examiner *examiner_start(const struct analysis_config *config, struct error *err);
/* Has the thread end soon, without waiting for it. */
void examiner_stop(struct examiner *examiner);
/* Waits for the thread. Accepts NULL. */
void examiner_destroy(struct examiner *examiner);

/* Takes a reference. */
void examiner_add(struct examiner *examiner, struct analysis_item *item);
/* When its kernels were built, on the monotonic clock: 0 before that, and INFINITY meanwhile. */
double examiner_ready_s(const struct examiner *examiner);
/* Sets `error` and `stuck_s`. */
void examiner_describe(struct examiner *examiner, struct analysis_status *status);

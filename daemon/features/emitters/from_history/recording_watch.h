/* Finds the steady signals of a recording, as steady_watch.h does for a receiver. One thread for
 * each instance. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/emitters/inventory.h"
#include "receiver/ring.h"

struct recording_watch;

/* Borrows both. The caller owns the result. */
struct recording_watch *recording_watch_create(struct inventory *inventory,
                                               const struct opencl_context *opencl);
void recording_watch_destroy(struct recording_watch *watch);

/* As replay_config's on_samples, with the watch as its context. */
bool recording_watch_add(void *context, const struct ring_span *span, const void *samples,
                         struct error *err);
/* After the last samples. */
bool recording_watch_finish(struct recording_watch *watch, struct error *err);

/* Runs the detector on one receiver's ring, as a ring reader. The owner's thread makes all the
 * calls below. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/events/event.h"
#include "receiver/ring_reader.h"

struct detector_worker_status {
    struct ring_reader_status reader; /* once that has finished, every event has been handed over */
    bool is_on;
    bool is_ready; /* its FFT is built, and it is neither off nor resting during a sweep */
    uint64_t events;
    uint64_t events_dropped; /* past the detector's limits */
};

/* Called on the reader's thread, in the order in which events end. Borrows `event`. */
typedef void detector_worker_callback(void *context, const struct event *event);

struct detector_worker;

/* Starts out off. Borrows `opencl` and `ring`. The caller owns the result. */
struct detector_worker *detector_worker_create(const struct opencl_context *opencl,
                                               struct ring *ring,
                                               detector_worker_callback *on_event, void *context);
/* Returns at once, and reads from up to half a ring ago. */
bool detector_worker_start(struct detector_worker *worker, struct error *err);
/* No callback runs after it. Does not wait for the thread, only for a callback under way. */
void detector_worker_stop(struct detector_worker *worker);
/* Stops, then waits for the thread, which may be building kernels. Accepts NULL. */
void detector_worker_destroy(struct detector_worker *worker);

void detector_worker_apply(struct detector_worker *worker, bool is_on, double margin_db);
struct detector_worker_status detector_worker_get_status(struct detector_worker *worker);

/* Runs the detector on one receiver's ring, on a thread of its own. One thread, the owner's, makes
 * all the calls below. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/events/event.h"
#include "receiver/ring.h"

struct detector_worker_settings {
    bool is_on;
    double margin_db;
};

struct detector_worker_status {
    bool is_ready;     /* its FFT is built, and it is neither off nor resting during a sweep */
    bool has_finished; /* the input has ended, and every event has been handed over */
    double stuck_s;    /* since its last step; it steps twice a second or more, even at rest */
    uint64_t samples_examined;
    uint64_t samples_skipped; /* because it fell a ring behind, or its device failed */
    uint64_t events;
    uint64_t events_dropped; /* past the detector's limits */
    struct error error;      /* ERROR_NONE while it works; it retries by itself */
};

/* Called on the lookout's thread, in the order in which events end. Borrows `event`. */
typedef void detector_worker_callback(void *context, const struct event *event);

struct detector_worker;

/* Returns at once, and reads from up to half a ring ago. Borrows `compute` and `ring` until
 * lookout_destroy. The caller owns the result. */
struct detector_worker *detector_worker_start(const struct opencl_context *opencl,
                                              struct ring *ring,
                                              struct detector_worker_settings settings,
                                              detector_worker_callback *on_event, void *context,
                                              struct error *err);
/* No callback runs after it. Does not wait for the thread, only for a callback under way. */
void detector_worker_stop(struct detector_worker *detector_worker);
/* Stops, then waits for the thread, which may be building kernels. Accepts NULL. */
void detector_worker_destroy(struct detector_worker *detector_worker);

void detector_worker_apply(struct detector_worker *detector_worker,
                           struct detector_worker_settings settings);
struct detector_worker_status detector_worker_get_status(struct detector_worker *detector_worker);

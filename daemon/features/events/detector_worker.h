/* Runs the detector on one receiver's ring. The owner's thread makes the calls below. */
#pragma once

#include <pthread.h>

#include "features/events/detect/detector.h"
#include "receiver/ring_reader.h"

/* Called on the reader's thread, in the order in which events end. Borrows `event`. */
typedef void detector_worker_callback(void *context, const struct event *event);

/* Its owner resumes the reader, sets `is_on` and the sink's margin, and reads the counts. */
struct detector_worker {
    struct ring_reader *reader; /* once that has finished, every event has been handed over */
    struct event_sink sink;
    atomic_bool is_on;
    atomic_bool is_ready; /* its FFT is built, and it is not resting during a sweep */
    _Atomic uint64_t events;

    const struct opencl_context *opencl;
    struct detector *detector; /* the reader's thread's own; NULL while it is off or has failed */
    pthread_mutex_t mutex;     /* held during a callback */
    detector_worker_callback *on_event; /* NULL after the stop */
    void *context;
};

/* Starts out off. Borrows `opencl` and `ring`. The caller owns the result. */
struct detector_worker *detector_worker_create(const struct opencl_context *opencl,
                                               struct ring *ring,
                                               detector_worker_callback *on_event, void *context);
/* No callback runs after it. Does not wait for the thread, only for a callback under way. */
void detector_worker_stop(struct detector_worker *worker);
/* Waits for the thread, which may be building kernels. */
void detector_worker_destroy(struct detector_worker *worker);

/* Runs the detector on one receiver's ring. The owner's thread makes the calls below. */
#pragma once

#include <pthread.h>

#include "features/events/detect/detector.h"
#include "receiver/ring_reader.h"

/* Its owner resumes the reader, sets `is_on` and the sink's settings, and reads the counts. */
struct detector_worker {
    struct ring_reader *reader; /* once that has finished, every event has been handed over */
    struct event_sink sink;
    atomic_bool is_on;
    atomic_bool is_ready; /* its FFT is built, and it is not resting during a sweep */
    _Atomic uint64_t events;

    const struct opencl_context *opencl;
    struct detector *detector; /* the reader's thread's own; NULL while it is off or has failed */
    pthread_mutex_t mutex;     /* held during a callback */
    const struct event_sink *client; /* NULL after the stop */
};

/* Starts out off. Borrows its arguments, and calls only the client's callbacks, on the reader's
 * thread. The caller owns the result. */
struct detector_worker *detector_worker_create(const struct opencl_context *opencl,
                                               struct ring *ring, const struct event_sink *client);
/* No callback runs after it. Does not wait for the thread, only for a callback under way. */
void detector_worker_stop(struct detector_worker *worker);
/* Waits for the thread, which may be building kernels. */
void detector_worker_destroy(struct detector_worker *worker);

/* A thread that sleeps until it is woken, a deadline passes or it is asked to stop. Every lasting
 * thread of the daemon is one. It lives in its owner, zeroed to start with. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

struct worker {
    pthread_t thread;
    void (*run)(void *context);
    void *context;
    bool is_joinable;

    pthread_mutex_t mutex; /* held only inside these functions, so callers may hold their own */
    pthread_cond_t changed;
    bool is_woken;
    atomic_bool is_stopping, is_low_priority;
    _Atomic double busy_since_s; /* monotonic; 0 while it waits or is not running */
};

/* The owner's thread. */

/* `name`, of at most 15 bytes, shows in top and in a debugger. A joined worker may start again. */
bool worker_start(struct worker *worker, const char *name, void (*run)(void *context),
                  void *context, struct error *err);
/* Asks it to stop, and waits until `run` has returned. Does nothing if it is not running. */
void worker_join(struct worker *worker);
/* The same, but gives up after a while on a thread that is stuck in a library. After false the
 * thread may still use its context, which must then never be freed. */
bool worker_join_within(struct worker *worker, double timeout_s);

/* Any thread. None of these blocks. */

/* Ends the present worker_wait, or else the next one. Takes a struct worker, and suits a callback.
 */
void worker_wake(void *data);
void worker_stop(struct worker *worker);
bool worker_is_stopping(const struct worker *worker);
/* For the watchdog: how long it has been busy since it last waited or gave a heartbeat. On a busy
 * machine one of low priority may compile for many minutes, and nothing is lost meanwhile. So its
 * first hour counts as 1 s at most, which is slow but not stuck. */
double worker_stuck_s(const struct worker *worker);

/* The worker's own thread. Deadlines are monotonic, and may be INFINITY. Both waits return false,
 * at once, when it has been asked to stop. */

bool worker_wait(struct worker *worker, double deadline_s);
/* Is not cut short by worker_wake, which stays pending. */
bool worker_sleep(struct worker *worker, double deadline_s);
void worker_heartbeat(struct worker *worker);
/* For good, by that many steps of niceness. */
void worker_lower_priority(struct worker *worker, int steps);

/* Runs `job` at a low priority, so that it gives way to the threads which must keep up with the
 * radio, and waits for it. The caller's own priority stays as it is. Any thread. */
void run_low_priority(void (*job)(void *context), void *context);

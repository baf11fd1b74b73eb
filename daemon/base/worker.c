#include "base/worker.h"

#include <errno.h>
#include <glib.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    LOW_PRIORITY_NICENESS = 10
};

static const double max_starved_s = 3600;

static struct timespec to_timespec(double time_s)
{
    time_t whole_s = (time_t)time_s;
    return (struct timespec){whole_s, (long)((time_s - (double)whole_s) * 1e9)};
}

static void *run_worker(void *data)
{
    struct worker *worker = data;
    worker->run(worker->context);
    worker->busy_since_s = 0;
    return NULL;
}

bool worker_start(struct worker *worker, const char *name, void (*run)(void *context),
                  void *context, struct error *err)
{
    worker->run = run;
    worker->context = context;
    worker->is_stopping = false;
    worker_heartbeat(worker);
    int failure = pthread_create(&worker->thread, NULL, run_worker, worker);
    if (failure) {
        worker->busy_since_s = 0;
        return error_set(err, ERROR_SYSTEM, "cannot start a thread: %s", g_strerror(failure));
    }
    pthread_setname_np(worker->thread, name);
    worker->is_joinable = true;
    return true;
}

void worker_join(struct worker *worker)
{
    worker_stop(worker);
    if (worker->is_joinable)
        pthread_join(worker->thread, NULL);
    worker->is_joinable = false;
}

bool worker_join_within(struct worker *worker, double timeout_s)
{
    worker_stop(worker);
    struct timespec deadline = to_timespec(clock_utc_s() + timeout_s);
    bool has_ended = !worker->is_joinable || !pthread_timedjoin_np(worker->thread, NULL, &deadline);
    if (!has_ended)
        pthread_detach(worker->thread);
    worker->is_joinable = false;
    return has_ended;
}

void worker_wake(void *data)
{
    struct worker *worker = data;
    pthread_mutex_lock(&worker->mutex);
    worker->is_woken = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->mutex);
}

void worker_stop(struct worker *worker)
{
    worker->is_stopping = true;
    worker_wake(worker);
}

bool worker_is_stopping(const struct worker *worker)
{
    return worker->is_stopping;
}

double worker_stuck_s(const struct worker *worker)
{
    double since_s = worker->busy_since_s;
    double busy_s = since_s > 0 ? fmax(clock_monotonic_s() - since_s, 0) : 0;
    return worker->is_low_priority && busy_s < max_starved_s ? fmin(busy_s, 1) : busy_s;
}

static bool wait_until(struct worker *worker, double deadline_s, bool ends_on_wake)
{
    struct timespec deadline = to_timespec(CLAMP(deadline_s, 0, G_MAXINT32));
    worker->busy_since_s = 0;
    pthread_mutex_lock(&worker->mutex);
    while (!worker->is_stopping && !(ends_on_wake && worker->is_woken) &&
           pthread_cond_clockwait(&worker->changed, &worker->mutex, CLOCK_MONOTONIC, &deadline) !=
               ETIMEDOUT) {
    }
    if (ends_on_wake)
        worker->is_woken = false;
    pthread_mutex_unlock(&worker->mutex);
    worker_heartbeat(worker);
    return !worker->is_stopping;
}

bool worker_wait(struct worker *worker, double deadline_s)
{
    return wait_until(worker, deadline_s, true);
}

bool worker_sleep(struct worker *worker, double deadline_s)
{
    return wait_until(worker, deadline_s, false);
}

void worker_heartbeat(struct worker *worker)
{
    worker->busy_since_s = clock_monotonic_s();
}

void worker_lower_priority(struct worker *worker, int steps)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + steps);
    worker->is_low_priority = true;
}

struct job {
    void (*run)(void *context);
    void *context;
};

static void run_job(void *data)
{
    const struct job *job = data;
    setpriority(PRIO_PROCESS, (id_t)gettid(), LOW_PRIORITY_NICENESS);
    job->run(job->context);
}

/* On a thread of its own, because a thread cannot regain its priority. */
void run_low_priority(void (*job)(void *context), void *context)
{
    struct worker worker = {0};
    struct job arguments = {job, context};
    struct error ignored;
    if (!worker_start(&worker, "background", run_job, &arguments, &ignored))
        job(context);
    worker_join(&worker);
}

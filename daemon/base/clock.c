#include "base/clock.h"

#include <errno.h>
#include <math.h>

static double read_clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct timespec clock_to_timespec(double time_s)
{
    time_t whole_s = (time_t)time_s;
    return (struct timespec){whole_s, (long)((time_s - (double)whole_s) * 1e9)};
}

double clock_monotonic_s(void)
{
    return read_clock_s(CLOCK_MONOTONIC);
}

double clock_utc_s(void)
{
    return read_clock_s(CLOCK_REALTIME);
}

double clock_cpu_s(void)
{
    return read_clock_s(CLOCK_PROCESS_CPUTIME_ID);
}

void clock_sleep_s(double duration_s)
{
    struct timespec left = clock_to_timespec(duration_s);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

bool clock_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, double deadline_s)
{
    if (deadline_s == INFINITY)
        return pthread_cond_wait(cond, mutex) == 0;
    struct timespec deadline = clock_to_timespec(fmax(deadline_s, 0));
    return pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

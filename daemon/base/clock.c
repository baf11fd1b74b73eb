#include "base/clock.h"

#include <glib.h>
#include <time.h>

static double read_clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double clock_monotonic_s(void)
{
    return read_clock_s(CLOCK_MONOTONIC);
}

double clock_raw_s(void)
{
    return read_clock_s(CLOCK_MONOTONIC_RAW);
}

double clock_utc_s(void)
{
    return read_clock_s(CLOCK_REALTIME);
}

double clock_cpu_s(void)
{
    return read_clock_s(CLOCK_PROCESS_CPUTIME_ID);
}

double clock_thread_cpu_s(void)
{
    return read_clock_s(CLOCK_THREAD_CPUTIME_ID);
}

void clock_sleep_s(double duration_s)
{
    g_usleep((gulong)(MAX(duration_s, 0) * G_USEC_PER_SEC));
}

/* Clocks and timed waits, in seconds. Any thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* Never steps: use it for every interval and deadline. */
double clock_monotonic_s(void);
/* Seconds since 1970: use it only to label data. */
double clock_utc_s(void);
/* CPU time of all this process's threads. */
double clock_cpu_s(void);
void clock_sleep_s(double duration_s);
struct timespec clock_to_timespec(double time_s);

/* Waits for a signal; returns false once the monotonic deadline, which may be INFINITY, has passed.
 * A zeroed mutex or condition variable is ready for use, and needs no destroying. */
bool clock_wait_until(pthread_cond_t *cond, pthread_mutex_t *mutex, double deadline_s);

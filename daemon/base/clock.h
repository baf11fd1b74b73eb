/* Clocks, in seconds. Any thread. */
#pragma once

/* Never steps: use it for every interval and deadline. */
double clock_monotonic_s(void);
/* The same, but NTP does not slew it either: use it to compare with a count of samples. */
double clock_raw_s(void);
/* Seconds since 1970: use it only to label data. */
double clock_utc_s(void);
/* CPU time of all this process's threads. */
double clock_cpu_s(void);
/* CPU time of the calling thread. */
double clock_thread_cpu_s(void);
void clock_sleep_s(double duration_s);

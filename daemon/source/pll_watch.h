/* librtlsdr reports success when an R82xx's PLL has not locked, and one error code for a frequency
 * out of reach and for a dead USB link. Only what it prints tells them apart, so `stderr` is
 * replaced, as glibc allows, by a stream that passes everything else on. */
#pragma once

#include <stdbool.h>

/* Before any thread that prints has started. A second call does nothing. */
void pll_watch_install(void);
/* Keeps the tuners' complaints on this thread out of the log, until pll_watch_end. */
void pll_watch_begin(void);
/* Whether a tuner has complained since pll_watch_begin. */
bool pll_watch_end(void);

/* The strongest bin of any of an event's FFTs. Plain data; any thread.
 *
 * Its neighbours are kept with it, so that a carrier between bins can be read at its own level and
 * frequency once the event is measured. */
#pragma once

#include "features/events/detect/grid.h"
#include "features/events/event.h"

enum {
    PEAK_REACH_BINS = 12
};

/* Starts as {0}. */
struct peak {
    float power;
    uint32_t bin;
    float around[2 * PEAK_REACH_BINS + 1]; /* 0 beyond the ends of the FFT */
};

void peak_take(struct peak *peak, const struct grid *grid, const float *fft, uint32_t bin);
/* Sets the event's peak_dbfs and peak_hz, which needs its tuning. */
void peak_measure(const struct peak *peak, const struct grid *grid, struct event *event);

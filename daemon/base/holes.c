#include "base/holes.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Edges that were computed apart may differ by rounding. */
static const double touching_hz = 1e-3;

void holes_add(struct holes *holes, struct frequency_range range)
{
    struct frequency_range all[MAX_HOLES + 1];
    uint32_t count = 0, i = 0;
    while (i < holes->count && holes->ranges[i].stop_hz < range.start_hz - touching_hz)
        all[count++] = holes->ranges[i++];
    for (; i < holes->count && holes->ranges[i].start_hz <= range.stop_hz + touching_hz; i++)
        range = (struct frequency_range){fmin(range.start_hz, holes->ranges[i].start_hz),
                                         fmax(range.stop_hz, holes->ranges[i].stop_hz)};
    all[count++] = range;
    while (i < holes->count)
        all[count++] = holes->ranges[i++];

    if (count > MAX_HOLES) {
        uint32_t best = 1;
        for (i = 2; i < count; i++)
            if (all[i].start_hz - all[i - 1].stop_hz < all[best].start_hz - all[best - 1].stop_hz)
                best = i;
        all[best].start_hz = all[best - 1].start_hz;
        memmove(&all[best - 1], &all[best], (count-- - best) * sizeof *all);
    }
    memcpy(holes->ranges, all, count * sizeof *all);
    holes->count = count;
}

void holes_add_all(struct holes *holes, const struct holes *more)
{
    for (uint32_t i = 0; i < more->count; i++)
        holes_add(holes, more->ranges[i]);
}

bool holes_contain(const struct holes *holes, double frequency_hz)
{
    return holes_overlap(holes, (struct frequency_range){frequency_hz, frequency_hz});
}

bool holes_overlap(const struct holes *holes, struct frequency_range range)
{
    for (uint32_t i = 0; i < holes->count; i++)
        if (!(range.start_hz >= holes->ranges[i].stop_hz) &&
            !(range.stop_hz <= holes->ranges[i].start_hz))
            return true;
    return false;
}

static uint32_t first_bin_from(const struct bins *bins, double frequency_hz)
{
    double bin = ceil((frequency_hz - bins->start_hz) / bins->bin_hz);
    return (uint32_t)CLAMP(bin, 0, bins->count);
}

void holes_fill(const struct holes *holes, const struct bins *bins, float *values, float value)
{
    for (uint32_t i = 0; i < holes->count; i++) {
        uint32_t end = first_bin_from(bins, holes->ranges[i].stop_hz);
        for (uint32_t bin = first_bin_from(bins, holes->ranges[i].start_hz); bin < end; bin++)
            values[bin] = value;
    }
}

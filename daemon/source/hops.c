#include "source/hops.h"

#include <math.h>

/* The ranges differ by one bin at most, so no centre lies outside the span. */
uint32_t hops_first_bin(const struct hops *hops, uint32_t hop)
{
    return (uint32_t)((uint64_t)hop * hops->bins.count / hops->count);
}

uint32_t hops_centre_bin(const struct hops *hops, uint32_t hop)
{
    return (hops_first_bin(hops, hop) + hops_first_bin(hops, hop + 1)) / 2;
}

double hops_frequency_hz(const struct hops *hops, uint32_t hop)
{
    return round(hops->bins.start_hz + hops_centre_bin(hops, hop) * hops->bins.bin_hz);
}

uint32_t hops_find(const struct hops *hops, double frequency_hz)
{
    double position = round((frequency_hz - hops->bins.start_hz) / hops->bins.bin_hz);
    uint64_t bin = (uint64_t)fmin(fmax(position, 0), hops->bins.count - 1);
    return (uint32_t)(((bin + 1) * hops->count - 1) / hops->bins.count);
}

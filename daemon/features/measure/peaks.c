#include "features/measure/peaks.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

static const float excursion = 3.981F; /* 6 dB */

static uint32_t bits_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Floats that are not negative sort as their bits do, so the median is found a byte at a time. */
float peaks_floor(const float *power, uint32_t count)
{
    uint32_t rank = count / 2;
    uint32_t found = 0, found_mask = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        uint32_t histogram[256] = {0};
        for (uint32_t i = 0; i < count; i++)
            if ((bits_of(power[i]) & found_mask) == found)
                histogram[(bits_of(power[i]) >> shift) & 0xff]++;
        uint32_t byte = 0;
        while (rank >= histogram[byte])
            rank -= histogram[byte++];
        found |= byte << shift;
        found_mask |= 0xffU << shift;
    }
    float median = 0;
    memcpy(&median, &found, sizeof median);
    return median;
}

static size_t insert_by_power(const float *power, uint32_t index, uint32_t *indices, size_t used,
                              size_t limit)
{
    size_t place = used;
    for (; place > 0 && power[indices[place - 1]] < power[index]; place--)
        if (place < limit)
            indices[place] = indices[place - 1];
    if (place < limit)
        indices[place] = index;
    return MIN(used + 1, limit);
}

/* A maximum counts once the trace has fallen 6 dB from it, and the next can begin once the trace
 * has risen 6 dB from its minimum. */
size_t peaks_find(const float *power, uint32_t count, float floor, uint32_t *indices, size_t limit)
{
    size_t used = 0;
    bool is_rising = true;
    uint32_t top = 0;
    float bottom = INFINITY;
    for (uint32_t i = 1; i <= count; i++) {
        float value = i < count ? power[i] : 0; /* the edge counts as a fall */
        if (is_rising && value * excursion < power[top]) {
            if (power[top] > floor * excursion)
                used = insert_by_power(power, top, indices, used, limit);
            is_rising = false;
            bottom = value;
        } else if (is_rising ? value > power[top] : value > bottom * excursion) {
            is_rising = true;
            top = i;
        } else {
            bottom = MIN(bottom, value);
        }
    }
    return used;
}

#include "base/select.h"

#include <math.h>

/* The comparisons are random, so it partitions without branching on them. */
float select_nth(float *values, size_t count, size_t nth)
{
    while (count > 1) {
        float pivot = values[count / 2];
        size_t below = 0, equal = 0;
        for (size_t i = 0; i < count; i++) {
            float value = values[i];
            values[i] = values[below];
            values[below] = value;
            below += value < pivot;
            equal += value == pivot;
        }
        if (nth < below) {
            count = below;
            continue;
        }
        if (nth < below + equal)
            return pivot;
        size_t above = 0;
        for (size_t i = below; i < count; i++) {
            values[above] = values[i];
            above += values[i] > pivot;
        }
        nth -= below + equal;
        count = above;
    }
    return values[0];
}

float select_quantile(float *values, size_t count, double share)
{
    return count ? select_nth(values, count, (size_t)(share * (double)(count - 1) + 0.5)) : NAN;
}

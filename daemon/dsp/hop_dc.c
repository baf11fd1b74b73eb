#include "dsp/hop_dc.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/dc.h"

enum {
    LEAST_HOPS_TO_AGREE = 3
};

/* Both sides of the comparison are medians of a few noisy values. */
static const double steady_within_variances = 10;

static int compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double median(const double *values, size_t count)
{
    double sorted[HOP_DC_MEMORY];
    memcpy(sorted, values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

static double squared_distance(double i, double q)
{
    return i * i + q * q;
}

/* With a memory far longer than the samples, the weights make one smooth arch. */
static void smooth_mean(enum iq_format format, const void *samples, size_t count, float mean[2])
{
    struct dc_estimator estimator = dc_start(format, 100 * (double)count);
    dc_add(&estimator, samples, count);
    dc_estimate(&estimator, mean);
}

void hop_dc_estimate(struct hop_dc *estimator, enum iq_format format, const void *samples,
                     size_t count, float dc[2])
{
    float early[2], late[2];
    size_t half = count / 2;
    smooth_mean(format, samples, half, early);
    smooth_mean(format, (const char *)samples + half * iq_sample_bytes(format), half, late);
    size_t own = estimator->seen++ % HOP_DC_MEMORY;
    estimator->i[own] = (early[0] + late[0]) / 2;
    estimator->q[own] = (early[1] + late[1]) / 2;
    estimator->variance[own] = squared_distance(early[0] - late[0], early[1] - late[1]) / 4;

    size_t known = MIN(estimator->seen, HOP_DC_MEMORY);
    double i = median(estimator->i, known), q = median(estimator->q, known);
    double spread[HOP_DC_MEMORY];
    for (size_t hop = 0; hop < known; hop++)
        spread[hop] = squared_distance(estimator->i[hop] - i, estimator->q[hop] - q);
    bool is_steady =
        known >= LEAST_HOPS_TO_AGREE &&
        median(spread, known) <= steady_within_variances * median(estimator->variance, known);
    dc[0] = (float)(is_steady ? i : estimator->i[own]);
    dc[1] = (float)(is_steady ? q : estimator->q[own]);
}

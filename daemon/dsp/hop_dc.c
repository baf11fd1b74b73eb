#include "dsp/hop_dc.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/dc.h"

enum {
    MIN_HOPS_TO_AGREE = 4
};

/* Under half, since in a sweep of two hops one may have a carrier at its centre. */
static const double agreeing_share = 0.4;
/* Both sides of the comparison come from a few noisy values. */
static const double steady_within_variances = 10;

static int compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Between two values, the lower. */
static double quantile(const double *values, size_t count, double share)
{
    double sorted[HOP_DC_MEMORY];
    memcpy(sorted, values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, compare);
    return sorted[(size_t)(share * (double)(count - 1))];
}

static double median(const double *values, size_t count)
{
    return quantile(values, count, 0.5);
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
    bool is_steady = known >= MIN_HOPS_TO_AGREE &&
                     quantile(spread, known, agreeing_share) <=
                         steady_within_variances * median(estimator->variance, known);
    dc[0] = (float)(is_steady ? i : estimator->i[own]);
    dc[1] = (float)(is_steady ? q : estimator->q[own]);
}

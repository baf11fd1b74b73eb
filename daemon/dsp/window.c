#include "dsp/window.h"

#include <glib.h>
#include <math.h>

enum {
    TERMS = WINDOW_REACH_BINS + 1,
    ANGLES_PER_STRIDE = 256,
};

/* Each window is the sum over k of terms[k] cos(2 pi k i / size). */
static const double cosine_terms[][TERMS] = {
    [WINDOW_HANN] = {0.5, -0.5},
    [WINDOW_RECT] = {1},
    [WINDOW_HAMMING] = {0.54, -0.46},
    [WINDOW_BLACKMAN_HARRIS] = {0.35875, -0.48829, 0.14128, -0.01168},
    [WINDOW_FLATTOP] = {0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368},
};

static double cosine_sum(const double terms[TERMS], double cos1)
{
    double cos2 = 2 * cos1 * cos1 - 1;
    double cos3 = 2 * cos1 * cos2 - cos1;
    double cos4 = 2 * cos2 * cos2 - 1;
    return terms[0] + terms[1] * cos1 + terms[2] * cos2 + terms[3] * cos3 + terms[4] * cos4;
}

double *window_create(enum window_kind kind, uint32_t size)
{
    const double *terms = cosine_terms[kind];
    double scale = 1 / (terms[0] * size);
    double step = 2 * G_PI / size;

    /* Splitting each angle into a coarse and a fine part spares millions of calls to cos. */
    double fine_cos[ANGLES_PER_STRIDE], fine_sin[ANGLES_PER_STRIDE];
    for (uint32_t i = 0; i < ANGLES_PER_STRIDE; i++) {
        fine_cos[i] = cos(step * i);
        fine_sin[i] = sin(step * i);
    }

    double *window = g_new(double, size);
    uint32_t computed = size / 2 + 1;
    for (uint32_t start = 0; start < computed; start += ANGLES_PER_STRIDE) {
        double coarse_cos = cos(step * start), coarse_sin = sin(step * start);
        double *stride = window + start;
        for (uint32_t i = 0; i < MIN(ANGLES_PER_STRIDE, computed - start); i++)
            stride[i] =
                scale * cosine_sum(terms, coarse_cos * fine_cos[i] - coarse_sin * fine_sin[i]);
    }
    for (uint32_t i = computed; i < size; i++)
        window[i] = window[size - i];
    return window;
}

double window_noise_bins(enum window_kind kind)
{
    const double *terms = cosine_terms[kind];
    double bins = 1;
    for (int k = 1; k < TERMS; k++)
        bins += terms[k] * terms[k] / (2 * terms[0] * terms[0]);
    return bins;
}

double window_response(enum window_kind kind, int distance_bins)
{
    g_assert(distance_bins >= 0 && distance_bins <= WINDOW_REACH_BINS);
    const double *terms = cosine_terms[kind];
    return distance_bins == 0 ? 1 : fabs(terms[distance_bins]) / (2 * terms[0]);
}

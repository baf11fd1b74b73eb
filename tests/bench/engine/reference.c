#include "reference.h"

#include <fftw3.h>
#include <glib.h>
#include <math.h>
#include <string.h>

enum {
    CHECKED_ROWS = 8
};

/* Of a bin's own level plus the average level. It leaves room for the CSV's three decimals. */
static const double job_tolerance = 5e-4;
static const double fft_tolerance = 1e-5; /* relative L2 */

struct reference {
    struct benchmark benchmark;
    fftw_complex *row;
    fftw_plan plan;
    float *traces;
};

/* `window` may be NULL. */
static void transform_row(const struct reference *reference, size_t row, const double *window)
{
    size_t size = reference->benchmark.fft_size;
    const uint8_t *bytes = reference->benchmark.samples + 2 * row * size;
    for (size_t i = 0; i < size; i++) {
        double factor = (window ? window[i] : 1) / 127.5;
        reference->row[i][0] = (bytes[2 * i] - 127.5) * factor;
        reference->row[i][1] = (bytes[2 * i + 1] - 127.5) * factor;
    }
    fftw_execute(reference->plan);
}

static void compute_traces(struct reference *reference)
{
    size_t size = reference->benchmark.fft_size;
    g_autofree double *window = g_new(double, size);
    for (size_t i = 0; i < size; i++)
        window[i] = (1 - cos(2 * G_PI * (double)i / (double)size)) / (double)size;

    g_autofree double *sums = g_new0(double, size);
    g_autofree double *peaks = g_new0(double, size);
    for (size_t row = 0; row < reference->benchmark.ffts; row++) {
        transform_row(reference, row, window);
        for (size_t i = 0; i < size; i++) {
            const double *bin = reference->row[i];
            double power = bin[0] * bin[0] + bin[1] * bin[1];
            sums[i] += power;
            peaks[i] = MAX(peaks[i], power);
        }
    }
    for (size_t i = 0; i < size; i++) {
        size_t place = (i + size / 2) % size;
        reference->traces[place] = (float)(sums[i] / (double)reference->benchmark.ffts);
        reference->traces[size + place] = (float)peaks[i];
    }
}

struct reference *reference_create(const struct benchmark *benchmark)
{
    struct reference *reference = g_new0(struct reference, 1);
    reference->benchmark = *benchmark;
    reference->row = fftw_alloc_complex(benchmark->fft_size);
    reference->plan = fftw_plan_dft_1d((int)benchmark->fft_size, reference->row, reference->row,
                                       FFTW_FORWARD, FFTW_ESTIMATE);
    reference->traces = g_new(float, 2 * benchmark->fft_size);
    compute_traces(reference);
    return reference;
}

void reference_destroy(struct reference *reference)
{
    fftw_destroy_plan(reference->plan);
    fftw_free(reference->row);
    g_free(reference->traces);
    g_free(reference);
}

static bool compare_traces(const float *right, const float *traces, size_t size, const char *who,
                           struct error *err)
{
    double average = 0;
    for (size_t i = 0; i < size; i++)
        average += right[i] / (double)size;
    for (size_t i = 0; i < 2 * size; i++)
        if (!(fabsf(traces[i] - right[i]) <= job_tolerance * (right[i] + average)))
            return error_set(err, ERROR_INVALID,
                             "%s is wrong at N=%zu: the %s of bin %zu is %g for %g", who, size,
                             i < size ? "mean" : "peak", i % size, traces[i], right[i]);
    return true;
}

bool reference_check_job(const struct reference *reference, const float *traces, const char *who,
                         struct error *err)
{
    return compare_traces(reference->traces, traces, reference->benchmark.fft_size, who, err);
}

static int ascending(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

static void sort_traces(float *traces, size_t size)
{
    qsort(traces, size, sizeof *traces, ascending);
    qsort(traces + size, size, sizeof *traces, ascending);
}

bool reference_check_scrambled_job(const struct reference *reference, float *traces,
                                   const char *who, struct error *err)
{
    size_t size = reference->benchmark.fft_size;
    g_autofree float *right = g_memdup2(reference->traces, 2 * size * sizeof(float));
    sort_traces(right, size);
    sort_traces(traces, size);
    return compare_traces(right, traces, size, who, err);
}

bool reference_check_fft(const struct reference *reference, const float *bins, const char *who,
                         struct error *err)
{
    size_t size = reference->benchmark.fft_size;
    for (size_t checked = 0; checked < CHECKED_ROWS; checked++) {
        size_t row = checked * (reference->benchmark.ffts - 1) / (CHECKED_ROWS - 1);
        transform_row(reference, row, NULL);
        double miss = 0, norm = 0;
        for (size_t i = 0; i < 2 * size; i++) {
            double right = reference->row[i / 2][i % 2];
            miss += pow(bins[2 * size * row + i] - right, 2);
            norm += right * right;
        }
        if (!(sqrt(miss / norm) <= fft_tolerance))
            return error_set(err, ERROR_INVALID, "%s is wrong at N=%zu: row %zu is off by %g", who,
                             size, row, sqrt(miss / norm));
    }
    return true;
}

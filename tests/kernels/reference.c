#include "reference.h"

#include <fftw3.h>

#include "fixture.h"

static void extended_fft(double complex *row, size_t length, int sign)
{
    long double complex *wide = fftwl_alloc_complex(length);
    fftwl_plan plan = fftwl_plan_dft_1d((int)length, wide, wide, sign, FFTW_ESTIMATE);
    for (size_t i = 0; i < length; i++)
        wide[i] = row[i];
    fftwl_execute(plan);
    for (size_t i = 0; i < length; i++)
        row[i] = (double complex)wide[i];
    fftwl_destroy_plan(plan);
    fftwl_free(wide);
}

void reference_fft(double complex *rows, size_t length, size_t count, bool inverse, bool extended)
{
    const int sign = inverse ? FFTW_BACKWARD : FFTW_FORWARD, size = (int)length;
    if (extended) {
        for (size_t row = 0; row < count; row++)
            extended_fft(rows + row * length, length, sign);
        return;
    }
    fftw_plan plan = fftw_plan_many_dft(1, &size, (int)count, rows, NULL, 1, size, rows, NULL, 1,
                                        size, sign, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

static double squared_norm(double complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

double relative_error(const double complex *actual, const double complex *expected, size_t count)
{
    double error = 0, norm = 0;
    for (size_t i = 0; i < count; i++) {
        error += squared_norm(actual[i] - expected[i]);
        norm += squared_norm(expected[i]);
    }
    return error == 0 ? 0 : sqrt(error / norm);
}

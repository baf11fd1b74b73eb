/* FFTW as the reference, in a higher precision than the kernels under test. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* In place and unscaled. `extended` computes in long double, and rounds only the result. */
void reference_fft(double complex *rows, size_t length, size_t count, bool inverse, bool extended);

/* The L2 norm of the difference, over that of `expected`. */
double relative_error(const double complex *actual, const double complex *expected, size_t count);

/* The arithmetic that the estimators share. Pure functions. */
#pragma once

#include <complex.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>

enum {
    SMALL_FFT_MAX = 4096
};

/* In place and forward. `size` is a power of two from 4. These transforms are so short, and of so
 * many sizes, that an OpenCL plan for each would cost more than it saves. */
void small_fft(float complex *values, size_t size);

/* The value below which that share of them lie. Of many values it looks at a sample. */
float quantile_of(const float *values, size_t count, double share);

/* C's own complex product checks for infinities, which is slow. */
static inline float complex times(float complex a, float complex b)
{
    return __builtin_complex(crealf(a) * crealf(b) - cimagf(a) * cimagf(b),
                             crealf(a) * cimagf(b) + cimagf(a) * crealf(b));
}

static inline float power_of(float complex a)
{
    return crealf(a) * crealf(a) + cimagf(a) * cimagf(a);
}

static inline float complex phasor(double radians)
{
    return __builtin_complex((float)cos(radians), (float)sin(radians));
}

static inline double square(double x)
{
    return x * x;
}

/* The `i`th of `count` places from 0 to 1. Their steps are uneven, so that they cannot fall in
 * with anything that repeats. */
static inline double uneven_place(size_t i, size_t count)
{
    return ((double)i + (double)(i * i * 40503 % 65536) / 65536) / (double)count;
}

/* Linear interpolation. Beyond either end it gives the value at that end. */
static inline double value_at(const double *values, size_t count, double position)
{
    position = CLAMP(position, 0, (double)count - 1.000001);
    size_t whole = (size_t)position;
    return values[whole] + (values[whole + 1] - values[whole]) * (position - (double)whole);
}

/* Making and measuring test signals, without any of the daemon's own DSP. */
#pragma once

#include <complex.h>
#include <glib.h>

#include "support/unit.h"

static inline double complex phasor(double turns)
{
    return cexp(2 * G_PI * I * turns);
}

static inline double to_db(double power)
{
    return 10 * log10(power);
}

static inline double from_db(double db)
{
    return pow(10, db / 10);
}

/* Gaussian, with a mean power of 1. */
static inline double complex complex_noise(GRand *random)
{
    double magnitude = sqrt(-log(1 - g_rand_double(random)));
    return magnitude * phasor(g_rand_double(random));
}

struct tone_fit {
    double level_db; /* of its amplitude, against 1 */
    double sinad_db;
};

/* The least-squares fit of a sine of `turns` a sample. Everything else counts as noise. */
static inline struct tone_fit fit_tone(const float *values, size_t count, double turns)
{
    double cc = 0, ss = 0, cs = 0, vc = 0, vs = 0, residual = 0;
    for (size_t i = 0; i < count; i++) {
        double complex p = phasor(turns * (double)i);
        cc += creal(p) * creal(p);
        ss += cimag(p) * cimag(p);
        cs += creal(p) * cimag(p);
        vc += values[i] * creal(p);
        vs += values[i] * cimag(p);
    }
    double a = (vc * ss - vs * cs) / (cc * ss - cs * cs);
    double b = (vs * cc - vc * cs) / (cc * ss - cs * cs);
    for (size_t i = 0; i < count; i++)
        residual += pow(values[i] - creal((a - b * I) * phasor(turns * (double)i)), 2);
    double squared = a * a + b * b;
    return (struct tone_fit){to_db(squared), to_db(squared / 2 * (double)count / residual)};
}

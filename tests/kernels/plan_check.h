/* Runs plans on packed rows of complex numbers, whatever their layouts and precision. */
#pragma once

#include "fixture.h"
#include "reference.h"

enum route {
    ROUTE_HOST,
    ROUTE_HOST_IN_PLACE,
    ROUTE_DEVICE,
    ROUTE_DEVICE_IN_PLACE,
    ROUTE_COUNT,
};

struct plan_case {
    struct sfft_config config; /* with a batch; the target is filled in */
    unsigned lanes;            /* as fixture_target takes them */
    struct fft_tuning tuning;
    bool windowed; /* by random factors */
};

struct plan_under_test {
    const struct fixture *fixture;
    struct sfft_config config; /* with every default filled in */
    struct sfft_plan *plan;
    double *window;
    double tolerance; /* the library's bound on the relative error */
};

struct plan_under_test plan_open(const struct fixture *fixture, const struct plan_case *test);
void plan_close(struct plan_under_test *subject);

/* A batch of input rows that the plan's precision holds exactly. The caller frees them. */
double complex *plan_random_input(const struct plan_under_test *subject, uint64_t seed);
/* What the plan transforms: the input cut or padded, times the window. The caller frees it. */
double complex *plan_frame(const struct plan_under_test *subject, const double complex *input);
/* Returns output rows, which the caller frees: power as a real part, or magnitude and phase as the
 * two parts. Fails the test if anything but the output's elements was written. */
double complex *plan_run(const struct plan_under_test *subject, enum route route, size_t count,
                         const double complex *input);
/* Compares with FFTW on each route. Returns the largest error. */
double plan_compare(const struct plan_under_test *subject);
/* Opens, compares and closes. */
double check_plan(const struct fixture *fixture, const struct plan_case *test);

/* Any combination of options, at one of the lengths up to `longest`. */
struct plan_case random_plan_case(uint64_t seed, size_t longest);

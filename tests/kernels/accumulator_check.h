/* Runs accumulators, and compares them with the same job in double precision. */
#pragma once

#include "fixture.h"

struct accumulator_case {
    struct sfft_accumulator_config config; /* the target and a Hann window are filled in */
    unsigned lanes;                        /* as fixture_target takes them */
    struct fft_tuning tuning;
};

struct accumulator_under_test {
    const struct fixture *fixture;
    struct sfft_accumulator_config config;
    struct sfft_accumulator *accumulator;
    double *window;
    float *power;     /* from the last collection: sums, then peaks */
    uint32_t *counts; /* likewise */
};

struct accumulator_under_test accumulator_open(const struct fixture *fixture,
                                               const struct accumulator_case *test);
void accumulator_close(struct accumulator_under_test *subject);

void accumulator_add(const struct accumulator_under_test *subject, const void *samples,
                     size_t count, const float dc[2]);
void accumulator_collect(struct accumulator_under_test *subject);

/* Feeds it a strong tone over faint noise, in batches of several sizes. */
void accumulator_compare(struct accumulator_under_test *subject);
/* Opens, compares and closes. */
void check_accumulator(const struct fixture *fixture, const struct accumulator_case *test);

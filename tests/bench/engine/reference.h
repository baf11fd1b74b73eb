/* The right answers for a benchmark, from FFTW in double precision. */
#pragma once

#include "dsp/benchmark.h"

struct reference;

/* Borrows the benchmark's samples. The caller owns the result. */
struct reference *reference_create(const struct benchmark *benchmark);
void reference_destroy(struct reference *reference);

/* Every bin's mean, then its peak, by ascending frequency. `who` is for the error. */
bool reference_check_job(const struct reference *reference, const float *traces, const char *who,
                         struct error *err);
/* The same for a peer that leaves its bins in an order of its own. Sorts the traces. */
bool reference_check_scrambled_job(const struct reference *reference, float *traces,
                                   const char *who, struct error *err);
/* The output of plain FFTs of benchmark_floats: rows spread evenly from the first to the last. */
bool reference_check_fft(const struct reference *reference, const float *bins, const char *who,
                         struct error *err);

/* The job as a careful user of FFTW would write it: read, convert and window, FFT, reduce. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct fftw_job;

/* Plans in place and out of place, and keeps the faster. The caller owns the result. */
struct fftw_job *fftw_job_create(size_t size, bool is_patient);
void fftw_job_destroy(struct fftw_job *job);

const char *fftw_job_settings(const struct fftw_job *job);
/* Reads a cu8 file. `traces` gets each bin's mean, then its peak, by ascending frequency. */
bool fftw_job_run(struct fftw_job *job, const char *path, float *traces, struct error *err);

/* What the rows of the benchmark share. */
#pragma once

#include <stdio.h>

#include "dsp/benchmark.h"
#include "reference.h"

struct bench {
    const char *program; /* the spectrumd to run */
    const char *opencl;  /* its --opencl */
    const char *folder;  /* for files that end with the run */
    uint64_t file_bytes;
    bool is_patient; /* FFTW_PATIENT for FFTW_MEASURE */
    bool is_gpu;
    FILE *csv; /* may be NULL */

    /* Of the size being measured. */
    struct benchmark benchmark;
    struct reference *reference;
    struct benchmark_speed job, fft; /* ours on the device, after bench_time_ours */
};

/* One line of results. Speeds are samples a second, by the clock or of CPU time. */
struct comparison {
    const char *name; /* "job/VkFFT job" */
    double ours, theirs;
    double target; /* for ours over theirs; 0 for none */
    const char *note;
};

void report_heading(const struct bench *bench);
void report(const struct bench *bench, struct comparison comparison);
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The target for the size being measured, from those for 2^10, 2^12, 2^16 and 2^20; else 0. */
double bench_target(const struct bench *bench, const double targets[4]);
size_t bench_samples(const struct bench *bench);
/* Times and checks our job on the device. */
bool bench_job(const struct bench *bench, unsigned lanes, struct benchmark_speed *speed,
               struct error *err);

/* Fills in `job` and `fft`, once for each size. */
bool bench_time_ours(struct bench *bench, struct error *err);

/* The rows. A wrong result of ours is a failure; a peer's only rules that peer out. */
bool row_psd(struct bench *bench, struct error *err);
bool row_cores(struct bench *bench, struct error *err);
bool row_lanes(struct bench *bench, struct error *err);
bool row_ours(struct bench *bench, struct error *err);
bool row_vkfft(struct bench *bench, struct error *err);
bool row_clfft(struct bench *bench, struct error *err);
bool row_cufft(struct bench *bench, struct error *err);
bool row_pipeline(struct bench *bench, struct error *err);
bool row_start(struct bench *bench, struct error *err);

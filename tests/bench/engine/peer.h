/* An OpenCL FFT library to compare with. */
#pragma once

#include "bench.h"

struct peer_setup {
    const struct opencl_context *opencl;
    cl_command_queue queue;
    size_t size, ffts;
    cl_mem input, output; /* the same for a transform in place */
    size_t variant;
    bool may_scramble; /* the order of the bins does not matter */
};

struct peer {
    const char *name;
    const char *const *variants; /* names of the settings worth trying, NULL-terminated */
    bool can_scramble;
    double job_targets[4], fft_targets[4]; /* on a GPU */

    void *(*create)(const struct peer_setup *setup, struct error *err);
    bool (*enqueue)(void *plan, struct error *err);
    void (*destroy)(void *plan);
};

/* Finds the peer's best settings for the FFT alone and for the job, and reports both against ours.
 */
bool peer_compare(struct bench *bench, const struct peer *peer, struct error *err);

/* Time and check the peer with one choice of settings. `setup` needs no buffers; for the job, its
 * `ffts` is how many go through the three steps at a time. */
bool peer_time_fft(const struct bench *bench, const struct peer *peer, struct peer_setup setup,
                   const float *floats, struct benchmark_speed *speed, struct error *err);
bool peer_time_job(const struct bench *bench, const struct peer *peer, struct peer_setup setup,
                   struct benchmark_speed *speed, struct error *err);

/* A buffer that starts with `contents`, or NULL. Does nothing unless *status is CL_SUCCESS. */
cl_mem peer_buffer(const struct peer_setup *setup, size_t bytes, const void *contents,
                   cl_int *status);

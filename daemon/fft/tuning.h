/* Overrides for tests and benchmarks, which the shared library does not export. Zero leaves a
 * choice to the library. */
#pragma once

#include "spectrumfft.h"

#define FFT_MAX_PASSES 25
#define FFT_MAX_STAGES 16

enum fft_choice {
    FFT_DEFAULT,
    FFT_NO,
    FFT_YES,
};

struct fft_pass_tuning {
    unsigned radices[FFT_MAX_STAGES];
    /* The rest are for the GPU shape; kernels/gpu_pass.cl describes them. */
    unsigned group_columns, group_rows;
    unsigned groups_per_unit;
    enum fft_choice loops, hold_twiddles, hold_factors, prefetch;
};

struct fft_tuning {
    /* These can only lower the device's limits. */
    size_t max_group_size, local_bytes, max_allocation_bytes;
    bool without_double;
    unsigned compute_units;
    size_t scratch_bytes;
    /* Radices, if given, must multiply to the length over all passes. */
    struct fft_pass_tuning passes[3];
    const char *build_options;
    /* Gets the options and the compiler's log of each build. */
    void (*on_build)(const char *options, const char *log);
};

enum sfft_status fft_plan_create_tuned(const struct sfft_config *config,
                                       const struct fft_tuning *tuning, struct sfft_plan **plan);
enum sfft_status fft_accumulator_create_tuned(const struct sfft_accumulator_config *config,
                                              const struct fft_tuning *tuning,
                                              struct sfft_accumulator **accumulator);

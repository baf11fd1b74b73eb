/* How a length is cut into passes, and each pass into stages. Arithmetic only. */
#pragma once

#include "device.h"

struct fft_stage {
    unsigned radix;
    size_t span;  /* the product of the pass's earlier radices */
    size_t table; /* where its twiddles start, in complex numbers */
};

struct fft_pass {
    size_t length;
    size_t span;  /* the product of the earlier passes' lengths */
    size_t width; /* columns in a tile */
    size_t tiles;
    size_t pitch; /* room for a column, with its padding */
    unsigned stage_count;
    struct fft_stage stages[FFT_MAX_STAGES];
    size_t threads, points, group_rows; /* GPU shape: see kernels/gpu_pass.cl */
};

struct fft_schedule {
    size_t length;
    unsigned lanes;
    unsigned pass_count; /* 2 in the CPU shape */
    struct fft_pass passes[FFT_MAX_PASSES];
    bool has_all_twiddles; /* see kernels/butterfly.cl */
    size_t twiddle_count;
};

/* Whether a length has no prime factor above 7. */
bool fft_is_smooth(size_t length);
unsigned fft_twiddles_per_butterfly(const struct fft_schedule *schedule, unsigned radix);
unsigned fft_last_radix(const struct fft_pass *pass);
size_t fft_group_size(const struct fft_pass *pass);
/* What the device's tuning says of a pass. */
const struct fft_pass_tuning *fft_pass_tuning(const struct fft_device *device, unsigned pass);

/* `length` is smooth. Any limits can be met: a pass of one stage needs no local memory. */
void fft_schedule(struct fft_schedule *schedule, const struct fft_device *device, size_t length,
                  size_t max_group_size);

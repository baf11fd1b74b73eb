/* What a transform reads and writes. The kinds match kernels/source.cl and kernels/sink.cl. */
#pragma once

#include "tables.h"

enum fft_source_kind {
    FFT_SOURCE_CU8 = SFFT_SAMPLES_CU8,
    FFT_SOURCE_CS8 = SFFT_SAMPLES_CS8,
    FFT_SOURCE_CS16 = SFFT_SAMPLES_CS16,
    FFT_SOURCE_CF32 = SFFT_SAMPLES_CF32,
    FFT_SOURCE_COMPLEX,
    FFT_SOURCE_SPLIT,
    FFT_SOURCE_REAL,
};

enum fft_sink_kind {
    FFT_SINK_COMPLEX = SFFT_OUTPUT_COMPLEX,
    FFT_SINK_POWER = SFFT_OUTPUT_POWER,
    FFT_SINK_POLAR = SFFT_OUTPUT_POLAR,
    FFT_SINK_TOTALS,
};

static const struct fft_sample_format {
    size_t bytes;
    double zero, full_scale;
} fft_sample_formats[] = {
    [SFFT_SAMPLES_CU8] = {2, 127.5, 127.5},
    [SFFT_SAMPLES_CS8] = {2, 0, 128},
    [SFFT_SAMPLES_CS16] = {4, 0, 32768},
    [SFFT_SAMPLES_CF32] = {8, 0, 1},
};

struct fft_source {
    enum fft_source_kind kind;
    size_t length, stride, distance;
    bool swap;                  /* real for imaginary, before the factors */
    struct fft_factors factors; /* read only while the transform is created */
};

struct fft_sink {
    enum fft_sink_kind kind;
    size_t length, stride, distance; /* the transform sets the distance between slots' totals */
    bool split;
    bool swap;                /* real for imaginary, after the chirp */
    struct fft_factors chirp; /* read only while the transform is created */
    double scale;
    bool real_input;
    unsigned levels;
};

/* One call's rows. For totals, the output is the totals and the histogram. */
struct fft_rows {
    size_t count;
    struct sfft_buffers input, output;
    size_t first_input, first_output;
    cl_float2 zero, level_line;
    cl_float limit;
};

/* Packed complex rows, as passes hand them to each other. */
static inline struct fft_source fft_plain_source(size_t length)
{
    return (struct fft_source){
        .kind = FFT_SOURCE_COMPLEX, .length = length, .stride = 1, .distance = length};
}

static inline struct fft_sink fft_plain_sink(size_t length)
{
    return (struct fft_sink){
        .kind = FFT_SINK_COMPLEX, .length = length, .stride = 1, .distance = length, .scale = 1};
}

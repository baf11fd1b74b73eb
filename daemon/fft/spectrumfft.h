/* libspectrumfft: FFTs and averaged power spectra on any OpenCL 1.2 device.
 *
 * Functions return a status and never print. Different objects may be used from different threads
 * at once; one object belongs to one thread at a time. Command queues must be in-order, and an
 * object's work on one queue must finish before it is given another. */
#ifndef SPECTRUMFFT_H
#define SPECTRUMFFT_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

enum sfft_status {
    SFFT_OK,
    SFFT_ERROR_ARGUMENT,    /* a field or argument is out of range or contradicts another */
    SFFT_ERROR_NO_DEVICE,   /* no OpenCL device is installed */
    SFFT_ERROR_NO_DOUBLE,   /* the device has no double precision */
    SFFT_ERROR_TOO_LARGE,   /* the plan does not fit the device's limits */
    SFFT_ERROR_HOST_MEMORY, /* malloc failed */
    SFFT_ERROR_BUILD,       /* the device's compiler refused a kernel */
    SFFT_ERROR_OPENCL,      /* any other OpenCL call failed */
};

/* A static sentence for a status. */
const char *sfft_status_text(enum sfft_status status);
/* After SFFT_ERROR_BUILD: what the compiler said, valid until this thread's next failed build. */
const char *sfft_build_error(void);

enum sfft_shape {
    SFFT_SHAPE_AUTO, /* by the device's type */
    SFFT_SHAPE_CPU,  /* vector lanes, no barriers */
    SFFT_SHAPE_GPU,  /* work-groups that exchange through local memory */
};

/* Where and how kernels run. All zero takes the first GPU, else the first device, in a context of
 * the library's own. Objects retain the context. */
struct sfft_target {
    cl_context context;
    cl_device_id device;
    enum sfft_shape shape;
    unsigned lanes; /* floats in a CPU vector: 4, 8 or 16; 0 asks the device */
};

/* ---- Transforms ---- */

#define SFFT_MAX_LENGTH ((size_t)1 << 24)

enum sfft_input {
    SFFT_INPUT_COMPLEX,
    SFFT_INPUT_REAL, /* all `length` bins still come out */
    /* Raw IQ, scaled as in sfft_samples. It needs single precision and a stride of 1, unsplit. */
    SFFT_INPUT_CU8,
    SFFT_INPUT_CS8,
    SFFT_INPUT_CS16,
};

enum sfft_output {
    SFFT_OUTPUT_COMPLEX,
    SFFT_OUTPUT_POWER, /* one real number a bin */
    SFFT_OUTPUT_POLAR, /* magnitude, then phase in (-pi, pi]; the phase of 0 is 0 */
};

/* Element i of transform t is at t * distance + i * stride, counted in elements. */
struct sfft_layout {
    size_t stride;   /* 0 means 1 */
    size_t distance; /* 0 means the row's length times its stride */
    bool split;      /* the two numbers of an element are in two arrays */
};

/* Zero is the default of every field but `length`. */
struct sfft_config {
    struct sfft_target target;
    size_t length;       /* 1 to SFFT_MAX_LENGTH */
    size_t input_length; /* rows are padded with zeros or cut to `length`; 0 means `length` */
    size_t batch;        /* the most transforms in one call; 0 means 1 */
    bool inverse;
    bool normalize; /* scale by 1 / length */
    bool double_precision;
    enum sfft_input input;
    enum sfft_output output;
    struct sfft_layout input_layout, output_layout;
    const double *window; /* NULL, or min(input_length, length) factors; copied */
};

/* `second` is NULL unless the layout is split. Passing the input as the output works in place. */
struct sfft_arrays {
    void *first, *second;
};
struct sfft_buffers {
    cl_mem first, second;
};

struct sfft_plan;

/* Compiles kernels and allocates tables. The caller owns *plan, which is NULL after a failure. */
enum sfft_status sfft_plan_create(const struct sfft_config *config, struct sfft_plan **plan);
/* Accepts NULL. */
void sfft_plan_destroy(struct sfft_plan *plan);

/* Transforms `count` rows of host arrays, and returns when the output is written. */
enum sfft_status sfft_execute(struct sfft_plan *plan, size_t count, struct sfft_arrays input,
                              struct sfft_arrays output);
/* Enqueues `count` transforms on the caller's queue, and returns without waiting. */
enum sfft_status sfft_enqueue(struct sfft_plan *plan, cl_command_queue queue, size_t count,
                              struct sfft_buffers input, struct sfft_buffers output);

/* ---- Power spectra of raw IQ ----
 * An accumulator fuses conversion, window, FFT and power, and keeps each bin's sum and peak on the
 * device. Non-finite samples count as zero, and every result is finite. */

enum sfft_samples {
    SFFT_SAMPLES_CU8,  /* (x - 127.5) / 127.5 */
    SFFT_SAMPLES_CS8,  /* x / 128 */
    SFFT_SAMPLES_CS16, /* x / 32768 */
    SFFT_SAMPLES_CF32,
};

/* Level l counts the FFTs in which a bin's 10 log10(power) was within [l, l + 1) steps above the
 * bottom. Values beyond either end count in the nearest level. */
struct sfft_histogram {
    unsigned levels; /* 0 for no histogram */
    float bottom_db, step_db;
};

struct sfft_accumulator_config {
    struct sfft_target target; /* with a context and a device */
    size_t length;
    size_t hop;   /* samples between the starts of two FFTs, 1 to `length` */
    size_t batch; /* the most FFTs in one sfft_accumulator_add */
    enum sfft_samples samples;
    bool swap_iq;
    const double *window;            /* `length` factors, with any scaling in them; copied */
    struct sfft_histogram histogram; /* for lengths up to 8192 */
};

struct sfft_accumulator;

/* The caller owns *accumulator, which is NULL after a failure. */
enum sfft_status sfft_accumulator_create(const struct sfft_accumulator_config *config,
                                         struct sfft_accumulator **accumulator);
/* Accepts NULL. */
void sfft_accumulator_destroy(struct sfft_accumulator *accumulator);

/* Enqueues `count` FFTs over the first (count - 1) * hop + length samples of the buffer. `dc` is
 * subtracted from the two numbers of each converted sample, in the order that they are stored. */
enum sfft_status sfft_accumulator_add(struct sfft_accumulator *accumulator, cl_command_queue queue,
                                      cl_mem samples, size_t count, const float dc[2]);

/* Enqueues writing out all that was added, and starts afresh. `power` gets `length` float sums,
 * then `length` float peaks, by ascending frequency with zero at length / 2. `counts` (NULL without
 * a histogram) gets `levels` cl_uint for each bin, in the same order of bins. Sums are in single
 * precision: collect every few thousand FFTs, and add longer runs in double. */
enum sfft_status sfft_accumulator_collect(struct sfft_accumulator *accumulator,
                                          cl_command_queue queue, cl_mem power, cl_mem counts);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif

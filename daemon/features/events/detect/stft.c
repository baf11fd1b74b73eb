#include "features/events/detect/stft.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/iq_convert.h"
#include "dsp/opencl_queue.h"
#include "dsp/self_test.h"
#include "dsp/window.h"

enum {
    /* Enough that waking the driver's threads costs little, at 2 MiB for both buffers. */
    BATCH_POINTS = 1 << 18,
    TESTED_FFTS = 2,
    CLIPPING_PROBES = 128,
};

static const double max_batch_s = 0.06;
static const float clipping_level = 0.99F;
/* Leaves room for float files that hold unscaled 16-bit values, and lets no power overflow. */
static const float max_sample_value = 1e6F;

/* Samples are converted on the host, so that one kernel serves every format. */
struct stft {
    struct grid grid;
    stft_callback *on_slice;
    void *context;
    struct opencl_queue queue;
    struct sfft_plan *plan;
    struct opencl_buffer samples, power;
    size_t batch_ffts;
    size_t filled; /* samples */
    uint64_t next_slice;
};

static size_t span_samples(const struct stft *stft, size_t ffts)
{
    return (ffts + 1) * grid_hop(&stft->grid);
}

static size_t samples_bytes(size_t count)
{
    return count * iq_sample_bytes(IQ_CF32);
}

static size_t power_bytes(const struct stft *stft, size_t ffts)
{
    return ffts * stft->grid.bins * sizeof(float);
}

static bool transform(struct stft *stft, size_t ffts, struct error *err)
{
    const struct opencl_queue *queue = &stft->queue;
    if (!opencl_queue_upload(queue, &stft->samples, samples_bytes(span_samples(stft, ffts)), err))
        return false;
    enum sfft_status status = sfft_enqueue(stft->plan, queue->queue, ffts,
                                           (struct sfft_buffers){.first = stft->samples.device},
                                           (struct sfft_buffers){.first = stft->power.device});
    cl_event done = NULL;
    return opencl_check_fft(queue->opencl, status, "run the detector's FFT", err) &&
           opencl_queue_download(queue, &stft->power, power_bytes(stft, ffts), err) &&
           opencl_queue_start(queue, &done, err) && opencl_queue_wait(queue, &done, err);
}

/* Looks at a part of the slice's numbers: clipping that matters shows in many. */
static bool is_clipped(const struct stft *stft, size_t first_fft, size_t ffts)
{
    size_t hop_numbers = 2 * (size_t)grid_hop(&stft->grid);
    const float *numbers = (const float *)stft->samples.host + first_fft * hop_numbers;
    size_t count = (ffts + 1) * hop_numbers, stride = count / CLIPPING_PROBES | 1;
    bool has_clipped = false;
    for (size_t i = 0; i < count; i += stride)
        has_clipped |= fabsf(numbers[i]) > clipping_level;
    return has_clipped && stft->grid.can_clip;
}

static bool deliver(struct stft *stft, size_t ffts, struct error *err)
{
    if (ffts == 0)
        return true;
    if (!transform(stft, ffts, err))
        return false;
    const float *power = stft->power.host;
    for (size_t first = 0; first < ffts; first += SLICE_FFTS) {
        struct slice slice = {.number = stft->next_slice++,
                              .fft_count = (uint32_t)MIN(SLICE_FFTS, ffts - first),
                              .ffts = power + first * stft->grid.bins};
        slice.is_clipped = is_clipped(stft, first, slice.fft_count);
        stft->on_slice(stft->context, &slice);
    }
    size_t consumed = ffts * grid_hop(&stft->grid);
    char *samples = stft->samples.host;
    stft->filled -= consumed;
    memmove(samples, samples + samples_bytes(consumed), samples_bytes(stft->filled));
    return true;
}

bool stft_push(struct stft *stft, enum iq_format format, bool swap_iq, const void *samples,
               size_t count, struct error *err)
{
    size_t capacity = span_samples(stft, stft->batch_ffts);
    for (const char *next = samples; count > 0;) {
        size_t taken = MIN(count, capacity - stft->filled);
        float *numbers = (float *)stft->samples.host + 2 * stft->filled;
        iq_to_float(format, next, taken, max_sample_value, numbers);
        if (swap_iq)
            iq_swap(IQ_CF32, numbers, taken);
        stft->filled += taken;
        next += taken * iq_sample_bytes(format);
        count -= taken;
        if (stft->filled == capacity && !deliver(stft, stft->batch_ffts, err))
            return false;
    }
    return true;
}

static size_t whole_windows(const struct stft *stft)
{
    return stft->filled < stft->grid.bins ? 0 : stft->filled / grid_hop(&stft->grid) - 1;
}

bool stft_catch_up(struct stft *stft, struct error *err)
{
    return deliver(stft, whole_windows(stft) / SLICE_FFTS * SLICE_FFTS, err);
}

bool stft_end_run(struct stft *stft, struct error *err)
{
    bool ok = deliver(stft, whole_windows(stft), err);
    stft->filled = 0;
    stft->next_slice = 0;
    return ok;
}

static bool create_plan(struct stft *stft, struct error *err)
{
    const struct opencl_context *opencl = stft->queue.opencl;
    g_autofree double *window = window_create(WINDOW_HANN, stft->grid.bins);
    /* Turning every other sample over moves 0 Hz to the middle bin. */
    for (size_t i = 1; i < stft->grid.bins; i += 2)
        window[i] = -window[i];
    struct sfft_config config = {.target = opencl_target(opencl),
                                 .length = stft->grid.bins,
                                 .batch = stft->batch_ffts,
                                 .output = SFFT_OUTPUT_POWER,
                                 .input_layout.distance = grid_hop(&stft->grid),
                                 .window = window};
    return opencl_check_fft(opencl, sfft_plan_create(&config, &stft->plan),
                            "plan the detector's FFT", err);
}

static bool test_kernel(struct stft *stft, struct error *err)
{
    struct analysis analysis = {.fft_size = stft->grid.bins, .window = WINDOW_HANN};
    self_test_signal(analysis.fft_size, IQ_CF32, stft->samples.host,
                     span_samples(stft, TESTED_FFTS));
    if (!transform(stft, TESTED_FFTS, err))
        return false;
    /* The two spectra stand for the sum and the peak of one. */
    return self_test_check(&analysis, stft->power.host, 1, err) ||
           error_set(err, ERROR_DEVICE, "OpenCL device %s computes a wrong FFT: %s",
                     opencl_name(stft->queue.opencl), err->text);
}

struct stft *stft_create(const struct opencl_context *opencl, const struct grid *grid,
                         stft_callback *on_slice, void *context, struct error *err)
{
    size_t slices = MIN(BATCH_POINTS / SLICE_FFTS / grid->bins, grid_slices_in(grid, max_batch_s));
    struct stft *stft = g_new(struct stft, 1);
    *stft = (struct stft){.grid = *grid,
                          .on_slice = on_slice,
                          .context = context,
                          .batch_ffts = MAX(slices, 1) * SLICE_FFTS};
    const struct opencl_queue *queue = &stft->queue;
    if (opencl_queue_open(&stft->queue, opencl, err) && create_plan(stft, err) &&
        opencl_queue_allocate(queue, samples_bytes(span_samples(stft, stft->batch_ffts)),
                              &stft->samples, err) &&
        opencl_queue_allocate(queue, power_bytes(stft, stft->batch_ffts), &stft->power, err) &&
        test_kernel(stft, err))
        return stft;
    stft_destroy(stft);
    return NULL;
}

void stft_destroy(struct stft *stft)
{
    if (!stft)
        return;
    opencl_queue_free(&stft->queue, &stft->samples);
    opencl_queue_free(&stft->queue, &stft->power);
    sfft_plan_destroy(stft->plan);
    opencl_queue_close(&stft->queue);
    g_free(stft);
}

#include "features/events/detect/stft.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "dsp/opencl_queue.h"
#include "dsp/self_test.h"
#include "dsp/window.h"

enum {
    /* Enough that waking the driver's threads costs little, at 2 MiB for both buffers. */
    BATCH_POINTS = 1 << 18,
    TESTED_FFTS = 2,
    CLIPPING_PROBES = 128,
};

static const double longest_batch_s = 0.06;
static const float clipping_level = 0.99F;
/* Leaves room for float files that hold unscaled 16-bit values, and lets no power overflow. */
static const float largest_plausible_value = 1e6F;

/* Samples are converted on the host, so that one kernel serves every format. */
struct slicer {
    struct grid grid;
    slicer_callback *on_slice;
    void *context;
    struct channel channel;
    struct sfft_plan *plan;
    struct channel_buffer samples, power;
    size_t batch_ffts;
    size_t filled; /* samples */
    uint64_t next_slice;
};

static size_t span_samples(const struct slicer *slicer, size_t ffts)
{
    return (ffts + 1) * grid_hop(&slicer->grid);
}

static size_t samples_bytes(size_t count)
{
    return count * iq_sample_bytes(IQ_CF32);
}

static size_t power_bytes(const struct slicer *slicer, size_t ffts)
{
    return ffts * slicer->grid.bins * sizeof(float);
}

static void convert(enum iq_format format, const void *restrict stored, size_t count,
                    float *restrict numbers)
{
    switch (format) {
    case IQ_CU8:
        for (size_t i = 0; i < count; i++)
            numbers[i] = ((float)((const uint8_t *)stored)[i] - 127.5F) * (1 / 127.5F);
        break;
    case IQ_CS8:
        for (size_t i = 0; i < count; i++)
            numbers[i] = (float)((const int8_t *)stored)[i] / 128;
        break;
    case IQ_CS16:
        for (size_t i = 0; i < count; i++)
            numbers[i] = (float)((const int16_t *)stored)[i] / 32768;
        break;
    default:
        for (size_t i = 0; i < count; i++) {
            float number = ((const float *)stored)[i];
            numbers[i] = fabsf(number) <= largest_plausible_value ? number : 0;
        }
    }
}

static void swap_pairs(float *numbers, size_t pairs)
{
    for (size_t i = 0; i < pairs; i++) {
        float first = numbers[2 * i];
        numbers[2 * i] = numbers[2 * i + 1];
        numbers[2 * i + 1] = first;
    }
}

static bool transform(struct slicer *slicer, size_t ffts, struct error *err)
{
    const struct channel *channel = &slicer->channel;
    if (!channel_upload(channel, &slicer->samples, samples_bytes(span_samples(slicer, ffts)), err))
        return false;
    enum sfft_status status = sfft_enqueue(slicer->plan, channel->queue, ffts,
                                           (struct sfft_buffers){.first = slicer->samples.device},
                                           (struct sfft_buffers){.first = slicer->power.device});
    cl_event done = NULL;
    return compute_check_fft(channel->compute, status, "run the detector's FFT", err) &&
           channel_download(channel, &slicer->power, power_bytes(slicer, ffts), err) &&
           channel_start(channel, &done, err) && channel_wait(channel, &done, err);
}

/* Looks at a part of the slice's numbers: clipping that matters shows in many. */
static bool is_clipped(const struct slicer *slicer, size_t first_fft, size_t ffts)
{
    size_t hop_numbers = 2 * (size_t)grid_hop(&slicer->grid);
    const float *numbers = (const float *)slicer->samples.host + first_fft * hop_numbers;
    size_t count = (ffts + 1) * hop_numbers, stride = count / CLIPPING_PROBES | 1;
    bool has_clipped = false;
    for (size_t i = 0; i < count; i += stride)
        has_clipped |= fabsf(numbers[i]) > clipping_level;
    return has_clipped && slicer->grid.can_clip;
}

static bool deliver(struct slicer *slicer, size_t ffts, struct error *err)
{
    if (ffts == 0)
        return true;
    if (!transform(slicer, ffts, err))
        return false;
    const float *power = slicer->power.host;
    for (size_t first = 0; first < ffts; first += SLICE_FFTS) {
        struct slice slice = {.number = slicer->next_slice++,
                              .fft_count = (uint32_t)MIN(SLICE_FFTS, ffts - first),
                              .ffts = power + first * slicer->grid.bins};
        slice.is_clipped = is_clipped(slicer, first, slice.fft_count);
        slicer->on_slice(slicer->context, &slice);
    }
    size_t consumed = ffts * grid_hop(&slicer->grid);
    char *samples = slicer->samples.host;
    slicer->filled -= consumed;
    memmove(samples, samples + samples_bytes(consumed), samples_bytes(slicer->filled));
    return true;
}

bool slicer_push(struct slicer *slicer, enum iq_format format, bool swap_iq, const void *samples,
                 size_t count, struct error *err)
{
    size_t capacity = span_samples(slicer, slicer->batch_ffts);
    for (const char *next = samples; count > 0;) {
        size_t taken = MIN(count, capacity - slicer->filled);
        float *numbers = (float *)slicer->samples.host + 2 * slicer->filled;
        convert(format, next, 2 * taken, numbers);
        if (swap_iq)
            swap_pairs(numbers, taken);
        slicer->filled += taken;
        next += taken * iq_sample_bytes(format);
        count -= taken;
        if (slicer->filled == capacity && !deliver(slicer, slicer->batch_ffts, err))
            return false;
    }
    return true;
}

static size_t whole_windows(const struct slicer *slicer)
{
    return slicer->filled < slicer->grid.bins ? 0 : slicer->filled / grid_hop(&slicer->grid) - 1;
}

bool slicer_catch_up(struct slicer *slicer, struct error *err)
{
    return deliver(slicer, whole_windows(slicer) / SLICE_FFTS * SLICE_FFTS, err);
}

bool slicer_end_run(struct slicer *slicer, struct error *err)
{
    bool ok = deliver(slicer, whole_windows(slicer), err);
    slicer->filled = 0;
    slicer->next_slice = 0;
    return ok;
}

static bool create_plan(struct slicer *slicer, struct error *err)
{
    const struct compute *compute = slicer->channel.compute;
    g_autofree double *window = window_create(WINDOW_HANN, slicer->grid.bins);
    /* Turning every other sample over moves 0 Hz to the middle bin. */
    for (size_t i = 1; i < slicer->grid.bins; i += 2)
        window[i] = -window[i];
    struct sfft_config config = {.target = compute_target(compute),
                                 .length = slicer->grid.bins,
                                 .batch = slicer->batch_ffts,
                                 .output = SFFT_OUTPUT_POWER,
                                 .input_layout.distance = grid_hop(&slicer->grid),
                                 .window = window};
    return compute_check_fft(compute, sfft_plan_create(&config, &slicer->plan),
                             "plan the detector's FFT", err);
}

static bool test_kernel(struct slicer *slicer, struct error *err)
{
    struct analysis analysis = {.fft_size = slicer->grid.bins, .window = WINDOW_HANN};
    known_answer_signal(analysis.fft_size, IQ_CF32, slicer->samples.host,
                        span_samples(slicer, TESTED_FFTS));
    if (!transform(slicer, TESTED_FFTS, err))
        return false;
    /* The two spectra stand for the sum and the peak of one. */
    return known_answer_check(&analysis, slicer->power.host, 1, err) ||
           error_set(err, ERROR_DEVICE, "OpenCL device %s computes a wrong FFT: %s",
                     compute_name(slicer->channel.compute), err->text);
}

struct slicer *slicer_create(const struct compute *compute, const struct grid *grid,
                             slicer_callback *on_slice, void *context, struct error *err)
{
    size_t slices =
        MIN(BATCH_POINTS / SLICE_FFTS / grid->bins, grid_slices_in(grid, longest_batch_s));
    struct slicer *slicer = g_new(struct slicer, 1);
    *slicer = (struct slicer){.grid = *grid,
                              .on_slice = on_slice,
                              .context = context,
                              .batch_ffts = MAX(slices, 1) * SLICE_FFTS};
    const struct channel *channel = &slicer->channel;
    if (channel_open(&slicer->channel, compute, err) && create_plan(slicer, err) &&
        channel_allocate(channel, samples_bytes(span_samples(slicer, slicer->batch_ffts)),
                         &slicer->samples, err) &&
        channel_allocate(channel, power_bytes(slicer, slicer->batch_ffts), &slicer->power, err) &&
        test_kernel(slicer, err))
        return slicer;
    slicer_destroy(slicer);
    return NULL;
}

void slicer_destroy(struct slicer *slicer)
{
    if (!slicer)
        return;
    channel_free(&slicer->channel, &slicer->samples);
    channel_free(&slicer->channel, &slicer->power);
    sfft_plan_destroy(slicer->plan);
    channel_close(&slicer->channel);
    g_free(slicer);
}

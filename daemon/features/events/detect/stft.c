#include "features/events/detect/stft.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/iq_convert.h"
#include "dsp/fft_batch.h"

enum {
    /* Enough that waking the driver's threads costs little, at 2 MiB for both buffers. */
    BATCH_POINTS = 1 << 18,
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
    struct fft_batch fft;
    size_t filled; /* samples */
    uint64_t next_slice;
};

/* Checks only some of the slice's values, since clipping that matters affects many. */
static bool is_clipped(const struct stft *stft, size_t first_fft, size_t ffts)
{
    size_t hop_numbers = 2 * (size_t)grid_hop(&stft->grid);
    const float *numbers = (const float *)stft->fft.input.host + first_fft * hop_numbers;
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
    if (!fft_batch_run(&stft->fft, ffts, err))
        return false;
    const float *power = stft->fft.output.host;
    for (size_t first = 0; first < ffts; first += SLICE_FFTS) {
        struct slice slice = {.number = stft->next_slice++,
                              .fft_count = (uint32_t)MIN(SLICE_FFTS, ffts - first),
                              .ffts = power + first * stft->grid.bins};
        slice.is_clipped = is_clipped(stft, first, slice.fft_count);
        stft->on_slice(stft->context, &slice);
    }
    size_t consumed = ffts * grid_hop(&stft->grid);
    float complex *samples = stft->fft.input.host;
    stft->filled -= consumed;
    memmove(samples, samples + consumed, stft->filled * sizeof *samples);
    return true;
}

bool stft_push(struct stft *stft, enum iq_format format, bool swap_iq, const void *samples,
               size_t count, struct error *err)
{
    size_t capacity = fft_batch_samples(&stft->fft, stft->fft.max_rows);
    for (const char *next = samples; count > 0;) {
        size_t taken = MIN(count, capacity - stft->filled);
        float *numbers = (float *)stft->fft.input.host + 2 * stft->filled;
        iq_to_float(format, next, taken, max_sample_value, numbers);
        if (swap_iq)
            iq_swap(IQ_CF32, numbers, taken);
        stft->filled += taken;
        next += taken * iq_sample_bytes(format);
        count -= taken;
        if (stft->filled == capacity && !deliver(stft, stft->fft.max_rows, err))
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

struct stft *stft_create(const struct opencl_context *opencl, const struct grid *grid,
                         stft_callback *on_slice, void *context, struct error *err)
{
    size_t slices = MIN(BATCH_POINTS / SLICE_FFTS / grid->bins, grid_slices_in(grid, max_batch_s));
    struct stft *stft = g_new(struct stft, 1);
    *stft = (struct stft){.grid = *grid, .on_slice = on_slice, .context = context};
    if (opencl_queue_open(&stft->queue, opencl, err) &&
        fft_batch_open(&stft->fft, &stft->queue, FFT_BATCH_SPECTROGRAM, grid->bins,
                       MAX(slices, 1) * SLICE_FFTS, err))
        return stft;
    stft_destroy(stft);
    return NULL;
}

void stft_destroy(struct stft *stft)
{
    if (!stft)
        return;
    fft_batch_close(&stft->fft);
    opencl_queue_close(&stft->queue);
    g_free(stft);
}

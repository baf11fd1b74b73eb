#include "features/events/detect/stft.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/iq_convert.h"
#include "dsp/fft_batch.h"

enum {
    /* Enough that waking the driver's threads costs little, at 1 MiB of results. */
    BATCH_POINTS = 1 << 18,
    /* Without those threads, the results stay in the core's cache until they have been read. */
    INLINE_BATCH_POINTS = 1 << 16,
    CLIPPING_PROBES = 64,
};

static const double max_batch_s = 0.06;
static const float clipping_level = 0.99F, full_scale = 1.001F;
/* Leaves room for float files that hold unscaled 16-bit values, and lets no power overflow. */
static const float max_sample_value = 1e6F;

struct stft {
    struct grid grid;
    stft_callback *on_slice;
    void *context;
    struct opencl_queue queue;
    struct fft_batch fft;
    size_t filled; /* samples */
    uint64_t next_slice;
};

static char *sample_at(const struct stft *stft, size_t index)
{
    return (char *)stft->fft.input.host + index * iq_sample_bytes(stft->grid.format);
}

/* Checks only some of the slice's samples, since clipping that matters affects many. Floats
 * that go past full scale have no limit there. */
static bool is_clipped(const struct stft *stft, size_t first_fft, size_t ffts)
{
    enum iq_format format = stft->grid.format;
    size_t hop = grid_hop(&stft->grid), count = (ffts + 1) * hop, probes = 0;
    const char *samples = sample_at(stft, first_fft * hop);
    float floats[4 * CLIPPING_PROBES];
    uint32_t wide[2 * CLIPPING_PROBES];
    uint16_t narrow[2 * CLIPPING_PROBES];
    for (size_t i = 0; i < count; i += count / CLIPPING_PROBES | 1, probes++) {
        if (format == IQ_CF32)
            memcpy(floats + 2 * probes, (const float *)samples + 2 * i, 2 * sizeof *floats);
        else if (format == IQ_CS16)
            wide[probes] = ((const uint32_t *)samples)[i];
        else
            narrow[probes] = ((const uint16_t *)samples)[i];
    }
    float values[4 * CLIPPING_PROBES];
    const void *probed = format == IQ_CF32 ? floats : format == IQ_CS16 ? wide : (void *)narrow;
    iq_to_float(format, probed, probes, max_sample_value, values);
    int is_at_limit = 0, is_past_limit = 0;
    for (size_t i = 0; i < 2 * probes; i++) {
        is_at_limit |= fabsf(values[i]) > clipping_level;
        is_past_limit |= fabsf(values[i]) > full_scale;
    }
    return is_at_limit && !is_past_limit;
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
    stft->filled -= consumed;
    memmove(sample_at(stft, 0), sample_at(stft, consumed),
            stft->filled * iq_sample_bytes(stft->grid.format));
    return true;
}

bool stft_push(struct stft *stft, bool swap_iq, const void *samples, size_t count,
               struct error *err)
{
    enum iq_format format = stft->grid.format;
    size_t capacity = fft_batch_samples(&stft->fft, stft->fft.max_rows);
    for (const char *next = samples; count > 0;) {
        size_t taken = MIN(count, capacity - stft->filled);
        void *place = sample_at(stft, stft->filled);
        if (format == IQ_CF32)
            iq_to_float(format, next, taken, max_sample_value, place);
        else
            memcpy(place, next, taken * iq_sample_bytes(format));
        if (swap_iq)
            iq_swap(format, place, taken);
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
    struct stft *stft = g_new(struct stft, 1);
    *stft = (struct stft){.grid = *grid, .on_slice = on_slice, .context = context};
    bool needs_all_cores = 2 * grid->sample_rate_hz > OPENCL_ONE_CORE_POINTS_PER_S;
    size_t points =
        needs_all_cores || opencl_inline(opencl) == opencl ? BATCH_POINTS : INLINE_BATCH_POINTS;
    size_t slices = MIN(points / SLICE_FFTS / grid->bins, grid_slices_in(grid, max_batch_s));
    if (opencl_queue_open(&stft->queue, opencl, needs_all_cores, err) &&
        fft_batch_open(&stft->fft, &stft->queue, FFT_BATCH_SPECTROGRAM, grid->format, grid->bins,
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

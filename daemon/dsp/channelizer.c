#include "dsp/channelizer.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "dsp/fft_batch.h"

enum {
    MAX_BATCH = 32,
    /* Past this many bins from an edge, its response is under -130 dB. */
    SKIRT_BINS = 15,
};

static const double max_bin_hz = 12.5;
static const double min_rate_hz = 1e3, max_rate_hz = 200e6;

/* A passband's edges are a step smoothed by a Gaussian of this width. That makes the impulse
 * response a sinc under a Gaussian, which has fallen by 80 dB a quarter of a window out. So the
 * middle half of each window is free of wrapped samples, and a filter costs no design. */
static const double edge_sigma_bins = 2.75;

static const struct {
    size_t samples, batch;
} shapes[] = {[CHANNEL_NARROW] = {CHANNEL_NARROW_SAMPLES, MAX_BATCH},
              [CHANNEL_WIDE] = {CHANNEL_WIDE_SAMPLES, 4}};

struct channelizer {
    double channels_cpu_s;
    double sample_rate_hz, bin_hz;
    struct opencl_queue queue;
    struct fft_batch forward, inverse[CHANNEL_WIDTHS];
    size_t filled; /* of the window, which is the forward FFT's input */
    bool is_transformed;
};

bool channelizer_check_rate(double sample_rate_hz, struct error *err)
{
    return (sample_rate_hz >= min_rate_hz && sample_rate_hz <= max_rate_hz) ||
           error_set(err, ERROR_CONFLICT, "sound needs a sample rate from %s to %s, not %s",
                     quantity_format(min_rate_hz, "S/s").text,
                     quantity_format(max_rate_hz, "S/s").text,
                     quantity_format(sample_rate_hz, "S/s").text);
}

static bool is_fast_length(size_t length)
{
    for (size_t factor = 2; factor <= 7; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

/* A multiple of four, since the window is used in quarters. */
static size_t window_length(double sample_rate_hz)
{
    /* The slack keeps a dongle's 2400000.1 S/s at the length for 2.4 MS/s. */
    size_t quarter = (size_t)ceil(sample_rate_hz / max_bin_hz / 4 * (1 - 1e-6));
    while (!is_fast_length(quarter))
        quarter++;
    return 4 * quarter;
}

struct channelizer *channelizer_create(const struct opencl_context *opencl, double sample_rate_hz,
                                       unsigned widths, struct error *err)
{
    if (!channelizer_check_rate(sample_rate_hz, err))
        return NULL;
    size_t length = window_length(sample_rate_hz);
    struct channelizer *channelizer = g_new(struct channelizer, 1);
    *channelizer = (struct channelizer){.sample_rate_hz = sample_rate_hz,
                                        .bin_hz = sample_rate_hz / (double)length,
                                        .filled = length / 4};
    const struct opencl_queue *queue = &channelizer->queue;
    bool ok =
        opencl_queue_open(&channelizer->queue, opencl,
                          2 * sample_rate_hz > OPENCL_ONE_CORE_POINTS_PER_S, err) &&
        fft_batch_open(&channelizer->forward, queue, FFT_BATCH_FORWARD, IQ_CF32, length, 1, err);
    for (unsigned width = 0; ok && width < CHANNEL_WIDTHS; width++)
        if (widths & 1U << width)
            ok = fft_batch_open(&channelizer->inverse[width], queue, FFT_BATCH_INVERSE, IQ_CF32,
                                2 * shapes[width].samples, shapes[width].batch, err);
    if (!ok)
        g_clear_pointer(&channelizer, channelizer_destroy);
    return channelizer;
}

void channelizer_destroy(struct channelizer *channelizer)
{
    if (!channelizer)
        return;
    fft_batch_close(&channelizer->forward);
    for (size_t width = 0; width < CHANNEL_WIDTHS; width++)
        fft_batch_close(&channelizer->inverse[width]);
    opencl_queue_close(&channelizer->queue);
    g_free(channelizer);
}

double channelizer_block_s(const struct channelizer *channelizer)
{
    return 0.5 / channelizer->bin_hz;
}

double channelizer_rate_hz(const struct channelizer *channelizer, enum channel_width width)
{
    return 2 * (double)shapes[width].samples * channelizer->bin_hz;
}

static long nearest_bin(const struct channelizer *channelizer, const struct channel *channel)
{
    return lround(channel->offset_hz / channelizer->bin_hz);
}

/* All in bins. */
static double response(double at, double low, double high)
{
    double scale = 1 / (G_SQRT2 * edge_sigma_bins);
    return (erf((at - low) * scale) - erf((at - high) * scale)) / 2;
}

void channelizer_tune(const struct channelizer *channelizer, struct channel *channel,
                      enum channel_width width, double offset_hz, double low_hz, double high_hz)
{
    channel->width = width;
    channel->offset_hz = offset_hz;
    double centre = (double)nearest_bin(channelizer, channel);
    double edge_hz = channelizer->sample_rate_hz / 2;
    double low = (offset_hz + low_hz) / channelizer->bin_hz - centre;
    double high = (offset_hz + high_hz) / channelizer->bin_hz - centre;
    double peak = response((low + high) / 2, low, high);

    double reach = (double)shapes[width].samples - SKIRT_BINS - 2;
    low = CLAMP(fmax(low, -edge_hz / channelizer->bin_hz - centre), -reach, reach);
    high = CLAMP(fmin(high, edge_hz / channelizer->bin_hz - centre), low, reach);
    channel->first_bin = lround(low) - SKIRT_BINS;
    channel->bins = (size_t)(lround(high) + SKIRT_BINS + 1 - channel->first_bin);
    channel->gains = g_renew(float, channel->gains, channel->bins);
    double scale = 1 / (peak * (double)channelizer->forward.length);
    for (size_t i = 0; i < channel->bins; i++)
        channel->gains[i] =
            (float)(scale * response((double)channel->first_bin + (double)i, low, high));
}

double channelizer_dc_gain(const struct channelizer *channelizer, const struct channel *channel)
{
    size_t index = (size_t)(-nearest_bin(channelizer, channel) - channel->first_bin);
    return index < channel->bins ? channel->gains[index] * (double)channelizer->forward.length : 0;
}

void channel_clear(struct channel *channel)
{
    g_clear_pointer(&channel->gains, g_free);
}

float complex *channelizer_reserve(struct channelizer *channelizer, size_t *room)
{
    *room = channelizer->forward.length - channelizer->filled;
    return (float complex *)channelizer->forward.input.host + channelizer->filled;
}

bool channelizer_commit(struct channelizer *channelizer, size_t count)
{
    channelizer->filled += count;
    return channelizer->filled == channelizer->forward.length;
}

void channelizer_empty(struct channelizer *channelizer)
{
    channelizer->filled = 0;
    channelizer->is_transformed = false;
}

size_t channelizer_window_length(const struct channelizer *channelizer)
{
    return channelizer->forward.length;
}

const float complex *channelizer_transform(struct channelizer *channelizer, struct error *err)
{
    if (!channelizer->is_transformed && !fft_batch_run(&channelizer->forward, 1, err))
        return NULL;
    channelizer->is_transformed = true;
    return channelizer->forward.output.host;
}

static size_t wrap(long bin, size_t length)
{
    long rest = bin % (long)length;
    return (size_t)(rest < 0 ? rest + (long)length : rest);
}

static void gather(const struct channelizer *channelizer, const struct channel *channel,
                   float complex *row, size_t row_length)
{
    const float complex *spectrum = channelizer->forward.output.host;
    size_t length = channelizer->forward.length;
    size_t from = wrap(nearest_bin(channelizer, channel) + channel->first_bin, length);
    size_t to = wrap(channel->first_bin, row_length);
    memset(row, 0, row_length * sizeof *row);
    for (size_t i = 0; i < channel->bins; i++) {
        row[to] = spectrum[from] * channel->gains[i];
        from = from + 1 < length ? from + 1 : 0;
        to = to + 1 < row_length ? to + 1 : 0;
    }
}

static double complex phasor(double turns)
{
    return cexp(2 * G_PI * I * turns);
}

/* Moving the bins has mixed by a whole number of them, from a phase of zero at the window's start,
 * a quarter of a window before the block. This adds the fraction, and the running phase. */
static void finish_mixing(const struct channelizer *channelizer, struct channel *channel,
                          float complex *samples, size_t count)
{
    long bin = nearest_bin(channelizer, channel);
    double exact_bin = channel->offset_hz / channelizer->bin_hz;
    double complex mixer = phasor((double)(bin % 4) / 4 - channel->phase_turns);
    double complex step = phasor(((double)bin - exact_bin) / (2 * (double)count));
    for (size_t i = 0; i < count; i++) {
        samples[i] *= (float complex)mixer;
        mixer *= step;
    }
    channel->phase_turns = fmod(channel->phase_turns + exact_bin / 2, 1);
}

static bool run_batch(struct channelizer *channelizer, struct fft_batch *inverse,
                      struct channel *const *channels, size_t count, struct error *err)
{
    float complex *input = inverse->input.host, *output = inverse->output.host;
    for (size_t i = 0; i < count; i++)
        gather(channelizer, channels[i], input + i * inverse->length, inverse->length);
    if (!fft_batch_run(inverse, count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        float complex *middle = output + i * inverse->length + inverse->length / 4;
        finish_mixing(channelizer, channels[i], middle, inverse->length / 2);
        channels[i]->on_samples(channels[i]->context, middle, inverse->length / 2);
    }
    return true;
}

static bool run_width(struct channelizer *channelizer, enum channel_width width,
                      struct channel *const *channels, size_t count, struct error *err)
{
    struct channel *batch[MAX_BATCH];
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (channels[i]->width == width)
            batch[size++] = channels[i];
        if (size == shapes[width].batch || (size > 0 && i + 1 == count)) {
            if (!run_batch(channelizer, &channelizer->inverse[width], batch, size, err))
                return false;
            size = 0;
        }
    }
    return true;
}

bool channelizer_run(struct channelizer *channelizer, struct channel *const *channels, size_t count,
                     struct error *err)
{
    if (count > 0 && !channelizer_transform(channelizer, err))
        return false;
    channelizer->is_transformed = false;
    double began_s = clock_thread_cpu_s();
    if (!run_width(channelizer, CHANNEL_NARROW, channels, count, err) ||
        !run_width(channelizer, CHANNEL_WIDE, channels, count, err))
        return false;
    channelizer->channels_cpu_s += clock_thread_cpu_s() - began_s;
    float complex *window = channelizer->forward.input.host;
    channelizer->filled /= 2;
    memcpy(window, window + channelizer->filled, channelizer->filled * sizeof *window);
    return true;
}

double channelizer_channels_cpu_s(const struct channelizer *channelizer)
{
    return channelizer->channels_cpu_s;
}

#include "transform.h"

#include <math.h>
#include <stdlib.h>

#define MAX_HISTOGRAM_LENGTH 8192
#define MAX_LEVELS 65536
/* No bin's magnitude goes far past this, so ten million powers still sum to a finite float. */
#define MAX_MAGNITUDE 1e15

struct sfft_accumulator {
    struct fft_device device;
    struct sfft_accumulator_config config; /* its window is read only during creation */
    struct fft_transform transform;
    cl_mem totals, counts;
    size_t used_slots; /* since the last collection */
    double limit;      /* of a sample's magnitude, at a full scale of 1 */
};

static double window_sum(const struct sfft_accumulator_config *config)
{
    double sum = 0;
    for (size_t i = 0; i < config->length; i++)
        sum += fabs(config->window[i]);
    return sum;
}

static bool is_valid_histogram(const struct sfft_accumulator_config *config)
{
    const struct sfft_histogram *histogram = &config->histogram;
    return histogram->levels == 0 ||
           (config->length <= MAX_HISTOGRAM_LENGTH && histogram->levels <= MAX_LEVELS &&
            isnormal(histogram->step_db) && histogram->step_db > 0 &&
            isfinite(histogram->bottom_db / histogram->step_db));
}

static bool is_valid(const struct sfft_accumulator_config *config)
{
    return config && config->target.context && config->length <= SFFT_MAX_LENGTH &&
           config->hop >= 1 && config->hop <= config->length && config->batch >= 1 &&
           (unsigned)config->samples <= SFFT_SAMPLES_CF32 && config->window &&
           window_sum(config) <= MAX_MAGNITUDE && is_valid_histogram(config);
}

static struct fft_complex scaled_window(const void *context, size_t index)
{
    const struct sfft_accumulator_config *config = context;
    return (struct fft_complex){
        config->window[index] / fft_sample_formats[config->samples].full_scale, 0};
}

static size_t counts_bytes(const struct sfft_accumulator *accumulator)
{
    return accumulator->config.length * accumulator->config.histogram.levels * sizeof(cl_uint);
}

static enum sfft_status create_totals(struct sfft_accumulator *accumulator)
{
    const struct fft_device *device = &accumulator->device;
    const struct fft_direct *last = &accumulator->transform.last;
    FFT_TRY(fft_buffer_create_zeroed(
        device, fft_transform_slots(&accumulator->transform, accumulator->config.batch),
        last->sink.distance * 2 * sizeof(cl_float), &accumulator->totals));
    if (accumulator->config.histogram.levels)
        FFT_TRY(
            fft_buffer_create_zeroed(device, counts_bytes(accumulator), 1, &accumulator->counts));
    return SFFT_OK;
}

static enum sfft_status set_up(struct sfft_accumulator *accumulator,
                               const struct fft_tuning *tuning)
{
    const struct sfft_accumulator_config *config = &accumulator->config;
    struct fft_device *device = &accumulator->device;
    FFT_TRY(fft_device_open(device, &config->target, false, tuning));
    const size_t most_samples =
        device->max_allocation_bytes / fft_sample_formats[config->samples].bytes;
    if (config->length > most_samples ||
        config->batch - 1 > (most_samples - config->length) / config->hop)
        return SFFT_ERROR_TOO_LARGE;
    accumulator->limit = MAX_MAGNITUDE / fmax(window_sum(config), 1);

    const struct fft_source source = {
        .kind = (enum fft_source_kind)config->samples,
        .length = config->length,
        .stride = 1,
        .distance = config->hop,
        .swap = config->swap_iq,
        .factors = {scaled_window, config, config->length, false},
    };
    struct fft_sink sink = fft_plain_sink(config->length);
    sink.kind = FFT_SINK_TOTALS;
    sink.levels = config->histogram.levels;
    FFT_TRY(fft_transform_create(&accumulator->transform, device, config->batch, &source, &sink));
    return create_totals(accumulator);
}

enum sfft_status fft_accumulator_create_tuned(const struct sfft_accumulator_config *config,
                                              const struct fft_tuning *tuning,
                                              struct sfft_accumulator **accumulator)
{
    if (!accumulator)
        return SFFT_ERROR_ARGUMENT;
    *accumulator = NULL;
    if (!is_valid(config))
        return SFFT_ERROR_ARGUMENT;
    struct sfft_accumulator *created = calloc(1, sizeof *created);
    if (!created)
        return SFFT_ERROR_HOST_MEMORY;
    created->config = *config;
    enum sfft_status status = set_up(created, tuning);
    if (status == SFFT_OK)
        *accumulator = created;
    else
        sfft_accumulator_destroy(created);
    return status;
}

enum sfft_status sfft_accumulator_create(const struct sfft_accumulator_config *config,
                                         struct sfft_accumulator **accumulator)
{
    return fft_accumulator_create_tuned(config, &(struct fft_tuning){0}, accumulator);
}

void sfft_accumulator_destroy(struct sfft_accumulator *accumulator)
{
    if (!accumulator)
        return;
    fft_transform_release(&accumulator->transform);
    fft_buffer_release(accumulator->totals);
    fft_buffer_release(accumulator->counts);
    fft_device_close(&accumulator->device);
    free(accumulator);
}

/* The stored number that stands for no signal. */
static float stored_zero(const struct sfft_accumulator *accumulator, float dc)
{
    const struct fft_sample_format *format = &fft_sample_formats[accumulator->config.samples];
    double tamed = isfinite(dc) ? fmax(-accumulator->limit, fmin(dc, accumulator->limit)) : 0;
    return (float)(format->zero + tamed * format->full_scale);
}

enum sfft_status sfft_accumulator_add(struct sfft_accumulator *accumulator, cl_command_queue queue,
                                      cl_mem samples, size_t count, const float dc[2])
{
    if (!accumulator || !queue || !dc || count > accumulator->config.batch)
        return SFFT_ERROR_ARGUMENT;
    if (count == 0)
        return SFFT_OK;
    const struct sfft_accumulator_config *config = &accumulator->config;
    const size_t sample_count = (count - 1) * config->hop + config->length;
    if (!fft_buffer_holds(samples, sample_count * fft_sample_formats[config->samples].bytes))
        return SFFT_ERROR_ARGUMENT;

    struct fft_rows rows = {
        .count = count,
        .input.first = samples,
        .output = {accumulator->totals, accumulator->counts},
        .zero = {{stored_zero(accumulator, dc[0]), stored_zero(accumulator, dc[1])}},
        .limit = (float)accumulator->limit,
    };
    if (config->histogram.levels) {
        rows.level_line.s[0] = 10 * log10f(2) / config->histogram.step_db;
        rows.level_line.s[1] = -config->histogram.bottom_db / config->histogram.step_db;
    }
    accumulator->used_slots =
        fft_max(accumulator->used_slots, fft_transform_slots(&accumulator->transform, count));
    return fft_transform_enqueue(&accumulator->transform, queue, &rows);
}

enum sfft_status sfft_accumulator_collect(struct sfft_accumulator *accumulator,
                                          cl_command_queue queue, cl_mem power, cl_mem counts)
{
    if (!accumulator || !queue ||
        !fft_buffer_holds(power, 2 * accumulator->config.length * sizeof(cl_float)) ||
        (accumulator->counts && !fft_buffer_holds(counts, counts_bytes(accumulator))))
        return SFFT_ERROR_ARGUMENT;
    FFT_TRY(fft_direct_collect(&accumulator->transform.last, queue, accumulator->totals,
                               accumulator->used_slots, power));
    accumulator->used_slots = 0;
    if (!accumulator->counts)
        return SFFT_OK;
    FFT_TRY(fft_status_of(clEnqueueCopyBuffer(queue, accumulator->counts, counts, 0, 0,
                                              counts_bytes(accumulator), 0, NULL, NULL)));
    return fft_buffer_clear(queue, accumulator->counts, counts_bytes(accumulator));
}

/* With c[n] = exp(-pi i n^2 / N), bin k is c[k] times the convolution of x c with the conjugate of
 * c. The convolution is an FFT of a power of two, a product with the filter's spectrum, and an
 * inverse FFT. Each product is fused into a source or a sink. */
#include "transform.h"

struct bluestein {
    const struct fft_device *device;
    size_t length, padded_length;
    struct fft_factors window;
    void *filter_spectrum; /* mapped, in the device's precision */
};

static struct fft_complex conjugate_chirp(const void *context, size_t index)
{
    const struct bluestein *bluestein = context;
    struct fft_complex chirp = fft_root((uint64_t)index * index, 2 * (uint64_t)bluestein->length);
    return (struct fft_complex){chirp.re, -chirp.im};
}

static struct fft_complex windowed_chirp(const void *context, size_t index)
{
    const struct fft_factors *window = &((const struct bluestein *)context)->window;
    double factor = window->at ? window->at(window->context, index).re : 1;
    struct fft_complex conjugate = conjugate_chirp(context, index);
    return (struct fft_complex){factor * conjugate.re, -factor * conjugate.im};
}

static struct fft_complex filter_tap(const void *context, size_t index)
{
    const struct bluestein *bluestein = context;
    size_t lag = fft_min(index, bluestein->padded_length - index);
    return lag < bluestein->length ? conjugate_chirp(context, lag) : (struct fft_complex){0, 0};
}

/* Conjugated, as it multiplies a spectrum whose parts are swapped for the inverse FFT. */
static struct fft_complex filter_bin(const void *context, size_t index)
{
    const struct bluestein *bluestein = context;
    const double *doubles = bluestein->filter_spectrum;
    const float *floats = bluestein->filter_spectrum;
    const bool wide = bluestein->device->double_precision;
    const double scale = 1 / (double)bluestein->padded_length;
    return (struct fft_complex){scale * (wide ? doubles[2 * index] : floats[2 * index]),
                                -scale * (wide ? doubles[2 * index + 1] : floats[2 * index + 1])};
}

static enum sfft_status transform_filter(const struct bluestein *bluestein, cl_mem *filter)
{
    const struct fft_device *device = bluestein->device;
    const size_t length = bluestein->padded_length;
    const struct fft_factors taps = {filter_tap, bluestein, length, true};
    FFT_TRY(fft_upload_pairs(device, &taps, filter));

    const struct fft_source source = fft_plain_source(length);
    const struct fft_sink sink = fft_plain_sink(length);
    const struct fft_rows row = {.count = 1, .input.first = *filter, .output.first = *filter};
    struct fft_direct direct = {0};
    enum sfft_status status = fft_direct_create(&direct, device, length, 1, &source, &sink);
    if (status == SFFT_OK)
        status = fft_direct_enqueue(&direct, device->queue, &row);
    clFinish(device->queue);
    fft_direct_release(&direct);
    return status;
}

static enum sfft_status create_last(struct fft_transform *transform, struct bluestein *bluestein,
                                    cl_mem filter, struct fft_sink sink)
{
    const struct fft_device *device = bluestein->device;
    const size_t length = bluestein->padded_length;
    cl_int code;
    bluestein->filter_spectrum =
        clEnqueueMapBuffer(device->queue, filter, CL_TRUE, CL_MAP_READ, 0,
                           length * 2 * device->number_bytes, 0, NULL, NULL, &code);
    FFT_TRY(fft_status_of(code));

    struct fft_source source = fft_plain_source(length);
    source.swap = true;
    source.factors = (struct fft_factors){filter_bin, bluestein, length, true};
    /* Neither the swap back nor the last chirp changes a power. */
    if (sink.kind == FFT_SINK_COMPLEX || sink.kind == FFT_SINK_POLAR) {
        sink.swap = !sink.swap;
        sink.chirp = (struct fft_factors){conjugate_chirp, bluestein, sink.length, true};
    }
    enum sfft_status status =
        fft_direct_create(&transform->last, device, length, transform->chunk, &source, &sink);
    clEnqueueUnmapMemObject(device->queue, filter, bluestein->filter_spectrum, 0, NULL, NULL);
    clFinish(device->queue);
    return status;
}

static enum sfft_status create_bluestein(struct fft_transform *transform,
                                         const struct fft_device *device, size_t batch,
                                         struct fft_source source, const struct fft_sink *sink)
{
    size_t length = 1;
    while (length < 2 * sink->length - 1)
        length *= 2;
    struct bluestein bluestein = {device, sink->length, length, source.factors, NULL};
    const size_t row_bytes = length * 2 * device->number_bytes;
    transform->chunk = fft_min(batch, fft_max(1, device->scratch_bytes / row_bytes));

    cl_mem filter = NULL;
    enum sfft_status status = transform_filter(&bluestein, &filter);
    if (status == SFFT_OK)
        status = create_last(transform, &bluestein, filter, *sink);
    fft_buffer_release(filter);
    FFT_TRY(status);

    const struct fft_sink spectra = fft_plain_sink(length);
    source.factors = (struct fft_factors){windowed_chirp, &bluestein, source.length, true};
    FFT_TRY(fft_buffer_create(device, transform->chunk, row_bytes, &transform->spectra));
    return fft_direct_create(&transform->spread, device, length, transform->chunk, &source,
                             &spectra);
}

enum sfft_status fft_transform_create(struct fft_transform *transform,
                                      const struct fft_device *device, size_t batch,
                                      const struct fft_source *source, const struct fft_sink *sink)
{
    if (!fft_is_smooth(sink->length))
        return create_bluestein(transform, device, batch, *source, sink);
    transform->chunk = batch;
    return fft_direct_create(&transform->last, device, sink->length, batch, source, sink);
}

void fft_transform_release(struct fft_transform *transform)
{
    fft_direct_release(&transform->last);
    fft_direct_release(&transform->spread);
    fft_buffer_release(transform->spectra);
}

enum sfft_status fft_transform_enqueue(const struct fft_transform *transform,
                                       cl_command_queue queue, const struct fft_rows *rows)
{
    if (!transform->spectra)
        return fft_direct_enqueue(&transform->last, queue, rows);
    struct fft_rows there = *rows, back = *rows;
    there.output = back.input = (struct sfft_buffers){.first = transform->spectra};
    there.first_output = back.first_input = 0;
    for (size_t done = 0; done < rows->count; done += there.count) {
        there.count = back.count = fft_min(transform->chunk, rows->count - done);
        there.first_input = rows->first_input + done;
        back.first_output = rows->first_output + done;
        FFT_TRY(fft_direct_enqueue(&transform->spread, queue, &there));
        FFT_TRY(fft_direct_enqueue(&transform->last, queue, &back));
    }
    return SFFT_OK;
}

size_t fft_transform_slots(const struct fft_transform *transform, size_t count)
{
    return fft_direct_slots(&transform->last, fft_min(count, transform->chunk));
}

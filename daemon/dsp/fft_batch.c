#include "dsp/fft_batch.h"

#include <glib.h>
#include <string.h>

#include "dsp/self_test.h"
#include "dsp/window.h"

enum {
    TESTED_ROWS = 2
};

static size_t hop_samples(const struct fft_batch *batch)
{
    return batch->kind == FFT_BATCH_SPECTROGRAM ? batch->length / 2 : batch->length;
}

size_t fft_batch_samples(const struct fft_batch *batch, size_t rows)
{
    return (rows - 1) * hop_samples(batch) + batch->length;
}

static size_t input_bytes(const struct fft_batch *batch, size_t rows)
{
    return fft_batch_samples(batch, rows) * iq_sample_bytes(batch->format);
}

static size_t output_bytes(const struct fft_batch *batch, size_t rows)
{
    bool is_power = batch->kind == FFT_BATCH_SPECTROGRAM;
    return rows * batch->length * (is_power ? sizeof(float) : sizeof(float complex));
}

static bool create_plan(struct fft_batch *batch, struct error *err)
{
    static const enum sfft_input inputs[] = {[IQ_CU8] = SFFT_INPUT_CU8,
                                             [IQ_CS8] = SFFT_INPUT_CS8,
                                             [IQ_CS16] = SFFT_INPUT_CS16,
                                             [IQ_CF32] = SFFT_INPUT_COMPLEX};
    const struct opencl_context *opencl = batch->queue->opencl;
    struct sfft_config config = {.target = opencl_target(opencl),
                                 .length = batch->length,
                                 .batch = batch->max_rows,
                                 .inverse = batch->kind == FFT_BATCH_INVERSE,
                                 .input = inputs[batch->format],
                                 .input_layout.distance = hop_samples(batch)};
    g_autofree double *window = NULL;
    if (batch->kind == FFT_BATCH_SPECTROGRAM) {
        window = window_create(WINDOW_HANN, (uint32_t)batch->length);
        /* Negating every other sample moves 0 Hz to the middle bin. */
        for (size_t i = 1; i < batch->length; i += 2)
            window[i] = -window[i];
        config.window = window;
        config.output = SFFT_OUTPUT_POWER;
    }
    return opencl_can_build(opencl, err) &&
           opencl_check_fft(opencl, sfft_plan_create(&config, &batch->plan), "plan an FFT", err);
}

/* Also a warm-up: some drivers finish compiling only at the first launch. */
static bool test_kernels(struct fft_batch *batch, struct error *err)
{
    uint32_t length = (uint32_t)batch->length;
    size_t rows = MIN(TESTED_ROWS, batch->max_rows);
    self_test_signal(length, batch->format, batch->input.host, fft_batch_samples(batch, rows));
    if (!fft_batch_run(batch, rows, err))
        return false;
    memset(batch->input.host, 0, input_bytes(batch, batch->max_rows));

    const char *device = opencl_name(batch->queue->opencl);
    if (batch->kind != FFT_BATCH_SPECTROGRAM)
        return self_test_check_complex(device, length, batch->kind == FFT_BATCH_INVERSE,
                                       batch->output.host, rows, err);
    /* The two rows stand for the sum and the peak of one FFT. */
    g_assert(rows == 2);
    struct analysis analysis = {.fft_size = length, .window = WINDOW_HANN};
    return self_test_check(device, &analysis, batch->output.host, 1, err);
}

bool fft_batch_open(struct fft_batch *batch, const struct opencl_queue *queue,
                    enum fft_batch_kind kind, enum iq_format format, size_t length, size_t max_rows,
                    struct error *err)
{
    *batch = (struct fft_batch){
        .queue = queue, .kind = kind, .format = format, .length = length, .max_rows = max_rows};
    return create_plan(batch, err) &&
           opencl_queue_allocate(queue, input_bytes(batch, max_rows), &batch->input, err) &&
           opencl_queue_allocate(queue, output_bytes(batch, max_rows), &batch->output, err) &&
           test_kernels(batch, err);
}

void fft_batch_close(struct fft_batch *batch)
{
    if (!batch->queue)
        return;
    opencl_queue_free(batch->queue, &batch->input);
    opencl_queue_free(batch->queue, &batch->output);
    sfft_plan_destroy(batch->plan);
}

bool fft_batch_run(struct fft_batch *batch, size_t rows, struct error *err)
{
    const struct opencl_queue *queue = batch->queue;
    struct sfft_buffers input = {.first = batch->input.device};
    struct sfft_buffers output = {.first = batch->output.device};
    cl_event done = NULL;
    return opencl_queue_upload(queue, &batch->input, input_bytes(batch, rows), err) &&
           opencl_check_fft(queue->opencl,
                            sfft_enqueue(batch->plan, queue->queue, rows, input, output),
                            "run an FFT", err) &&
           opencl_queue_download(queue, &batch->output, output_bytes(batch, rows), err) &&
           opencl_queue_start(queue, &done, err) && opencl_queue_wait(queue, &done, err);
}

#include "dsp/fft_batch.h"

#include <string.h>

bool fft_batch_open(struct fft_batch *rows, const struct opencl_queue *queue, size_t length,
                    size_t batch, bool is_inverse, struct error *err)
{
    *rows = (struct fft_batch){.queue = queue, .length = length, .batch = batch};
    struct sfft_config config = {.target = opencl_target(queue->opencl),
                                 .length = length,
                                 .batch = batch,
                                 .inverse = is_inverse};
    size_t bytes = batch * length * sizeof(float complex);
    if (!opencl_check_fft(queue->opencl, sfft_plan_create(&config, &rows->plan),
                          "plan the FFTs for sound", err) ||
        !opencl_queue_allocate(queue, bytes, &rows->input, err) ||
        !opencl_queue_allocate(queue, bytes, &rows->output, err))
        return false;
    memset(rows->input.host, 0, bytes);
    /* Some drivers finish compiling only at the first launch. */
    return fft_batch_run(rows, 1, err);
}

void fft_batch_close(struct fft_batch *rows)
{
    if (!rows->queue)
        return;
    opencl_queue_free(rows->queue, &rows->input);
    opencl_queue_free(rows->queue, &rows->output);
    sfft_plan_destroy(rows->plan);
}

bool fft_batch_run(struct fft_batch *rows, size_t count, struct error *err)
{
    const struct opencl_queue *queue = rows->queue;
    size_t bytes = count * rows->length * sizeof(float complex);
    struct sfft_buffers input = {.first = rows->input.device};
    struct sfft_buffers output = {.first = rows->output.device};
    cl_event done = NULL;
    return opencl_queue_upload(queue, &rows->input, bytes, err) &&
           opencl_check_fft(queue->opencl,
                            sfft_enqueue(rows->plan, queue->queue, count, input, output),
                            "run the FFTs for sound", err) &&
           opencl_queue_download(queue, &rows->output, bytes, err) &&
           opencl_queue_start(queue, &done, err) && opencl_queue_wait(queue, &done, err);
}

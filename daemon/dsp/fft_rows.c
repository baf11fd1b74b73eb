#include "dsp/fft_rows.h"

#include <string.h>

bool fft_rows_open(struct fft_rows *rows, const struct channel *channel, size_t length,
                   size_t batch, bool is_inverse, struct error *err)
{
    *rows = (struct fft_rows){.channel = channel, .length = length, .batch = batch};
    struct sfft_config config = {.target = compute_target(channel->compute),
                                 .length = length,
                                 .batch = batch,
                                 .inverse = is_inverse};
    size_t bytes = batch * length * sizeof(float complex);
    if (!compute_check_fft(channel->compute, sfft_plan_create(&config, &rows->plan),
                           "plan the FFTs for sound", err) ||
        !channel_allocate(channel, bytes, &rows->input, err) ||
        !channel_allocate(channel, bytes, &rows->output, err))
        return false;
    memset(rows->input.host, 0, bytes);
    /* Some drivers finish compiling only at the first launch. */
    return fft_rows_run(rows, 1, err);
}

void fft_rows_close(struct fft_rows *rows)
{
    if (!rows->channel)
        return;
    channel_free(rows->channel, &rows->input);
    channel_free(rows->channel, &rows->output);
    sfft_plan_destroy(rows->plan);
}

bool fft_rows_run(struct fft_rows *rows, size_t count, struct error *err)
{
    const struct channel *channel = rows->channel;
    size_t bytes = count * rows->length * sizeof(float complex);
    struct sfft_buffers input = {.first = rows->input.device};
    struct sfft_buffers output = {.first = rows->output.device};
    cl_event done = NULL;
    return channel_upload(channel, &rows->input, bytes, err) &&
           compute_check_fft(channel->compute,
                             sfft_enqueue(rows->plan, channel->queue, count, input, output),
                             "run the FFTs for sound", err) &&
           channel_download(channel, &rows->output, bytes, err) &&
           channel_start(channel, &done, err) && channel_wait(channel, &done, err);
}

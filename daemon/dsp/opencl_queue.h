/* The way to a device and back: queues, buffers with a host side, and waiting.
 *
 * A GPU uploads from pinned memory on a queue of its own, so that transfers overlap kernels. On a
 * CPU both sides of a buffer are the same memory, and transfers copy nothing. One thread for each.
 */
#pragma once

#include "dsp/opencl_context.h"

struct channel {
    const struct compute *compute;
    bool shares_memory;
    cl_command_queue queue;        /* kernels and downloads */
    cl_command_queue upload_queue; /* NULL where memory is shared */
};

struct channel_buffer {
    void *host;
    cl_mem device;
    cl_mem pinned; /* what `host` is a mapping of; NULL where memory is shared */
};

/* Borrows `compute`. Call channel_close after success or failure. */
bool channel_open(struct channel *channel, const struct compute *compute, struct error *err);
/* Free the buffers first. */
void channel_close(struct channel *channel);

/* `buffer` starts zeroed. Call channel_free after success or failure. */
bool channel_allocate(const struct channel *channel, size_t bytes, struct channel_buffer *buffer,
                      struct error *err);
/* Waits for all that was enqueued. Accepts a zeroed buffer. */
void channel_free(const struct channel *channel, struct channel_buffer *buffer);

/* Enqueue a transfer of the first `bytes`, in order with what else is on `queue`. An upload may
 * start at once, so no kernel may still be using its buffer. */
bool channel_upload(const struct channel *channel, const struct channel_buffer *buffer,
                    size_t bytes, struct error *err);
bool channel_download(const struct channel *channel, const struct channel_buffer *buffer,
                      size_t bytes, struct error *err);

/* Starts all that was enqueued. The caller owns *done, which completes after it. */
bool channel_start(const struct channel *channel, cl_event *done, struct error *err);
/* Waits without spinning, then releases and clears *done. */
bool channel_wait(const struct channel *channel, cl_event *done, struct error *err);

/* Command queues, buffers with a host side, and waiting for a device. One thread for each instance.
 *
 * A GPU uploads from pinned memory on a queue of its own, so that transfers overlap kernels. On a
 * CPU both sides of a buffer are the same memory, and transfers copy nothing. */
#pragma once

#include "dsp/opencl_context.h"

struct opencl_queue {
    const struct opencl_context *opencl;
    bool shares_memory;
    cl_command_queue queue;        /* kernels and downloads */
    cl_command_queue upload_queue; /* NULL where memory is shared */
};

struct opencl_buffer {
    void *host;
    cl_mem device;
    cl_mem pinned; /* what `host` is a mapping of; NULL where memory is shared */
};

/* The most points of FFT a second that a small board's core manages with room to spare. */
#define OPENCL_ONE_CORE_POINTS_PER_S 24e6

/* Unless it `needs_all_cores`, a CPU runs the queue's work on the calling thread, which saves the
 * hand-overs to the driver's threads. Borrows `opencl`. Call opencl_queue_close after success or
 * failure. */
bool opencl_queue_open(struct opencl_queue *queue, const struct opencl_context *opencl,
                       bool needs_all_cores, struct error *err);
/* Free the buffers first. */
void opencl_queue_close(struct opencl_queue *queue);

/* `buffer` starts zeroed. Call opencl_queue_free after success or failure. */
bool opencl_queue_allocate(const struct opencl_queue *queue, size_t bytes,
                           struct opencl_buffer *buffer, struct error *err);
/* Waits for all that was enqueued. Accepts a zeroed buffer. */
void opencl_queue_free(const struct opencl_queue *queue, struct opencl_buffer *buffer);

/* Enqueue a transfer of the first `bytes`, in order with what else is on `queue`. An upload may
 * start at once, so no kernel may still be using its buffer. */
bool opencl_queue_upload(const struct opencl_queue *queue, const struct opencl_buffer *buffer,
                         size_t bytes, struct error *err);
bool opencl_queue_download(const struct opencl_queue *queue, const struct opencl_buffer *buffer,
                           size_t bytes, struct error *err);

/* Starts all that was enqueued. The caller owns *done, which completes after it. */
bool opencl_queue_start(const struct opencl_queue *queue, cl_event *done, struct error *err);
/* Waits without spinning, then releases and clears *done. */
bool opencl_queue_wait(const struct opencl_queue *queue, cl_event *done, struct error *err);

#include "dsp/opencl_queue.h"

#include <glib.h>

#include "base/clock.h"

/* CPU drivers use host memory in place only if it is well aligned. */
enum {
    SHARED_ALIGNMENT_BYTES = 4096
};

static const double shortest_poll_s = 20e-6, longest_poll_s = 2e-3;

bool channel_open(struct channel *channel, const struct compute *compute, struct error *err)
{
    *channel = (struct channel){.compute = compute,
                                .shares_memory = g_str_equal(compute_type(compute), "cpu")};
    struct sfft_target target = compute_target(compute);
    cl_int status = CL_SUCCESS;
    channel->queue = clCreateCommandQueue(target.context, target.device, 0, &status);
    if (status == CL_SUCCESS && !channel->shares_memory)
        channel->upload_queue = clCreateCommandQueue(target.context, target.device, 0, &status);
    return compute_check_cl(compute, status, "create a queue", err);
}

void channel_close(struct channel *channel)
{
    g_clear_pointer(&channel->upload_queue, clReleaseCommandQueue);
    g_clear_pointer(&channel->queue, clReleaseCommandQueue);
}

static cl_int allocate_shared(cl_context context, size_t bytes, struct channel_buffer *buffer)
{
    if (posix_memalign(&buffer->host, SHARED_ALIGNMENT_BYTES, bytes) != 0)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int status = CL_SUCCESS;
    buffer->device = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, buffer->host, &status);
    return status;
}

static cl_int allocate_pinned(cl_context context, cl_command_queue queue, size_t bytes,
                              struct channel_buffer *buffer)
{
    cl_int status = CL_SUCCESS;
    buffer->device = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (status == CL_SUCCESS)
        buffer->pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &status);
    if (status == CL_SUCCESS)
        buffer->host =
            clEnqueueMapBuffer(queue, buffer->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                               0, NULL, NULL, &status);
    return status;
}

bool channel_allocate(const struct channel *channel, size_t bytes, struct channel_buffer *buffer,
                      struct error *err)
{
    cl_context context = compute_target(channel->compute).context;
    cl_int status = channel->shares_memory
                        ? allocate_shared(context, bytes, buffer)
                        : allocate_pinned(context, channel->queue, bytes, buffer);
    return compute_check_cl(channel->compute, status, "allocate a buffer", err);
}

void channel_free(const struct channel *channel, struct channel_buffer *buffer)
{
    if (channel->upload_queue)
        clFinish(channel->upload_queue);
    if (buffer->pinned && buffer->host)
        clEnqueueUnmapMemObject(channel->queue, buffer->pinned, buffer->host, 0, NULL, NULL);
    if (channel->queue)
        clFinish(channel->queue);
    g_clear_pointer(&buffer->device, clReleaseMemObject);
    g_clear_pointer(&buffer->pinned, clReleaseMemObject);
    if (channel->shares_memory)
        free(buffer->host);
    buffer->host = NULL;
}

static cl_int upload_aside(const struct channel *channel, const struct channel_buffer *buffer,
                           size_t bytes)
{
    cl_event uploaded = NULL;
    cl_int status = clEnqueueWriteBuffer(channel->upload_queue, buffer->device, CL_FALSE, 0, bytes,
                                         buffer->host, 0, NULL, &uploaded);
    if (status != CL_SUCCESS)
        return status;
    status = clFlush(channel->upload_queue);
    if (status == CL_SUCCESS)
        status = clEnqueueBarrierWithWaitList(channel->queue, 1, &uploaded, NULL);
    clReleaseEvent(uploaded);
    return status;
}

bool channel_upload(const struct channel *channel, const struct channel_buffer *buffer,
                    size_t bytes, struct error *err)
{
    /* Writing a shared buffer from its own memory is how OpenCL is told that it has changed. */
    cl_int status = channel->shares_memory
                        ? clEnqueueWriteBuffer(channel->queue, buffer->device, CL_FALSE, 0, bytes,
                                               buffer->host, 0, NULL, NULL)
                        : upload_aside(channel, buffer, bytes);
    return compute_check_cl(channel->compute, status, "take samples", err);
}

bool channel_download(const struct channel *channel, const struct channel_buffer *buffer,
                      size_t bytes, struct error *err)
{
    cl_int status = clEnqueueReadBuffer(channel->queue, buffer->device, CL_FALSE, 0, bytes,
                                        buffer->host, 0, NULL, NULL);
    return compute_check_cl(channel->compute, status, "return results", err);
}

bool channel_start(const struct channel *channel, cl_event *done, struct error *err)
{
    cl_int status = clEnqueueMarkerWithWaitList(channel->queue, 0, NULL, done);
    if (status == CL_SUCCESS)
        status = clFlush(channel->queue);
    return compute_check_cl(channel->compute, status, "start its work", err);
}

/* GPU drivers burn a core in clWaitForEvents. The naps grow with the time already waited, which
 * bounds both the delay that they add and their number. */
static cl_int poll_until_done(cl_event event)
{
    double start_s = clock_monotonic_s();
    for (;;) {
        cl_int state = CL_QUEUED;
        cl_int status =
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (status != CL_SUCCESS)
            return status;
        if (state <= CL_COMPLETE)
            return state;
        double nap_s = (clock_monotonic_s() - start_s) / 8;
        clock_sleep_s(CLAMP(nap_s, shortest_poll_s, longest_poll_s));
    }
}

bool channel_wait(const struct channel *channel, cl_event *done, struct error *err)
{
    cl_int status = channel->shares_memory ? CL_SUCCESS : poll_until_done(*done);
    /* Only this call promises that the results are visible to this thread. */
    if (status == CL_SUCCESS)
        status = clWaitForEvents(1, done);
    g_clear_pointer(done, clReleaseEvent);
    return compute_check_cl(channel->compute, status, "finish its work", err);
}

#include "dsp/opencl_queue.h"

#include <glib.h>

#include "base/clock.h"

/* CPU drivers use host memory in place only if it is well aligned. */
enum {
    SHARED_ALIGNMENT_BYTES = 4096
};

static const double min_poll_s = 20e-6, max_poll_s = 2e-3;

bool opencl_queue_open(struct opencl_queue *queue, const struct opencl_context *opencl,
                       bool needs_all_cores, struct error *err)
{
    opencl = needs_all_cores ? opencl : opencl_inline(opencl);
    *queue = (struct opencl_queue){.opencl = opencl,
                                   .shares_memory = g_str_equal(opencl_type(opencl), "cpu")};
    struct sfft_target target = opencl_target(opencl);
    cl_int status = CL_SUCCESS;
    queue->queue = clCreateCommandQueue(target.context, target.device, 0, &status);
    if (status == CL_SUCCESS && !queue->shares_memory)
        queue->upload_queue = clCreateCommandQueue(target.context, target.device, 0, &status);
    return opencl_check_cl(opencl, status, "create a queue", err);
}

void opencl_queue_close(struct opencl_queue *queue)
{
    g_clear_pointer(&queue->upload_queue, clReleaseCommandQueue);
    g_clear_pointer(&queue->queue, clReleaseCommandQueue);
}

static cl_int allocate_shared(cl_context context, size_t bytes, struct opencl_buffer *buffer)
{
    if (posix_memalign(&buffer->host, SHARED_ALIGNMENT_BYTES, bytes) != 0)
        return CL_OUT_OF_HOST_MEMORY;
    cl_int status = CL_SUCCESS;
    buffer->device = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, buffer->host, &status);
    return status;
}

static cl_int allocate_pinned(cl_context context, cl_command_queue queue, size_t bytes,
                              struct opencl_buffer *buffer)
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

bool opencl_queue_allocate(const struct opencl_queue *queue, size_t bytes,
                           struct opencl_buffer *buffer, struct error *err)
{
    cl_context context = opencl_target(queue->opencl).context;
    cl_int status = queue->shares_memory ? allocate_shared(context, bytes, buffer)
                                         : allocate_pinned(context, queue->queue, bytes, buffer);
    return opencl_check_cl(queue->opencl, status, "allocate a buffer", err);
}

void opencl_queue_free(const struct opencl_queue *queue, struct opencl_buffer *buffer)
{
    if (queue->upload_queue)
        clFinish(queue->upload_queue);
    if (buffer->pinned && buffer->host)
        clEnqueueUnmapMemObject(queue->queue, buffer->pinned, buffer->host, 0, NULL, NULL);
    if (queue->queue)
        clFinish(queue->queue);
    g_clear_pointer(&buffer->device, clReleaseMemObject);
    g_clear_pointer(&buffer->pinned, clReleaseMemObject);
    if (queue->shares_memory)
        free(buffer->host);
    buffer->host = NULL;
}

static cl_int upload_concurrently(const struct opencl_queue *queue,
                                  const struct opencl_buffer *buffer, size_t bytes)
{
    cl_event uploaded = NULL;
    cl_int status = clEnqueueWriteBuffer(queue->upload_queue, buffer->device, CL_FALSE, 0, bytes,
                                         buffer->host, 0, NULL, &uploaded);
    if (status != CL_SUCCESS)
        return status;
    status = clFlush(queue->upload_queue);
    if (status == CL_SUCCESS)
        status = clEnqueueBarrierWithWaitList(queue->queue, 1, &uploaded, NULL);
    clReleaseEvent(uploaded);
    return status;
}

bool opencl_queue_upload(const struct opencl_queue *queue, const struct opencl_buffer *buffer,
                         size_t bytes, struct error *err)
{
    /* Writing a shared buffer from its own memory is how OpenCL is told that it has changed. */
    cl_int status = queue->shares_memory
                        ? clEnqueueWriteBuffer(queue->queue, buffer->device, CL_FALSE, 0, bytes,
                                               buffer->host, 0, NULL, NULL)
                        : upload_concurrently(queue, buffer, bytes);
    return opencl_check_cl(queue->opencl, status, "take samples", err);
}

bool opencl_queue_download(const struct opencl_queue *queue, const struct opencl_buffer *buffer,
                           size_t bytes, struct error *err)
{
    cl_int status = clEnqueueReadBuffer(queue->queue, buffer->device, CL_FALSE, 0, bytes,
                                        buffer->host, 0, NULL, NULL);
    return opencl_check_cl(queue->opencl, status, "return results", err);
}

bool opencl_queue_start(const struct opencl_queue *queue, cl_event *done, struct error *err)
{
    cl_int status = clEnqueueMarkerWithWaitList(queue->queue, 0, NULL, done);
    if (status == CL_SUCCESS)
        status = clFlush(queue->queue);
    return opencl_check_cl(queue->opencl, status, "start its work", err);
}

/* GPU drivers spin in clWaitForEvents. The sleeps grow with the time already waited, which bounds
 * both the delay that they add and their number. */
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
        double sleep_s = (clock_monotonic_s() - start_s) / 8;
        clock_sleep_s(CLAMP(sleep_s, min_poll_s, max_poll_s));
    }
}

bool opencl_queue_wait(const struct opencl_queue *queue, cl_event *done, struct error *err)
{
    cl_int status = queue->shares_memory ? CL_SUCCESS : poll_until_done(*done);
    /* Only this call promises that the results are visible to this thread. */
    if (status == CL_SUCCESS)
        status = clWaitForEvents(1, done);
    g_clear_pointer(done, clReleaseEvent);
    return opencl_check_cl(queue->opencl, status, "finish its work", err);
}

/* Sends a file so that neither the disk nor its size burdens the loop. Loop thread. */
#include <inttypes.h>
#include <unistd.h>

#include "features/capture/capture.h"
#include "http/byte_range.h"
#include "http/reply.h"
#include "http/streamed_reply.h"

enum {
    BLOCK_BYTES = 128 * 1024
};

struct download {
    uv_work_t work;
    uv_loop_t *loop;
    struct download_job job;
    struct claim *claim;
    struct http_request *request; /* NULL once the client has left */
    bool is_working;              /* the pool has it */

    struct iq_capture_download file; /* what is left to send */
    bool is_open;
    struct error err;
    ssize_t block_bytes;
    char block[BLOCK_BYTES];
};

static void download_free(struct download *download)
{
    claim_release(download->claim);
    if (download->file.fd >= 0)
        close(download->file.fd);
    if (download->file.source)
        download->file.source->free(download->file.source);
    g_free(download->file.name);
    g_free(download->job.context);
    g_free(download);
}

static void on_abandon(void *context)
{
    struct download *download = context;
    download->request = NULL;
    if (!download->is_working)
        download_free(download);
}

static void work_on(struct download *download, uv_work_cb work, uv_after_work_cb then)
{
    download->is_working = true;
    uv_queue_work(download->loop, &download->work, work, then);
}

static void read_block(uv_work_t *work)
{
    struct download *download = work->data;
    struct iq_capture_download *file = &download->file;
    size_t size = MIN(file->bytes, BLOCK_BYTES);
    download->block_bytes =
        file->source ? file->source->read(file->source, download->block, size, file->offset)
                     : pread(file->fd, download->block, size, (off_t)file->offset);
}

static void send_block(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct download *download = work->data;
    download->is_working = false;
    if (download->request && download->block_bytes > 0) {
        size_t size = (size_t)download->block_bytes;
        http_stream_offer(download->request, download->block, size);
        download->file.offset += size;
        download->file.bytes -= size;
        if (download->file.bytes > 0)
            return;
    }
    if (download->request)
        http_stream_end(download->request);
    download_free(download);
}

static void on_room(void *download)
{
    work_on(download, read_block, send_block);
}

static void open_file(uv_work_t *work)
{
    struct download *download = work->data;
    download->is_open = download->job.open(download->job.context, &download->file, &download->err);
}

static void add_header(GPtrArray *headers, const char *name, char *value)
{
    g_ptr_array_add(headers, g_strdup(name));
    g_ptr_array_add(headers, value);
}

/* NULL-terminated. The caller owns the result. */
static GPtrArray *list_headers(const struct iq_capture_download *file, struct byte_range range)
{
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    add_header(headers, "Content-Disposition",
               g_strdup_printf("%s; filename=\"%s\"", file->sound_type ? "inline" : "attachment",
                               file->name));
    add_header(headers, "Cache-Control", g_strdup("no-store"));
    add_header(headers, "X-Content-Type-Options", g_strdup("nosniff"));
    if (file->to_s != 0) {
        add_header(headers, "Spectrumd-From", g_strdup_printf("%.6f", file->from_s));
        add_header(headers, "Spectrumd-To", g_strdup_printf("%.6f", file->to_s));
    }
    if (*file->warning)
        add_header(headers, "Spectrumd-Warning", g_strdup(file->warning));
    if (file->sound_type)
        add_header(headers, "Accept-Ranges", g_strdup("bytes"));
    if (range.kind == BYTE_RANGE_PART)
        add_header(headers, "Content-Range",
                   g_strdup_printf("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.first,
                                   range.first + range.count - 1, file->bytes));
    g_ptr_array_add(headers, NULL);
    return headers;
}

/* Returns whether a body is to follow. */
static bool send_head(struct download *download)
{
    struct iq_capture_download *file = &download->file;
    struct byte_range range =
        byte_range_read(file->sound_type ? download->request->range : NULL, file->bytes);
    if (range.kind == BYTE_RANGE_OUTSIDE) {
        g_autofree char *length = g_strdup_printf("bytes */%" PRIu64, file->bytes);
        http_respond_error(download->request, 416, "invalid",
                           "the range starts past the end of the file",
                           (const char *const[]){"Content-Range", length, NULL});
        return false;
    }
    g_autoptr(GPtrArray) headers = list_headers(file, range);
    file->offset += range.first;
    file->bytes = range.count;
    /* Browsers add .tar to the name of whatever is called a tar file. */
    struct http_reply reply = {range.kind == BYTE_RANGE_PART ? 206 : 200,
                               file->sound_type ? file->sound_type : "application/octet-stream",
                               NULL, (const char *const *)headers->pdata};
    return http_stream_begin(download->request, &reply,
                             &(struct http_pieces){file->bytes, on_room, on_abandon, download});
}

static void begin(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct download *download = work->data;
    download->is_working = false;
    if (download->request && !download->is_open)
        reply_error(download->request, &download->err);
    else if (download->request && send_head(download))
        return;
    download_free(download);
}

bool download_start(const struct request_context *ctx, struct download_job job, struct error *err)
{
    if (limiter_check(job.limiter, &(struct limits){.count = job.max_count}, &ctx->client, false,
                      0)) {
        g_free(job.context);
        return error_set(err, ERROR_LIMIT, "%u such downloads are under way; try again later",
                         job.max_count);
    }
    struct download *download = g_malloc0(sizeof *download);
    download->work.data = download;
    download->loop = ctx->app->loop;
    download->job = job;
    download->claim = limiter_claim(job.limiter, &ctx->client, false, 0);
    download->request = ctx->request;
    download->file.fd = -1;
    http_defer(ctx->request, on_abandon, download);
    work_on(download, open_file, begin);
    return true;
}

/* Answers a request with a file, a block at a time, so that neither the disk nor its size burdens
 * the loop. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/capture/capture_file.h"
#include "http/limiter.h"

struct download_job {
    /* Runs on libuv's pool. Whatever it leaves in the file is closed and freed, also if it fails.
     */
    bool (*open)(void *context, struct iq_capture_download *file, struct error *err);
    void *context; /* taken, and freed with g_free */
    struct limiter *limiter;
    unsigned max_count; /* of such downloads at once, whoever asks */
};

/* Fails with ERROR_LIMIT. */
bool download_start(const struct request_context *ctx, struct download_job job, struct error *err);

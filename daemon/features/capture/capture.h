/* The feature's state, and what other features may ask of it. Loop thread. */
#pragma once

#include "app/feature.h"
#include "features/capture/capture_worker.h"
#include "http/limiter.h"

extern const struct feature capture_feature;

/* In each receiver. Any thread may use `dir` and `worker`, as their headers allow. */
struct captures {
    struct dispatcher *dispatcher;
    struct capture_dir *dir;
    struct capture_worker *worker;
};

enum {
    MAX_CAPTURE_DOWNLOADS = 16
};

/* In the daemon. */
struct downloads {
    struct limiter *of_ring, *of_captures;
};

struct download_job {
    /* Runs on libuv's pool. Whatever it leaves in the file is closed and freed, also if it fails.
     */
    bool (*open)(void *context, struct iq_capture_download *file, struct error *err);
    void *context; /* taken, and freed with g_free */
    struct limiter *limiter;
    unsigned max_count; /* of such downloads at once, whoever asks */
};

/* Answers with the file, a block at a time, off the loop. Fails with ERROR_LIMIT. */
bool download_start(const struct request_context *ctx, struct download_job job, struct error *err);

route_handler route_iq, route_capture;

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

/* In the daemon. */
struct downloads {
    struct limiter *of_ring, *of_captures;
};

route_handler route_iq, route_capture;

/* The routes that read a history, off the loop. Loop thread. */
#pragma once

#include "app/limited_jobs.h"
#include "app/route.h"

/* The feature's state in the daemon. In each receiver it is a struct recorder. */
struct history_jobs {
    struct limited_jobs jobs;
    uint64_t answered, refused;
};

route_handler route_history, route_band, route_tunings;

/* The routes that read a history. Loop thread. */
#pragma once

#include "features/history/query_queue.h"

/* What call->feature points to. */
struct recorder {
    GPtrArray *journals; /* in the order of the station's receivers */
    struct desk *desk;
};

route_handler route_history, route_band, route_tunings;

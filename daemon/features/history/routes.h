/* The routes that read a history. Loop thread. */
#pragma once

#include "features/history/query_queue.h"

/* The feature's state is a `struct desk *` in the daemon, and a `struct journal *` in each
 * receiver. */

route_handler route_history, route_band, route_tunings;

/* Converts a log's local times, in their order, from the zone that TZ names to UTC. One thread.
 *
 * Both passes of the hour that autumn repeats are kept, told apart by their order. A log that
 * begins in that hour is taken to begin in the first pass. */
#pragma once

#include "base/error.h"

struct local_time {
    double last_s, interval_s;
    /* The log began in the hour that autumn repeats, and nothing has shown in which of the two. */
    bool is_ambiguous;
};

/* Fails for a TZ that the C library would silently take for UTC. */
bool local_time_init(struct local_time *zone, struct error *err);
/* Fails for a time that spring skips, since the log must then be from another zone. */
bool local_time_to_utc(struct local_time *zone, double wall_s, double *time_s, struct error *err);

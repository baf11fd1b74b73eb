/* Wall-clock times in the zone that TZ names, in the order of a log, to UTC. One thread. */
#pragma once

#include "base/error.h"

struct zone {
    double last_s, interval_s;
    /* The log began in the hour that autumn repeats, and nothing has shown in which of the two. */
    bool is_in_doubt;
};

/* Fails for a TZ that the C library would silently take for UTC. */
bool zone_start(struct zone *zone, struct error *err);
/* Fails for a time that spring skips, since the log must then be from another zone. */
bool zone_to_utc(struct zone *zone, double wall_s, double *time_s, struct error *err);

/* Finds the stations in and beside an event's band. The detector may join calls that start
 * together, and take a weak one for its neighbour's splatter, so an event is not always one
 * station. Pure; one thread for each instance. */
#pragma once

#include <glib.h>

#include "features/recordings/calls/cells.h"

struct station {
    double frequency_hz; /* the centre of its power */
    double power;        /* in its strongest part */
    double noise_per_hz;
};

struct station_query {
    struct frequency_range band; /* of the event */
    double peak_hz;
    double centre_hz;     /* of the radio */
    double resolution_hz; /* lines closer than this are one station's */
};

/* Starts zeroed. */
struct station_finder {
    struct cells quiet; /* the least that has been seen, smoothed */
};

void station_finder_clear(struct station_finder *finder);
/* For the spectrum from before the event. */
void station_finder_learn(struct station_finder *finder, const struct cells *cells,
                          double resolution_hz);
/* Gives struct station, strongest first. The caller owns the result. */
GArray *station_finder_find(struct station_finder *finder, const struct cells *cells,
                            const struct station_query *query);

/* Finds which events of several receivers are one transmission. Pure; any thread. */
#pragma once

#include <glib.h>

#include "features/events/event.h"

/* A receiver whose clock is further from the common one is joined with no other. */
#define COINCIDENCE_MAX_OFFSET_S 0.5

struct reception {
    unsigned receiver;
    double clock_offset_s; /* of that receiver; 0 if unknown */
    uint64_t id;
    struct event event;
    enum modulation_kind modulation;
    struct reception *next; /* of the same transmission */
};

/* The clock that most receivers agree with, as an offset from this daemon's, which wins a tie. An
 * offset may be NAN. */
double coincidence_common_offset_s(const double *offsets_s, size_t count);

/* Sorts the array by time, and links the receptions of each transmission. Returns the first of
 * each, oldest first. The caller owns that list, which points into the array. */
GPtrArray *coincidence_join(GArray *receptions);

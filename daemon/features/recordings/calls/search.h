/* Looks for stations in one event for as long as it lasts, a third of a second at a time. One
 * thread for each instance. */
#pragma once

#include "features/recordings/calls/band_reader.h"
#include "features/recordings/calls/station_finder.h"
#include "features/recordings/recordings.h"

enum {
    SEARCH_WINDOW_BLOCKS = 8,
};

/* Its holder keeps `request` and `end_block` up to date. */
struct search {
    struct call_request request;
    int64_t first_block, end_block; /* of the event, as far as it is known */
    int64_t next_block;
    int64_t window_start;
    int64_t oldest_block; /* to which a station that it finds may look back */
    bool is_learning;     /* from the blocks before the event */
    struct cells sum;
    size_t summed; /* blocks */
    struct station_finder finder;
};

/* It reads nothing before `oldest_block`. End with search_clear. */
struct search search_start(const struct band_reader *reader, const struct call_request *request,
                           int64_t first_block, int64_t oldest_block);
void search_clear(struct search *search);

/* Whether it has blocks to read. Else it waits for news of the event, or is over. */
bool search_is_ready(const struct search *search);
/* Returns the struct station of the window that this block completes, from `window_start`, or NULL.
 * The caller owns the result, and then calls search_next_window. */
GArray *search_take(struct search *search, const struct band_block *block);
void search_next_window(struct search *search);
/* Goes on from a later block. */
void search_skip_to(struct search *search, int64_t block);
/* Lines closer than this are one station's. */
double search_resolution_hz(int mode);

/* The stations that searches have found: each is a probe, then a call, and is remembered for a
 * while after that so that it is not found again. The schedule's thread. */
#pragma once

#include "features/recordings/calls/search.h"
#include "features/recordings/calls/workspace.h"

enum {
    /* A station may have come on during the window before the one that shows it. */
    LOOK_BACK_BLOCKS = SEARCH_WINDOW_BLOCKS + 1
};

/* A carrier that the detector no longer reports is followed for this long. */
#define LONGEST_UNREPORTED_S 10.0

/* A station, from when it is found until it has gone. */
struct followed {
    struct call_request request;
    struct probe *probe;          /* until it has decided */
    struct call *call;            /* from then on. Both are NULL once it has gone. */
    struct frequency_range claim; /* where any peak is this station's */
    struct saved_call place;      /* its frequency, mode and start */
    int64_t first_block, last_block;
    int64_t reported_block;
    bool is_overwritten; /* a block that its probe needed */
};

/* Adds it to the workspace's stations, unless it is there. `block_time_s` is that of the block that
 * the search has just taken. */
void followed_add(struct workspace *space, const struct search *search, const struct station *found,
                  double block_time_s);
struct followed *followed_at(const struct workspace *space, guint index);
/* Whether a station that is on has that frequency. */
bool followed_is_claimed(const struct workspace *space, double frequency_hz);
/* Whether a station in the band was followed at some time between those blocks. */
bool followed_was_on(const struct workspace *space, struct frequency_range band, int64_t from,
                     int64_t to);
/* The call that is under way at an event and is to be saved, or NULL. */
const struct followed *followed_find_saving(const struct workspace *space,
                                            const struct call_place *place);
size_t followed_count_recording(const struct workspace *space);

/* Until it has gone. The other functions are only for one that is active. */
bool followed_is_active(const struct followed *station);
int64_t followed_next_block(const struct followed *station);
/* The oldest that it may still read. */
int64_t followed_oldest_block(const struct workspace *space, const struct followed *station);
/* `has_report` says that the detector has an event there. */
void followed_step(struct workspace *space, struct followed *station,
                   const struct band_block *block, bool has_report);
void followed_end(struct workspace *space, struct followed *station, bool is_kept);

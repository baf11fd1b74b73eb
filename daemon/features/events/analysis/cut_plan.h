/* Which bursts a decoder should get together, and which band and stretch to cut for them. Pure
 * functions, for any thread. */
#pragma once

#include <stddef.h>

#include "features/events/event.h"

/* rtl_433 takes a longer pause for the end of a packet. */
#define BURST_MAX_GAP_S 0.11

static inline uint64_t event_end_sample(const struct event *event)
{
    return event->first_sample + event->sample_count;
}

/* Whether one transmitter could have sent both, by their bands alone. */
bool bursts_share_channel(const struct event *a, const struct event *b);
/* Whether they may be repeats, or parts of one packet. */
bool bursts_belong_together(const struct event *a, const struct event *b);
/* Widens `whole` to hold the part's time and band, and takes its peak if that is higher. */
void burst_absorb(struct event *whole, const struct event *part);

struct cut_plan {
    uint64_t first_sample, anchor_sample, end_sample;
    double centre_hz, bandwidth_hz, rate_hz;
};

/* For a decoder. It keeps clear of the `others`, as far as the signal allows. */
struct cut_plan cut_plan_for(const struct event *signal, const struct event *others, size_t count);
/* The lowest usual rate that holds the plan's band, for a long cut. */
double cut_plan_low_rate_hz(const struct cut_plan *plan);

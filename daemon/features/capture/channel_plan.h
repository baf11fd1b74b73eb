/* Decides which events go into which channel capture. One thread at a time.
 *
 * Each event has its own, centred on it. But the repeats of a transmission must stay together for a
 * decoder, so events of about the same frequency and level share one where their margins overlap,
 * unless that would take it past 10 s. */
#pragma once

#include "features/capture/capture_plan.h"

struct planned_channel {
    /* Its `written_sample` says that writing has begun, which fixes the start and the band. */
    struct planned_capture capture;
    double centre_hz, bandwidth_hz, peak_dbfs;
    uint64_t events_start, events_end;
    struct channel_writer *writer; /* its holder's */
};

/* Zeroed to start with. Its holder sets `oldest_sample` before each request. */
struct channel_plan {
    GQueue channels; /* not yet saved, in order of their requests */
    uint64_t oldest_sample;
};

/* Returns the number of the capture that holds the event, or 0 if none can. */
uint64_t channel_plan_add(struct channel_plan *plan, const struct capture_request *request,
                          bool *is_truncated);
/* Whether its events have lasted long enough for its band and rate to be fixed. */
bool planned_channel_is_measured(const struct planned_channel *channel);
double planned_channel_rate_hz(const struct planned_channel *channel);
/* NULL unless it is yet to be saved. */
struct planned_channel *channel_plan_find(const struct channel_plan *plan, uint64_t number);
/* Frees it, but for its waiters and its writer. */
void channel_plan_remove(struct channel_plan *plan, struct planned_channel *channel);

/* All the work that requests bring: a search for each event, a probe for each station that it
 * finds, a call for each of those, and an excerpt where an event must have a file. Each reads
 * blocks at its own place in the ring. The earliest goes first, so they soon read the same block,
 * and share its FFT. One thread for each instance. */
#pragma once

#include "features/recordings/calls/call.h"
#include "features/recordings/recordings.h"

struct schedule_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    struct call_files *files;
    /* `err` is for a call that is damaged or lost. */
    void (*on_outcome)(void *context, enum call_outcome outcome, const struct error *err);
    void *context;
    bool keeps_all; /* as in struct call_recorder_config */
};

struct schedule;

/* Borrows what the config points at. The caller owns the result. */
struct schedule *schedule_create(const struct schedule_config *config);
/* Finishes the calls where they are. */
void schedule_destroy(struct schedule *schedule);

/* Builds the kernels for that rate ahead. Returns false if it must wait until nothing is under way.
 * A failure shows at the first request. */
bool schedule_prepare(struct schedule *schedule, double rate_hz);
/* Whether a request may lead to a file, so that its loss counts. */
bool schedule_may_record(const struct call_request *request, bool keeps_all);
/* The first for each sample rate waits for kernels. */
void schedule_add(struct schedule *schedule, const struct call_request *request);
/* The sample after the last that the next step needs, or 0 if there is nothing to do. */
uint64_t schedule_needed_sample(const struct schedule *schedule);
/* Reads one block, with zeros for samples that have not come. */
void schedule_step(struct schedule *schedule);

/* Saves or drops the excerpts that are complete. Events that are yet to come start after `settled`.
 */
void schedule_settle(struct schedule *schedule, uint64_t settled);

/* The oldest sample that may still be read, or RING_NO_HOLD. */
uint64_t schedule_oldest_sample(const struct schedule *schedule);
/* Whether a call of that event may yet be saved. */
bool schedule_is_busy_with(const struct schedule *schedule, const struct call_place *place,
                           uint64_t settled);
size_t schedule_count_recording(const struct schedule *schedule);

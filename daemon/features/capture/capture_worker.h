/* Copies the samples of transmissions from the ring to the folder, on a thread of its own. A
 * capture is written as its samples grow old, so it may be longer than the ring. Any thread; only
 * close and destroy block. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/capture/capture_dir.h"
#include "features/capture/capture_plan.h"
#include "receiver/ring.h"

struct capture_worker_status {
    uint64_t saved, missed;
    struct error error; /* of the latest capture; names no path */
};

struct capture_worker;

/* Borrows its arguments. The caller owns the result. */
struct capture_worker *capture_worker_start(const char *receiver_id,
                                            const struct opencl_context *opencl, struct ring *ring,
                                            struct capture_dir *dir, struct error *err);
/* Once the ring has ended. Saves what it can in half a second, and nothing after that. May be
 * called again. Accepts NULL. */
void capture_worker_close(struct capture_worker *worker);
/* Closes, if that has not been done. Accepts NULL. */
void capture_worker_destroy(struct capture_worker *worker);

/* As capture_plan_add or channel_plan_add. An event keeps the kind of its first request. Copies the
 * request. */
uint64_t capture_worker_add(struct capture_worker *worker, const struct capture_request *request,
                            bool *is_truncated);
/* Says that no later request starts before `settled`, so that earlier captures can be finished.
 * Unless `undecided` is UINT64_MAX, one may come for an event from there that has lasted to `now`.
 */
void capture_worker_settle(struct capture_worker *worker, uint64_t settled, uint64_t undecided,
                           uint64_t now);

/* Calls back once, when that capture is saved or lost: at once, or on the worker's thread. */
void capture_worker_notify(struct capture_worker *worker, uint64_t number,
                           capture_callback *on_done, void *context);
/* Sets the radio's name for the metadata, and has the folder trimmed to its quota. */
void capture_worker_refresh(struct capture_worker *worker, const char *hardware);
struct capture_worker_status capture_worker_get_status(struct capture_worker *worker);

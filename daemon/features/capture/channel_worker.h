/* The part of a capture_worker that keeps channels, many at once. It has a thread of its own, from
 * the first request on, so that its kernel build holds up no whole-band capture. Each function is
 * as in capture_worker.h. */
#pragma once

#include "features/capture/capture_dir.h"
#include "features/capture/capture_plan.h"
#include "receiver/ring_cut.h"

struct channel_worker_config {
    const struct opencl_context *opencl;
    struct ring *ring;
    struct capture_dir *dir;
    /* On its thread. Fills the texts of a capture, which the worker frees. */
    void (*describe)(void *context, uint64_t number, char **hardware, char **description);
    /* On its thread. `err` is NULL if a capture was saved. */
    void (*on_result)(void *context, const struct error *err);
    void *context;
};

struct channel_worker;

struct channel_worker *channel_worker_create(const struct channel_worker_config *config);
void channel_worker_close(struct channel_worker *worker);
void channel_worker_destroy(struct channel_worker *worker);

/* Whether that capture is one of its own, and yet to be saved. */
bool channel_worker_has(struct channel_worker *worker, uint64_t number);
/* Samples from `oldest_sample` on can still be read. */
uint64_t channel_worker_add(struct channel_worker *worker, const struct capture_request *request,
                            uint64_t oldest_sample, bool *is_truncated);
void channel_worker_settle(struct channel_worker *worker, uint64_t settled);
/* Returns false, and never calls back, unless it has that capture. */
bool channel_worker_notify(struct channel_worker *worker, uint64_t number,
                           struct capture_waiter waiter);

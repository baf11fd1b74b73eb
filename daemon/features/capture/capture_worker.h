/* Waits for the samples that follow a transmission, and saves them with those before it, on a
 * thread of its own. Any thread; only close and destroy block. */
#pragma once

#include "features/capture/capture_dir.h"
#include "receiver/ring.h"

struct capture_request {
    uint64_t id;                 /* names the file */
    struct iq_capture_note note; /* says which samples; its texts must last until on_done */
    double before_s, after_s;    /* shrink alike where they do not fit the ring */
    enum iq_capture_container container;
    /* Called once: on the worker's thread if it is saved, else on any. */
    void (*on_done)(void *context, bool is_saved);
    void *context;
};

struct capture_worker_status {
    uint64_t saved, missed;
    struct error error; /* of the latest capture; names no path */
};

struct capture_worker;

/* Borrows its arguments. The caller owns the result. */
struct capture_worker *capture_worker_start(const char *receiver_id, struct ring *ring,
                                            struct capture_dir *dir, struct error *err);
/* Once the ring has ended. Saves what it can in half a second, and nothing after that. May be
 * called again. Accepts NULL. */
void capture_worker_close(struct capture_worker *worker);
/* Closes, if that has not been done. Accepts NULL. */
void capture_worker_destroy(struct capture_worker *worker);

void capture_worker_add(struct capture_worker *worker, const struct capture_request *request);
/* Sets the radio's name for the metadata, and has the folder trimmed to its quota. */
void capture_worker_refresh(struct capture_worker *worker, const char *hardware);
struct capture_worker_status capture_worker_get_status(struct capture_worker *worker);

/* Waits for the samples that follow an event, and saves them with those before it, on a thread of
 * its own. Any thread; only close and destroy block. */
#pragma once

#include "features/capture/capture_dir.h"
#include "features/events/record.h"
#include "features/events/rule_matcher.h"
#include "receiver/ring.h"

struct capture_worker_status {
    uint64_t saved, missed;
    struct error error; /* of the latest capture; names no path */
};

/* Called on the catcher's thread once the capture is on the shelf. Borrows the record. */
typedef void capture_worker_callback(void *context, const struct event_record *record,
                                     bool is_announced);

struct capture_worker;

/* Borrows the ring and the shelf. `receiver` is for the log. The caller owns the result. */
struct capture_worker *capture_worker_start(const char *receiver, struct ring *ring,
                                            struct capture_dir *capture_dir,
                                            capture_worker_callback *on_saved, void *context,
                                            struct error *err);
/* Once the ring has ended. Saves what it can in half a second. No callback runs after it. */
void capture_worker_close(struct capture_worker *capture_worker);
/* Closes, if that has not been done. Accepts NULL. */
void capture_worker_destroy(struct capture_worker *capture_worker);

/* Copies what it needs. */
void capture_worker_add(struct capture_worker *capture_worker, const struct event_record *record,
                        const struct rule_match *rule_match, const char *hardware);
/* Has it look at the shelf's quota. */
void capture_worker_wake(struct capture_worker *capture_worker);
struct capture_worker_status capture_worker_get_status(struct capture_worker *capture_worker);

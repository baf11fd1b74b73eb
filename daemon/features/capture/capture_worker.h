/* Waits for the samples that follow an event, and saves them with those before it, on a thread of
 * its own. Any thread; only close and destroy block. */
#pragma once

#include "features/capture/capture_dir.h"
#include "features/events/record.h"
#include "features/events/rule_matcher.h"
#include "receiver/ring.h"

struct catcher_status {
    uint64_t saved, missed;
    struct error error; /* of the latest capture; names no path */
};

/* Called on the catcher's thread once the capture is on the shelf. Borrows the record. */
typedef void catcher_callback(void *context, const struct event_record *record, bool is_announced);

struct catcher;

/* Borrows the ring and the shelf. `receiver` is for the log. The caller owns the result. */
struct catcher *catcher_start(const char *receiver, struct ring *ring, struct shelf *shelf,
                              catcher_callback *on_saved, void *context, struct error *err);
/* Once the ring has ended. Saves what it can in half a second. No callback runs after it. */
void catcher_close(struct catcher *catcher);
/* Closes, if that has not been done. Accepts NULL. */
void catcher_destroy(struct catcher *catcher);

/* Copies what it needs. */
void catcher_add(struct catcher *catcher, const struct event_record *record,
                 const struct verdict *verdict, const char *hardware);
/* Has it look at the shelf's quota. */
void catcher_wake(struct catcher *catcher);
struct catcher_status catcher_get_status(struct catcher *catcher);

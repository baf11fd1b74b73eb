/* One receiver's events: numbers them, and hands them to a batch writer, whose header says what
 * happens when the disk fails. Any thread.
 *
 * Ids rise and are never used twice. They jump after a crash, and after a start with a file that
 * cannot be written. An event is on disk within 3 s. Past the quota the oldest are deleted. */
#pragma once

#include "features/events/record.h"

enum {
    EVENT_STORE_MAX_WAITING = 4096
};

struct event_store_status {
    uint64_t stored, bytes;
    uint64_t dropped;   /* because too many were waiting for the disk */
    struct error error; /* ERROR_NONE while it works; names no path */
};

struct event_store;

/* Creates nothing in `folder` before the first event. Ids start no lower than `first_id`. Blocks on
 * the disk, but fails only for want of a thread. The caller owns the result. */
struct event_store *event_store_open(const char *folder, double quota_bytes, uint64_t first_id,
                                     struct error *err);
/* Writes what waits, and ends the thread. Listing and the status still work afterwards. */
void event_store_close(struct event_store *store);
/* Closes, if that has not been done. Accepts NULL. */
void event_store_destroy(struct event_store *store);

void event_store_set_quota(struct event_store *store, double quota_bytes);
/* Gives the record its id, and keeps a copy. Never blocks. */
void event_store_add(struct event_store *store, struct event_record *record);
/* Visits the matches, written or not. Blocks on the disk. Fails with ERROR_DEVICE. */
bool event_store_list(struct event_store *store, const struct event_query *query,
                      event_visitor *visit, void *context, struct error *err);
struct event_store_status event_store_get_status(struct event_store *store);

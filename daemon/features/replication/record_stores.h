/* One receiver's stores, as a site reads batches from them and a hub writes batches to them. The
 * replication thread, unless said otherwise; every call may block on the disk. */
#pragma once

#include "features/emitters/inventory.h"
#include "features/events/events.h"
#include "features/history/recorder.h"
#include "features/history/replica/replica.h"
#include "features/replication/event_mirror.h"
#include "features/sites/site.h"

struct record_stores {
    const char *folder;
    struct event_pipeline *events;
    struct inventory *inventory;
    struct recorder *history;

    const struct site *site; /* at a site, for its rates */

    /* At a hub. */
    _Atomic int64_t history_quota_bytes; /* the loop sets it; 0 if it keeps none */
    int64_t trimmed_to_bytes;
    struct event_mirror event_mirror;
    int64_t emitter_position;
    struct history_replica *replica;
};

/* What a hub still lacks of one kind. */
struct record_lack {
    struct record_range wanted; /* next; empty if nothing */
    int64_t total;
};

struct record_type {
    double interval_s; /* the least between two batches of new records */
    double share;      /* of the rate, that such batches may take */

    int64_t (*head)(struct record_stores *stores);
    /* Fills the body, and narrows the range to what that holds. */
    bool (*read)(struct record_stores *stores, struct record_batch *batch, bool is_asked_for,
                 struct error *err);
    /* Stores what is new in it. Updates *lack where it can tell, even when it fails. */
    bool (*write)(struct record_stores *stores, const struct record_batch *batch,
                  struct record_lack *lack, struct error *err);
    /* As in a batch. NULL for a kind whose positions follow the clock. */
    int64_t (*file)(const struct record_stores *stores);
};

/* At a hub: shrinks the history to a quota that has changed, even if its site is away. Returns
 * whether some of that work is left. */
bool record_stores_trim(struct record_stores *stores);

/* By enum record_kind. */
extern const struct record_type record_types[RECORD_KINDS];

/* One receiver's integrations that go on without a connection, each known by a random key. The
 * owner's are kept on disk, and a guest's in memory for ten minutes. Loop thread.
 *
 * Room on the disk is set aside when one starts. To make it, those that were deleted go first, and
 * then the oldest without a name. One that has a name stays until it is deleted.
 *
 * A series goes on after a restart, in a new part and until the time at which it was due to end, if
 * the receiver comes back with the same bins and window. */
#pragma once

#include "features/measure/integration.h"
#include "features/measure/store.h"
#include "http/limiter.h"

struct integration_list {
    struct dispatcher *dispatcher;
    struct store *store;
    GPtrArray *entries; /* oldest first */
    int64_t quota_bytes;
};

struct entry {
    struct integration_list *list;
    struct record record; /* counts only what is in the store, or in `result` */
    bool is_kept;
    bool is_resuming;    /* a series from before a restart, which waits for the source */
    struct claim *claim; /* while it takes memory */
    struct integration integration;
    double finished_s; /* in the parts before the one under way */
    uint32_t finished_parts;
    struct part *result; /* a guest's, once it has ended */
    double due_s;        /* monotonic: to be saved while it runs, or for a guest's to expire */
};

bool integration_list_open(struct integration_list *list, struct dispatcher *dispatcher,
                           int64_t quota_bytes, struct error *err);
/* Saves those that run, and ends all but the series. */
void integration_list_close(struct integration_list *list);
void integration_list_destroy(struct integration_list *list);
/* Once a second. */
void integration_list_tick(struct integration_list *list, int64_t quota_bytes);
/* With what is set aside for those that run. */
int64_t integration_list_bytes(const struct integration_list *list);

/* `plan` has the name, seconds and repeat. Takes the claim, which says whether it is the owner's.
 */
struct entry *integration_list_start(struct integration_list *list, const struct record *plan,
                                     enum fft_stream fft_stream, struct claim *claim,
                                     struct error *err);
/* Also finds one that is deleted. */
struct entry *integration_list_find(const struct integration_list *list, const char *key);

/* The record, with the part under way counted in. */
struct record entry_progress(const struct entry *entry);
/* The last part if only memory has it whole, else NULL. The caller owns the result. */
struct part *entry_latest(const struct entry *entry);
/* Keeps the sum so far. Does nothing unless it runs. */
void entry_stop(struct entry *entry, const char *reason);
/* After a change of its name or deleted_s. */
void entry_save(struct entry *entry);
/* Frees a guest's. The owner's can be restored for a day, while there is room. */
void entry_delete(struct entry *entry);

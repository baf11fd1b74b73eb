/* One receiver's events: numbers them, and hands them to a batch writer, whose header says what
 * happens when the disk fails. Any thread.
 *
 * Ids rise and are never used twice. They jump after a crash, and after a start with a file that
 * cannot be written. An event is on disk within 3 s. Past the quota the oldest are deleted,
 * but first those of an hour that holds over a quarter of all.
 *
 * The file is STATE/receivers/ID/ORIGIN/events.db, an SQLite database in WAL mode. Format 2 has:
 *
 *   events   A row for each event, with frequencies in whole hertz and `rules` as a JSON array.
 *            `messages` is another, the widths are arrays of floats, and `emitter` is a label.
 *            Rows from format 1 have NULL for `clipping`, and for `capture`, which is their id.
 *   hours    How many events ended in each hour of UTC, and an id at or below their first.
 *   spans    The span of time of each block of 1024 ids. Time follows the ids only roughly, and not
 *            at all when the clock is set; this finds a period without an index or a sort.
 *   counter  One row. No id from `next_id` on has been given out. */
#pragma once

#include "base/bins.h"
#include "features/events/event_hooks.h"
#include "features/events/store_rows.h"

enum {
    EVENT_STORE_MAX_WAITING = 4096
};

struct event_store_status {
    uint64_t stored, bytes;
    uint64_t dropped;   /* because too many were waiting for the disk */
    struct error error; /* ERROR_NONE while it works; names no path */
};

struct event_query {
    uint64_t after, before;      /* ids, both exclusive */
    double from_s, to_s;         /* an event must overlap these */
    struct frequency_range band; /* and this */
    double min_snr_db, min_duration_s, max_duration_s;
    const char *rule;     /* NULL for any or none */
    uint64_t min_capture; /* it has a capture from this number on, or is recorded; 0 for any */
    enum modulation_kind modulation; /* MODULATION_NONE for any */
    enum coding coding;              /* CODING_NONE for any */
    bool needs_messages, needs_no_messages;
    uint64_t emitter;                      /* an id; 0 for any or none */
    const struct event_labeller *labeller; /* for that; may be NULL */
    bool is_newest_first;
};

/* Borrows the record. Returns whether it wants another. */
typedef bool event_visitor(void *context, const struct event_record *record);

struct event_store;

/* Selects everything, oldest first. */
struct event_query event_query_all(void);

/* Creates nothing in `folder` before the first event. Ids start no lower than `first_id`. Blocks on
 * the disk, but fails only for want of a thread. The caller owns the result. */
struct event_store *event_store_open(const char *folder, double quota_bytes, uint64_t first_id,
                                     struct error *err);
/* Writes what waits, and ends the thread. Listing and the status still work afterwards. */
void event_store_close(struct event_store *store);
/* Closes, if that has not been done. Accepts NULL. */
void event_store_destroy(struct event_store *store);

void event_store_set_quota(struct event_store *store, double quota_bytes);
/* The id that the next record will have, after raising that to `min_id`. */
uint64_t event_store_next_id(struct event_store *store, uint64_t min_id);
/* Whether a record, whatever its id, meets the query's conditions. */
bool event_query_matches(const struct event_query *query, const struct event_record *record);
/* Gives the record its id, and keeps a copy. Never blocks. */
void event_store_add(struct event_store *store, struct event_record *record);
/* Keeps a copy of a record from a site, under its own id, which must be above the newest. Returns
 * false, and keeps nothing, while too many wait or the disk fails. Never blocks. */
bool event_store_add_numbered(struct event_store *store, const struct event_record *record);
/* The highest id that the file held at the start or that was added since, or 0. */
uint64_t event_store_newest_id(struct event_store *store);
/* Visits the matches, written or not. Blocks on the disk. Fails with ERROR_DEVICE. */
bool event_store_list(struct event_store *store, const struct event_query *query,
                      event_visitor *visit, void *context, struct error *err);
struct event_store_status event_store_get_status(struct event_store *store);

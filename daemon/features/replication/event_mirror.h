/* A hub's copy of a site's events. They are stored in order and under the site's ids, so the newest
 * is the position. When the site begins another file, as with another source, its ids count from an
 * offset that site_ids.ini keeps. One thread at a time; every call may block on the disk. */
#pragma once

#include "features/events/store.h"
#include "features/replication/record_batch.h"

/* It lives in its owner, who sets the first four and zeroes the rest. */
struct event_mirror {
    const char *folder;
    struct event_store *store;
    /* Puts it into that store. Returns false if that cannot take it now. */
    bool (*add)(void *context, const struct event_record *record);
    void *context;

    bool is_loaded;
    int64_t position; /* among the site's ids */
    int64_t offset;   /* from those to the ids here */
    int64_t file;     /* as in a batch */
};

/* Stores what is new in it. After a failure, what came before that has still been stored. */
bool event_mirror_write(struct event_mirror *mirror, const struct record_batch *batch,
                        struct error *err);

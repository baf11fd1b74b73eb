/* Writes items to one database in batches, each one transaction, on a thread of its own. Any
 * thread; only the functions that say so block on the disk.
 *
 * While the disk is full or read-only, the newest items wait in a bounded queue, and it retries
 * about every 2 s. A rejected file (see database.h) is left alone until it is replaced or moved
 * away, and a file that is moved away is created anew. kill -9 loses only what had not been
 * committed. An existing file is migrated at once, and no file or thread is created before there is
 * work.
 *
 * It holds NAME.lock in the folder from its first write on, so a second daemon gets an error and
 * writes nothing. A plain database connection, such as an import's, may write beside it. */
#pragma once

#include "base/queue.h"
#include "storage/database.h"

struct batch {
    GPtrArray *items; /* oldest first; may be empty; read-only, since readers share it */
    int64_t quota_bytes;
    bool is_last;  /* the writer is closing */
    void *summary; /* to be brought up to date; published only if the batch commits */
};

struct batch_writer_config {
    const struct database_schema *schema;
    const char *folder;
    int64_t quota_bytes;
    /* Locks, checks and trims an existing file even while no item comes. Otherwise the file is only
     * read until the first item. */
    bool is_eager;

    struct queue_config queue;
    size_t full_batch;              /* so much, in the queue's unit, is written without delay */
    void *(*copy_item)(void *item); /* or takes a reference */

    /* The summary is a plain struct of the owner's, which says what the file holds. */
    size_t summary_bytes;
    /* Fills it from the whole file. `db` is NULL if there is none. Any thread. */
    void (*summarize)(struct database *db, void *summary);
    /* Stores the batch and enforces the quota, inside a transaction, on the writer's thread.
     * Returns whether maintenance is left, for which it is called again at once. */
    bool (*write)(void *context, struct database *db, const struct batch *batch);
    void *context;
};

struct batch_writer_status {
    struct error error;        /* ERROR_NONE while it works; names no path */
    uint64_t written, dropped; /* items */
};

struct batch_writer;

/* Copies the config. Blocks on the disk, but fails only for want of a thread. On return the status
 * of an eager writer says whether another daemon has the file, and any other has its summary. The
 * caller owns the result. */
struct batch_writer *batch_writer_create(const struct batch_writer_config *config,
                                         struct error *err);
/* Tries once more to write what waits, and ends the thread. Blocks on the disk. A check or a
 * migration gets a few seconds if items wait for it, and is otherwise abandoned. */
void batch_writer_close(struct batch_writer *writer);
/* Closes, if that has not been done. Accepts NULL. */
void batch_writer_destroy(struct batch_writer *writer);

/* Takes the item, and writes it within `max_delay_s`. The first is written at once, so that a disk
 * that cannot be used shows early. */
void batch_writer_add(struct batch_writer *writer, void *item, double max_delay_s);
void batch_writer_set_quota(struct batch_writer *writer, int64_t quota_bytes);
/* Has it write what waits and renew the summary now, also in the pause before a retry. */
void batch_writer_wake(struct batch_writer *writer);

/* Copies of the items that may not be in the file yet, oldest first. Call it before reading the
 * file: an item may then be seen twice, but is never missed. The caller owns the result. */
GPtrArray *batch_writer_pending(struct batch_writer *writer);
/* Also copies the summary, unless `summary` is NULL. */
struct batch_writer_status batch_writer_get_status(struct batch_writer *writer, void *summary);
/* Fails if the writer has rejected the file that is there now. Blocks on the disk. */
bool batch_writer_check_file(struct batch_writer *writer, struct error *err);

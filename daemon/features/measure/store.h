/* measurements.db: the owner's integrations on one receiver. Any thread; only open, close, destroy
 * and the reader block on the disk.
 *
 * Format 1 has a row of `integrations` for each, and a row of `parts` for each repeat. `traces` is
 * the mean, the peak and the mean of the frames' peaks, each as little-endian floats of linear
 * power. `holes` is pairs of doubles, in hertz. An unknown gain or calibration is NULL. */
#pragma once

#include "base/random_key.h"
#include "features/measure/part.h"
#include "storage/batch_writer.h"

enum {
    RECORD_NAME_CHARACTERS = 100
};

/* The values are stored. */
enum record_state {
    RECORD_RUNNING,
    RECORD_DONE,
    RECORD_INTERRUPTED,
};

struct record {
    char key[RANDOM_KEY_CHARS];
    char name[4 * RECORD_NAME_CHARACTERS + 1]; /* may be empty */
    enum record_state state;
    char reason[ERROR_TEXT_BYTES]; /* for an interruption */
    double seconds;                /* of each part */
    double done_s;                 /* in all parts */
    uint32_t repeat, parts;
    double deleted_s;       /* UTC; 0 unless it waits to be purged */
    struct frame_info info; /* of the first part; before that, only the time and the bins */
};

struct store;

/* Appends what the file holds to `records`, oldest first. A file that cannot be used shows in the
 * status, and is no failure. The caller owns the result. */
struct store *store_open(const char *folder, int64_t quota_bytes, GArray *records,
                         struct error *err);
void store_close(struct store *store);
/* Accepts NULL. */
void store_destroy(struct store *store);

/* Copies the record. Borrows the part, which may be NULL, and replaces the one of that index. */
void store_put(struct store *store, const struct record *record, struct part *part);
void store_remove(struct store *store, const struct record *record);
void store_set_quota(struct store *store, int64_t quota_bytes);
struct batch_writer_status store_get_status(struct store *store);

/* Sees what has been put so far, whether or not that has reached the disk. One thread. */
struct store_reader {
    GPtrArray *pending;
    struct database *db;
};

struct store_reader store_reader_open(struct store *store);
/* The caller owns the result. */
struct part *store_reader_get(struct store_reader *reader, const char *key, uint32_t index,
                              struct error *err);
/* Accepts a zeroed one. */
void store_reader_close(struct store_reader *reader);

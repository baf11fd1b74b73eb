/* A layer is a JSON object in the config file's shape, with checked values in their normal form. */
#pragma once

#include "base/json.h"
#include "settings/table.h"

enum {
    LAYER_VERSION = 1,
    LAYER_FILE_MAX_BYTES = 16 << 20,
};

/* Decides on each setting before its value is checked. `given` is borrowed. `receiver` is NULL
 * for the daemon's settings, and `setting` is NULL for a receiver as a whole. */
struct layer_filter {
    enum filter_result {
        FILTER_TAKE,
        FILTER_SKIP,
        FILTER_REFUSE, /* err is filled */
    } (*check_key)(const void *context, const char *receiver, const struct setting *setting,
                   const cJSON *given, struct error *err);
    const void *context;
};

/* Checks a document and makes a layer of it, owned by the caller. Nulls stay. `filter` may be NULL.
 * An error starts with the full key. */
cJSON *layer_read(const struct setting *table, const cJSON *document,
                  const struct layer_filter *filter, struct error *err);

/* Parses a file that holds an object of a version that this program knows. The caller owns the
 * result. An error starts with the path, and is ERROR_NOT_FOUND if there is no such file. */
cJSON *layer_parse_file(const char *path, struct error *err);

/* Applies `patch` as a JSON merge patch (RFC 7386). `patch` may be NULL. */
void layer_merge(cJSON *layer, const cJSON *patch);

/* The member of that exact name, or NULL. `object` may be NULL. */
cJSON *layer_member(const cJSON *object, const char *key);
/* The same, made as an empty object if it is no object yet. */
cJSON *layer_open(cJSON *object, const char *key);
/* Sets a member, and takes over `value`. */
void layer_put(cJSON *object, const char *key, cJSON *value);
/* The object that holds a receiver's settings, or the layer itself for a NULL `receiver`. */
const cJSON *layer_scope(const cJSON *layer, const char *receiver);
/* The same, made if it is not there yet. */
cJSON *layer_open_scope(cJSON *layer, const char *receiver);

bool layer_check_receiver_id(const char *id, struct error *err);

/* "listen" or "receivers.main.fft_size". The caller frees the result. */
char *layer_full_key(const char *receiver, const char *key);

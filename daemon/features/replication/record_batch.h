/* The payloads in which a site's stored records reach its hubs. Any thread.
 *
 * Each kind of record has positions that rise: an event's id, the inventory's revision, or the UTC
 * second at which a row of history ends. A batch holds all the records after `from` and up to `to`,
 * so a hub can tell what it has missed, and asks for that. Nothing needs an acknowledgement.
 *
 * A batch is one line of JSON, {"from", "to", "head", "first", "file"}, and then its body. That of
 * events and emitters is a JSON array in one zstd frame, and that of the history is as in
 * history/replica/row_codec.h. A batch without records has no body.
 * A request is {"kind", "from", "to"}. */
#pragma once

#include "base/json.h"

enum record_kind {
    RECORD_EVENTS,
    RECORD_EMITTERS,
    RECORD_HISTORY,
    RECORD_KINDS,
};

enum {
    RECORD_BATCH_MAX_BYTES = 1 << 20, /* packed or unpacked */
    RECORD_BATCH_MAX_EVENTS = 250,
    RECORD_REQUEST_MAX_BYTES = 200,
};

/* Names by value, NULL-terminated. */
extern const char *const record_kind_names[];

struct record_range {
    int64_t from, to;
};

struct record_batch {
    struct record_range range;
    int64_t head;  /* the site's latest position */
    bool is_first; /* for a hub that has nothing yet: older records are left out */
    GBytes *body;  /* may be NULL; its holder frees it */
    int64_t file;  /* changes when the positions start again; 0 if unknown */
};

/* The caller owns each result. Whatever reads trusts nothing, and fails with ERROR_INVALID. */

GBytes *record_batch_encode(const struct record_batch *batch);
bool record_batch_decode(GBytes *payload, struct record_batch *batch, struct error *err);

/* NULL for an empty array. */
GBytes *record_list_pack(const cJSON *array);
/* Accepts NULL. */
cJSON *record_list_unpack(GBytes *body, struct error *err);

char *record_request_encode(enum record_kind kind, struct record_range range);
bool record_request_decode(const char *payload, size_t size, enum record_kind *kind,
                           struct record_range *range, struct error *err);

/* All that is known of an emitter, as JSON: a row of the store, and what a site sends to its hubs.
 * The fields are those of struct emitter and struct profile. One with no parts has been removed.
 * Under the inventory's lock. */
#pragma once

#include "features/emitters/emitter.h"

enum record_content {
    RECORD_IDENTITIES = 1, /* and decoded values */
    RECORD_RECENT = 2,     /* which only grouping needs */
};

/* The caller owns the result. */
cJSON *record_write(const struct emitter *emitter, unsigned content);
/* Checks untrusted input, and fails with ERROR_INVALID. The caller owns the result. */
struct emitter *record_read(const cJSON *json, uint64_t key, struct error *err);

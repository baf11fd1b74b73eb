/* A history that is copied from another daemon's, period by period and in any order. It stores
 * which periods it has in the same transaction as their rows, so no row is ever added twice. One
 * thread at a time; every call but create may block on the disk. */
#pragma once

#include "features/history/replica/row_export.h"

/* A new replica wants this much from before its first period. */
#define HISTORY_REPLICA_FIRST_S 86400

/* What lies between the periods that it has. */
struct replica_gaps {
    struct row_period newest; /* empty if there is none */
    int64_t total_s;
};

struct history_replica;

/* Opens nothing yet. The caller owns the result. */
struct history_replica *history_replica_create(const char *folder);
/* Accepts NULL. */
void history_replica_destroy(struct history_replica *replica);

/* Borrows a list of history_row: all that the original has in the period, which may be empty. It
 * may be tried again after a failure. What was copied from beyond `present_s` came from a clock
 * that has since been set back, and makes way for the true rows. */
bool history_replica_add(struct history_replica *replica, struct row_period period,
                         const GPtrArray *rows, int64_t present_s, int64_t quota_bytes,
                         struct replica_gaps *gaps, struct error *err);
/* Shrinks it while no period comes. Returns whether to call it again, which a failure does not
 * ask for. */
bool history_replica_trim(struct history_replica *replica, int64_t quota_bytes, int64_t now_s);

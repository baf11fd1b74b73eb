/* How many of something each client address holds. One thread. */
#pragma once

#include <glib.h>

/* Free with g_hash_table_unref. */
GHashTable *tally_new(void);
unsigned tally_get(GHashTable *tally, const char *address);
void tally_add(GHashTable *tally, const char *address, int change);

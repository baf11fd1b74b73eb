/* How many of something each client address holds. One thread. */
#pragma once

#include <glib.h>

/* Free with g_hash_table_unref. */
GHashTable *address_counter_new(void);
unsigned address_counter_get(GHashTable *address_counter, const char *address);
void address_counter_add(GHashTable *address_counter, const char *address, int change);

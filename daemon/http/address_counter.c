#include "http/address_counter.h"

GHashTable *tally_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

unsigned tally_get(GHashTable *tally, const char *address)
{
    const int *count = g_hash_table_lookup(tally, address);
    return count ? (unsigned)*count : 0;
}

void tally_add(GHashTable *tally, const char *address, int change)
{
    int count = (int)tally_get(tally, address) + change;
    if (count > 0)
        g_hash_table_insert(tally, g_strdup(address), g_memdup2(&count, sizeof count));
    else
        g_hash_table_remove(tally, address);
}

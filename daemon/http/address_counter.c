#include "http/address_counter.h"

GHashTable *address_counter_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

unsigned address_counter_get(GHashTable *address_counter, const char *address)
{
    const int *count = g_hash_table_lookup(address_counter, address);
    return count ? (unsigned)*count : 0;
}

void address_counter_add(GHashTable *address_counter, const char *address, int change)
{
    int count = (int)address_counter_get(address_counter, address) + change;
    if (count > 0)
        g_hash_table_insert(address_counter, g_strdup(address), g_memdup2(&count, sizeof count));
    else
        g_hash_table_remove(address_counter, address);
}

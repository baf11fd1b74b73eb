#include "source/reservation.h"

#include <glib.h>
#include <pthread.h>

/* Process-wide, like the devices. */
static struct {
    pthread_mutex_t lock;
    GSList *oldest;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

void reservation_make(struct reservation *reservation, const char *key)
{
    if (reservation->key)
        return;
    pthread_mutex_lock(&all.lock);
    reservation->key = g_strdup(key);
    all.oldest = g_slist_append(all.oldest, reservation);
    pthread_mutex_unlock(&all.lock);
}

void reservation_cancel(struct reservation *reservation)
{
    pthread_mutex_lock(&all.lock);
    all.oldest = g_slist_remove(all.oldest, reservation);
    g_clear_pointer(&reservation->key, g_free);
    pthread_mutex_unlock(&all.lock);
}

unsigned reservation_rank(const struct reservation *reservation, const char *key)
{
    unsigned rank = 0;
    pthread_mutex_lock(&all.lock);
    for (const GSList *at = all.oldest; at && at->data != reservation; at = at->next)
        rank += g_ascii_strcasecmp(((const struct reservation *)at->data)->key, key) == 0;
    pthread_mutex_unlock(&all.lock);
    return rank;
}

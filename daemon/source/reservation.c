#include "source/reservation.h"

#include <glib.h>
#include <pthread.h>

struct reservation {
    const void *owner;
    char *key;
    struct reservation *next;
};

/* Process-wide, as are the drivers and the devices that it guards. */
static struct {
    pthread_mutex_t lock;
    struct reservation *first;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The link to the owner's reservation, or the empty one at the end. */
static struct reservation **find(const void *owner)
{
    struct reservation **link = &line.first;
    while (*link && (*link)->owner != owner)
        link = &(*link)->next;
    return link;
}

void reservation_make(const void *owner, const char *key)
{
    pthread_mutex_lock(&line.lock);
    struct reservation **link = find(owner);
    if (!*link) {
        *link = g_new(struct reservation, 1);
        **link = (struct reservation){.owner = owner, .key = g_strdup(key)};
    }
    pthread_mutex_unlock(&line.lock);
}

void reservation_cancel(const void *owner)
{
    pthread_mutex_lock(&line.lock);
    struct reservation **link = find(owner);
    struct reservation *found = *link;
    if (found) {
        *link = found->next;
        g_free(found->key);
        g_free(found);
    }
    pthread_mutex_unlock(&line.lock);
}

unsigned reservation_rank(const void *owner, const char *key)
{
    unsigned rank = 0;
    pthread_mutex_lock(&line.lock);
    for (const struct reservation *at = line.first; at && at->owner != owner; at = at->next)
        rank += g_ascii_strcasecmp(at->key, key) == 0;
    pthread_mutex_unlock(&line.lock);
    return rank;
}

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
    pthread_mutex_lock(&all.lock);
    if (!reservation->key)
        reservation->key = g_strdup(key);
    if (!g_slist_find(all.oldest, reservation))
        all.oldest = g_slist_append(all.oldest, reservation);
    pthread_mutex_unlock(&all.lock);
}

void reservation_set_port(struct reservation *reservation, const char *port, bool is_needed)
{
    pthread_mutex_lock(&all.lock);
    g_free(reservation->port);
    reservation->port = port[0] ? g_strdup(port) : NULL;
    reservation->needs_port = port[0] && (reservation->needs_port || is_needed);
    pthread_mutex_unlock(&all.lock);
}

void reservation_cancel(struct reservation *reservation)
{
    pthread_mutex_lock(&all.lock);
    if (!reservation->takes_any)
        all.oldest = g_slist_remove(all.oldest, reservation);
    g_clear_pointer(&reservation->key, g_free);
    g_clear_pointer(&reservation->port, g_free);
    reservation->needs_port = false;
    pthread_mutex_unlock(&all.lock);
}

void reservation_leave(struct reservation *reservation)
{
    pthread_mutex_lock(&all.lock);
    reservation->takes_any = false;
    pthread_mutex_unlock(&all.lock);
    reservation_cancel(reservation);
}

static bool has_key(const struct reservation *reservation, const char *key)
{
    return reservation->key && g_ascii_strcasecmp(reservation->key, key) == 0;
}

unsigned reservation_rank(const struct reservation *reservation, const char *key)
{
    unsigned rank = 0;
    pthread_mutex_lock(&all.lock);
    for (const GSList *at = all.oldest; at && at->data != reservation; at = at->next)
        rank += has_key(at->data, key);
    pthread_mutex_unlock(&all.lock);
    return rank;
}

/* From the strongest right to the weakest. */
enum claim {
    BY_PORT,
    BY_SERIAL,
    BY_TURN,
};

static bool has_claim(const struct reservation *reservation, const struct usb_device *device,
                      enum claim claim)
{
    if (!device->serial || (reservation->key && !has_key(reservation, device->serial)))
        return false;
    if (claim == BY_PORT)
        return g_strcmp0(reservation->port, device->port) == 0;
    return !reservation->needs_port && (claim == BY_SERIAL) == (reservation->key != NULL);
}

void reservation_choose(const struct reservation *reservation, struct usb_device *devices,
                        size_t count)
{
    g_autofree bool *is_taken = g_new0(bool, count);
    bool has_found = false;
    pthread_mutex_lock(&all.lock);
    g_autoptr(GSList) waiting = g_slist_copy(all.oldest);
    if (!g_slist_find(waiting, reservation))
        waiting = g_slist_append(waiting, (void *)reservation);
    for (enum claim claim = BY_PORT; claim <= BY_TURN && !has_found; claim++) {
        for (GSList *at = waiting; at && !has_found; at = at->next) {
            for (size_t i = 0; i < count && at->data; i++) {
                if (is_taken[i] || !has_claim(at->data, &devices[i], claim))
                    continue;
                /* Its first choice may turn out to be busy, so it gets the later ones too. */
                if (at->data == reservation)
                    has_found = devices[i].is_available = true;
                else
                    at->data = NULL;
                is_taken[i] = true;
            }
        }
    }
    pthread_mutex_unlock(&all.lock);
}

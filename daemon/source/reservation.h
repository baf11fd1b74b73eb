/* Assigns devices to sources in order of request, so that two receivers never take turns at one.
 * A confirmed reservation lasts through unplugs. Each is changed by one thread at a time. */
#pragma once

#include <stdbool.h>

/* Zeroed to start with. The supervisor confirms it once the device has accepted its settings, and
 * cancels an unconfirmed one after each attempt, so that a more suitable device can be chosen. */
struct reservation {
    char *key;         /* the device's serial, in any letter case; NULL if there is none yet */
    bool is_confirmed; /* a backend sets this for a device that the user named */
};

/* Queues for the devices called `key`. Does nothing if it already has a key. */
void reservation_make(struct reservation *reservation, const char *key);
void reservation_cancel(struct reservation *reservation);
/* How many reservations for `key` are ahead of this one. */
unsigned reservation_rank(const struct reservation *reservation, const char *key);

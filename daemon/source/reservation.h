/* Assigns devices to sources in the order of the config, so that two receivers never take turns at
 * one, and each gets the same one at every start. A confirmed reservation lasts through unplugs.
 * Each is changed by one thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed to start with. The supervisor confirms it once the device has accepted its settings, and
 * cancels an unconfirmed one after each attempt, so that a more suitable device can be chosen. */
struct reservation {
    char *key;         /* the device's serial, in any letter case; NULL if there is none yet */
    char *port;        /* the USB port that it has been found at, or must be at; or NULL */
    bool needs_port;   /* the serial does not tell it from another */
    bool takes_any;    /* it queues for the next free dongle while it has no key */
    bool is_confirmed; /* a backend sets this for a device that the user named */
};

struct usb_device {
    const char *serial; /* NULL if it cannot be read */
    const char *port;   /* "" if unknown */
    bool is_available;  /* the result */
};

/* Queues for the devices called `key`, which may be NULL. A key that it has already stays. */
void reservation_make(struct reservation *reservation, const char *key);
/* Notes where its device is. With `is_needed`, no other port will do from now on. */
void reservation_set_port(struct reservation *reservation, const char *port, bool is_needed);
/* Gives up the device, but not the place in the queue. */
void reservation_cancel(struct reservation *reservation);
void reservation_leave(struct reservation *reservation);

/* How many reservations for `key` are ahead of this one. */
unsigned reservation_rank(const struct reservation *reservation, const char *key);
/* Marks the devices that nobody else has a better right to. Those that share a serial must be in
 * the order of their ports, and go out in that order. */
void reservation_choose(const struct reservation *reservation, struct usb_device *devices,
                        size_t count);

/* The dongles that are plugged in, and their queues of transfers.
 *
 * They have no thread. Taking the lock first simulates each up to the present, so every sample is
 * made from the registers as they were at its time, and is lost if no transfer was waiting. */
#pragma once

#include <glib.h>
#include <libusb.h>

#include "generator.h"

enum {
    BUS_MAX_DONGLES = 16
};

struct dongle {
    struct scene scene;
    struct chip chip;
    struct generator generator;
    bool is_plugged;
    unsigned plugs;         /* handles from an earlier plug-in are invalid */
    libusb_context *holder; /* has claimed it */
    GQueue waiting;         /* transfers; the first may be partly filled */
    double sampled_until_s;
    double tuned_hz, settled_hz; /* the second follows the first once it has settled */
    double settles_at_s;
    double lost_samples;
    unsigned opens, closes;
    bool was_powered;
    unsigned power_ons; /* of its bias tee */
    uint8_t port;
    unsigned requests; /* control transfers since its line appeared */
    char *report;      /* as last written */
};

struct libusb_device {
    libusb_context *context;
    struct dongle *dongle;
    unsigned plug;
};

struct libusb_context {
    struct libusb_device devices[BUS_MAX_DONGLES];
    struct dongle *claimed;
    GQueue finished; /* transfers whose callbacks are due */
};

double bus_now_s(void);
void bus_lock(void);
void bus_unlock(void);

/* The rest need the lock. */

/* The dongle at a place on the bus, or NULL past the last. */
struct dongle *bus_dongle(size_t index);
void bus_finish(struct dongle *dongle, struct libusb_transfer *transfer,
                enum libusb_transfer_status status);
/* Takes the dongle off the bus and puts it straight back, as a loose plug does. */
void bus_replug(struct dongle *dongle);
/* What the waiting transfers of all dongles take. */
size_t bus_waiting_bytes(void);
/* Until the first waiting transfer is full; infinite if it never will be. */
double bus_time_to_fill_s(const struct dongle *dongle);
/* Writes the dongle's state to its file, if that has changed. */
void bus_report(struct dongle *dongle);

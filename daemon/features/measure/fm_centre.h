/* Finds the centre of a broadcast FM station, as the mean of its instantaneous frequency. Unlike
 * the middle of its spectrum, that does not move with the programme or with a tilt of the passband.
 * It reads the ring on a thread of its own; one other thread makes these calls. */
#pragma once

#include "dsp/opencl_context.h"
#include "receiver/ring.h"

struct fm_centre;

/* Borrows both. The caller owns the result. */
struct fm_centre *fm_centre_create(const struct opencl_context *opencl, struct ring *ring);
/* Waits for the thread. Accepts NULL. */
void fm_centre_destroy(struct fm_centre *meter);

/* `frequency_hz` may be 50 kHz off. */
bool fm_centre_start(struct fm_centre *meter, double frequency_hz, double seconds,
                     struct error *err);
void fm_centre_stop(struct fm_centre *meter);
/* False until it has ended. Then either `err` has a code or *frequency_hz is set. */
bool fm_centre_poll(struct fm_centre *meter, double *frequency_hz, struct error *err);

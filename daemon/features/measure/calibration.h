/* POST calibrate: measures a signal of known frequency, and sets ppm from its error. One at a time
 * for each receiver. Loop thread. */
#pragma once

#include "app/route.h"

struct calibration;

/* Borrows both. The caller owns the result. */
struct calibration *calibration_create(struct app *app, struct dispatcher *dispatcher);
/* Once the loop has drained. */
void calibration_destroy(struct calibration *calibration);

route_handler route_calibrate;

/* The recent power in one band, from every frame, so that a burst between two readings still
 * counts. One thread. */
#pragma once

#include "base/frame.h"

enum {
    BAND_METER_MEAN_S = 10,
    BAND_METER_MAX_S = 60,
};

/* Set the range, and zero the rest. */
struct band_meter {
    struct frequency_range range;
    uint64_t generation;
    double gain_db, calibration_db; /* of the frames that it holds */
    struct band_second {
        int64_t second;
        double energy, duration_s, max_power;
    } seconds[BAND_METER_MAX_S];
};

struct band_reading {
    double mean_power; /* over the last BAND_METER_MEAN_S */
    double max_power;  /* of a frame, in the last BAND_METER_MAX_S */
};

/* Ignores a frame that does not hold the whole band. New settings start it afresh. */
void band_meter_add(struct band_meter *meter, const struct frame *frame, double now_s);
/* False if no frame has counted lately. */
bool band_meter_read(const struct band_meter *meter, double now_s, struct band_reading *reading);

/* A meter for each named band on each receiver, kept in step with the settings. Loop thread. */
#pragma once

#include "app/receiver_list.h"
#include "features/measure/band_meter.h"

struct named_meter {
    char *name;
    struct band_meter meter;
};

struct band_meters;

/* Borrows the station. The caller owns the result. */
struct band_meters *band_meters_create(struct receiver_list *receivers);
void band_meters_destroy(struct band_meters *all);

/* The named_meter pointers of one receiver, valid until the settings change. */
const GPtrArray *band_meters_of(const struct band_meters *all, size_t receiver_index);

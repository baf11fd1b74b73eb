/* Holds a config against what a device can do. */
#pragma once

#include "source/backend.h"

/* Refuses what is out of range, and moves the gain to the nearest step. */
bool traits_fit(const struct traits *traits, struct source_config *config, struct error *err);

/* Whether the config's frequency is in range. */
bool traits_can_tune(const struct traits *traits, const struct source_config *config);

/* Fills in all of `status` that describes the device, for the mode that `config` selects. */
void traits_describe(const struct traits *traits, const struct source_config *config,
                     struct source_status *status);

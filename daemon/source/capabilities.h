/* Checks a config against what a device can do. Pure functions. */
#pragma once

#include "source/backend.h"

/* Refuses what is out of range, and moves the gain to the nearest step. */
bool capabilities_fit(const struct capabilities *capabilities, struct source_config *config,
                      struct error *err);

/* Whether the config's frequency is in range. */
bool capabilities_can_tune(const struct capabilities *capabilities,
                           const struct source_config *config);

/* Fills in all of `status` that describes the device, for the mode that `config` selects. */
void capabilities_describe(const struct capabilities *capabilities,
                           const struct source_config *config, struct source_status *status);

/* The setting `decoders`. Any thread. */
#pragma once

#include "settings/table.h"

struct decoder_settings {
    const cJSON *decoders; /* JSON's null where it is not set */
};

extern const struct setting_group decoder_setting_group;

/* NULL if there is no preset of that name. */
const struct decoder_kind *decoder_preset(const char *name);

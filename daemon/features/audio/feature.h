/* Serves audio. Loop thread. */
#pragma once

#include "app/feature.h"

extern const struct feature audio_feature;

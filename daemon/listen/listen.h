/* Serves audio. Loop thread. */
#pragma once

#include "api/feature.h"

extern const struct feature listen_feature;

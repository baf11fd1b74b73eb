/* Detects events, keeps them and their samples, and announces them. Loop thread. */
#pragma once

#include "app/feature.h"

extern const struct feature events_feature;

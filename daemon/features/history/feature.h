/* Records each receiver's history, and serves it. Loop thread. */
#pragma once

#include "app/feature.h"

extern const struct feature history_feature;

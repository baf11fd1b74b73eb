/* The features. The build makes this list from CMakeLists.txt in this folder. */
#pragma once

#include "app/feature.h"

/* Ended by NULL. */
extern const struct feature *const feature_list[];

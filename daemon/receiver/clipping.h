/* Finds samples at the limits of their format. Any thread. */
#pragma once

#include "base/iq.h"

bool clipping_in_block(const struct iq_block *block);

/* Folds each frame's histogram of levels into one that fades with time. One thread. */
#pragma once

#include "base/frame.h"

struct persistence;

/* The caller frees it with g_free. */
struct persistence *persistence_create(uint32_t bins);

/* Adds DENSITY_LEVELS counts for each bin, and returns the whole as a density frame that the caller
 * owns. A new generation of settings starts afresh. */
struct frame *persistence_add(struct persistence *persistence, const struct frame_info *info,
                              const uint32_t *counts);

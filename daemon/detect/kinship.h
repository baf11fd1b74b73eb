/* Whether two tracks are one transmission. */
#pragma once

#include "detect/track.h"

/* Whether `weak` is a by-product of `strong`, such as splatter, an image or a distortion. */
bool kinship_is_by_product(const struct grid *grid, const struct track *weak,
                           const struct track *strong);

/* Whether both are parts of the signal itself, such as the tones of FSK. */
bool kinship_are_parts(const struct grid *grid, const struct track *a, const struct track *b);

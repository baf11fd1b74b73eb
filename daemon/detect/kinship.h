/* Whether two trails are one transmission. */
#pragma once

#include "detect/trail.h"

/* Whether `weak` is a by-product of `strong`, such as splatter, an image or a distortion. */
bool kinship_is_by_product(const struct grid *grid, const struct trail *weak,
                           const struct trail *strong);

/* Whether both are parts of the signal itself, such as the tones of FSK. */
bool kinship_are_parts(const struct grid *grid, const struct trail *a, const struct trail *b);

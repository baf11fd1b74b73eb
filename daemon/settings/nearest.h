/* Finds the real name that a mistyped one most resembles. */
#pragma once

#include <stddef.h>

/* Set `typed`, offer each real name, then read `name`, which stays NULL if none is near.
 * Strings are borrowed. */
struct nearest {
    const char *typed;
    const char *name;
    size_t cost;
};

/* Puts `name` forward if `spelling`, which may be the name itself, is the closest so far. */
void nearest_offer(struct nearest *nearest, const char *spelling, const char *name);

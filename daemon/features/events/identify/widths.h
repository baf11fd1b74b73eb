/* Sorts the widths of pulses or gaps into the few that a transmitter means. Pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_WIDTH_CLASSES = 24
};

struct width_classes {
    int count;
    double means[MAX_WIDTH_CLASSES]; /* ascending */
    int members[MAX_WIDTH_CLASSES];
    double stray_share; /* of the widths, far from the mean of their class */
};

/* Writes the class of each width to `classes`. Classes are at least `min_ratio` apart. */
struct width_classes widths_classify(const float *widths, size_t count, double min_ratio,
                                     uint8_t *classes);

/* Writes the means of the commonest classes in seconds, ascending, and returns how many. */
uint8_t widths_list(const struct width_classes *classes, double rate_hz, float *widths_s, int room);

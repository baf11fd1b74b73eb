/* The time of each sample of a run. One thread for each instance; zero to start.
 *
 * Times count back from the latest timestamp, since a radio's crystal drifts over a long run. They
 * do not count back across a step, as after a pause in a pipe: samples keep the time they had. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    TIMELINE_PIECES = 16
};

struct timeline {
    /* Between steps, the latest first. */
    struct timeline_piece {
        uint64_t first_sample;
        double time_s;
    } pieces[TIMELINE_PIECES];
    size_t steps;
};

/* Samples are numbered from the start of the run, and stamped in order from 0. */
void timeline_stamp(struct timeline *timeline, uint64_t sample, double time_s, double rate_hz);
double timeline_time_s(const struct timeline *timeline, double sample, double rate_hz);

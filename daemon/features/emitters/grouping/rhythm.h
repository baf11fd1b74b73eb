/* The period and phase of an emitter: finds them among times, and follows them. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RHYTHM_MAX_TIMES = 32,
};

/* A slot is a time at which the emitter is due. All zero for an emitter that keeps no period. */
struct rhythm {
    double period_s;
    double anchor_s; /* the last transmission that came in its slot */
    double jitter_s; /* the standard deviation of one interval */
    double slots;    /* that the period was measured over */
    double miss_share, stray_share;
};

enum slot_fit {
    SLOT_UNKNOWN, /* there is no period, or the last slot is too long ago to tell */
    SLOT_HIT,
    SLOT_NEAR, /* late by a lost first burst, early by a collision, or just outside the jitter */
    SLOT_MISSED,
};

struct slot {
    enum slot_fit fit;
    double number; /* from the anchor */
    double error_s, sigma_s;
    double density; /* of a transmission starting at that time, per second */
};

/* Places a burst that starts at `time_s`. It is near if it starts up to `early_s` before a slot or
 * `late_s` after one. */
struct slot rhythm_place(const struct rhythm *rhythm, double time_s, double early_s, double late_s);
/* Learns from a transmission that was placed so. */
void rhythm_follow(struct rhythm *rhythm, const struct slot *slot, double time_s);
/* Has its slots count as unknown from that time on, unless they were known by then. */
void rhythm_lose_phase(struct rhythm *rhythm, double time_s);
/* Whether a hit is too precise to be chance. */
bool rhythm_is_sharp(const struct rhythm *rhythm, const struct slot *slot);
/* Whether the interval is a whole number of periods, up to `most`. */
bool rhythm_divides(const struct rhythm *rhythm, double interval_s, double most);

/* Times that keep one period. */
struct train {
    struct rhythm rhythm;
    uint32_t members; /* a bit for each of the times */
    unsigned count;
    double first_s;
    /* The logarithm of its odds against chance, less an allowance for the trains that were tried.
     */
    double evidence;
};

/* The likeliest train among ascending times, which may hold others too. `count` is 0 if there is
 * none of three or more, with a period below `longest_s`. */
struct train rhythm_find(const double *times_s, unsigned count, double resolution_s,
                         double longest_s);

/* What a receiver's sound costs on this machine, as measured. Plain data; one thread. */
#pragma once

#include "features/audio/demod/tuning.h"

/* In shares of a core. All zero until it is known. */
struct audio_load {
    double shared;   /* whoever listens */
    double per_unit; /* of the weights below */
};

/* Zero to start. */
struct load_meter {
    struct audio_load load;
    double signal_s, unit_s, cpu_s, channels_cpu_s; /* since that was last updated */
};

/* A listener's cost, where a narrow mode in plain samples has 1. */
double audio_weight(enum mode mode, bool is_opus);

/* Notes that `signal_s` for listeners of that total weight took `cpu_s`, of which the channels took
 * `channels_cpu_s`. */
void load_meter_add(struct load_meter *meter, double signal_s, double weight, double cpu_s,
                    double channels_cpu_s);

/* Whether one thread can serve that weight: with room to spare, which a new listener needs, or at
 * all. The weight of one listener in broadcast FM always fits. */
bool audio_load_has_room(struct audio_load load, double weight);
bool audio_load_is_bearable(struct audio_load load, double weight);

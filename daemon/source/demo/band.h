/* The demo's transmitters: where they are, and what they send at any moment. Pure functions. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct modulation {
    float amplitude; /* relative to the emitter's own */
    float offset_hz;
};

struct emitter {
    double frequency_hz;
    double amplitude;
    double update_hz; /* how often the modulation is evaluated; it is interpolated in between */
    uint32_t seed;
    struct modulation (*modulate)(uint32_t seed, double time_s);
};

/* The emitters that can reach into a band, as an array of struct emitter that the caller owns. */
GArray *demo_band_list_emitters(double low_hz, double high_hz);

/* Mixes two numbers into one that looks random. */
static inline uint32_t demo_hash(uint32_t seed, uint32_t index)
{
    uint32_t bits = seed + index * 0x9e3779b9U;
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

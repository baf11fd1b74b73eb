/* The registers of an RTL2832U and its tuner, and what they make the hardware do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct chip {
    bool is_r828d, is_r828s, is_fc0012, lacks_tuner;
    double hole_from_hz, hole_to_hz, warm_above_hz; /* as in the scene */
    double asked_hz, asked_before_hz; /* the oscillator when its lock was last read, and before */
    uint8_t demodulator[16][256];
    uint8_t system[256];
    uint8_t tuner[256], tuner_address;
};

struct tuning {
    double frequency_hz, sample_rate_hz; /* the rate is 0 until one is set */
    double gain_db;                      /* NAN under AGC, and in direct sampling */
    int direct_sampling;
    bool is_locked, bias_tee, sends_counter;
};

void chip_write(struct chip *chip, uint16_t value, uint16_t index, const uint8_t *data,
                uint16_t length);
void chip_read(struct chip *chip, uint16_t value, uint16_t index, uint8_t *data, uint16_t length);

/* `ppm` is the error of the crystal. */
struct tuning chip_tuning(const struct chip *chip, double ppm);

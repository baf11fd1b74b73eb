#include "chip.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define CRYSTAL_HZ 28.8e6

enum {
    BLOCK_DEMODULATOR = 0,
    BLOCK_SYSTEM = 2,
    BLOCK_I2C = 6,
    R820T_ADDRESS = 0x34,
    R828D_ADDRESS = 0x74,
    FC0012_ADDRESS = 0xc6,
    EEPROM_ADDRESS = 0xa0,
};

static bool is_tuner(const struct chip *chip, uint16_t value, uint16_t index)
{
    uint16_t r82xx_address = chip->is_r828d ? R828D_ADDRESS : R820T_ADDRESS;
    return !chip->lacks_tuner && index >> 8 == BLOCK_I2C &&
           value == (chip->is_fc0012 ? FC0012_ADDRESS : r82xx_address);
}

static void store(uint8_t *registers, unsigned first, const uint8_t *data, unsigned length)
{
    for (unsigned i = 0; i < length; i++)
        registers[(first + i) & 0xff] = data[i];
}

void chip_write(struct chip *chip, uint16_t value, uint16_t index, const uint8_t *data,
                uint16_t length)
{
    if (index >> 8 == BLOCK_DEMODULATOR)
        store(chip->demodulator[index & 0xf], value >> 8, data, length);
    else if (index >> 8 == BLOCK_SYSTEM)
        store(chip->system, value, data, length);
    else if (is_tuner(chip, value, index) && length > 0)
        store(chip->tuner, chip->tuner_address = data[0], data + 1, length - 1U);
}

static double vco_hz(const struct chip *chip)
{
    const uint8_t *tuner = chip->tuner;
    int whole = 13 + 4 * (tuner[0x14] & 0x3f) + (tuner[0x14] >> 6);
    return 2 * CRYSTAL_HZ * (whole + (tuner[0x16] << 8 | tuner[0x15]) / 65536.0);
}

static double oscillator_hz(const struct chip *chip)
{
    return vco_hz(chip) / (2 << (chip->tuner[0x10] >> 5));
}

static bool is_locked(const struct chip *chip)
{
    double hz = oscillator_hz(chip);
    bool comes_from_below = chip->asked_before_hz < hz && chip->asked_before_hz > 0.9 * hz;
    return vco_hz(chip) > 1.75e9 && vco_hz(chip) < 3.6e9 &&
           !(hz > chip->hole_from_hz && hz < chip->hole_to_hz) &&
           (chip->warm_above_hz == 0 || hz < chip->warm_above_hz || comes_from_below);
}

/* The R82xx always reads from its first register, and sends each byte's bits in reverse. */
static void read_r82xx(struct chip *chip, uint8_t *data, uint16_t length)
{
    const uint16_t lock_check_length = 3;
    if (length == lock_check_length && oscillator_hz(chip) != chip->asked_hz) {
        chip->asked_before_hz = chip->asked_hz;
        chip->asked_hz = oscillator_hz(chip);
    }
    uint8_t status[] = {0x69, 0, is_locked(chip) ? 0x02 : 0, 0,
                        chip->is_r828d || chip->is_r828s ? 0x18 : 0x14};
    memcpy(data, status, MIN(length, sizeof status));
}

void chip_read(struct chip *chip, uint16_t value, uint16_t index, uint8_t *data, uint16_t length)
{
    for (unsigned i = 0; i < length; i++) {
        if (index >> 8 == BLOCK_DEMODULATOR)
            data[i] = chip->demodulator[index & 0xf][((value >> 8) + i) & 0xff];
        else
            data[i] = index >> 8 == BLOCK_SYSTEM ? chip->system[(value + i) & 0xff] : 0;
    }
    if (is_tuner(chip, value, index) && chip->is_fc0012)
        data[0] = chip->tuner_address == 0 ? 0xa1 : chip->tuner[chip->tuner_address];
    else if (is_tuner(chip, value, index))
        read_r82xx(chip, data, length);
    /* Blank, since some builds of librtlsdr take a zero bit in it to force the bias tee on. */
    if (index >> 8 == BLOCK_I2C && value == EEPROM_ADDRESS)
        memset(data, 0xff, length);
}

/* A big-endian field of the demodulator's page 1 that ends with the register `last`. */
static uint32_t field(const struct chip *chip, unsigned last, unsigned bits)
{
    uint32_t value = 0;
    for (unsigned address = last - 3; address <= last; address++)
        value = value << 8 | chip->demodulator[1][address];
    return value & ((1U << bits) - 1);
}

static double sample_rate_hz(const struct chip *chip)
{
    uint32_t ratio = field(chip, 0xa2, 28);
    ratio |= (ratio & 1U << 27) << 1;
    double correction = field(chip, 0x3f, 14) * 0x1p-24;
    if (correction >= 0x1p-11)
        correction -= 0x1p-10;
    return ratio ? CRYSTAL_HZ * 0x1p22 / ratio * (1 + correction) : 0;
}

/* The amplifier and the mixer take their steps in turn. */
static double gain_db(const struct chip *chip)
{
    static const double steps_db[] = {0,    0.9,  1.4,  2.7,  3.7,  7.7,  8.7,  12.5, 14.4, 15.7,
                                      16.6, 19.7, 20.7, 22.9, 25.4, 28.0, 29.7, 32.8, 33.8, 36.4,
                                      37.2, 38.6, 40.2, 42.1, 43.4, 43.9, 44.5, 48.0, 49.6};
    size_t step = (chip->tuner[0x05] & 0xfU) + (chip->tuner[0x07] & 0xfU);
    return chip->tuner[0x05] & 0x10 ? steps_db[MIN(step, G_N_ELEMENTS(steps_db) - 1)] : NAN;
}

/* Its AGC works from the state that the tuner's reset leaves, and any gain overwrites that. */
static double fc0012_gain_db(const struct chip *chip)
{
    switch (chip->tuner[0x13] & 0x1f) {
    case 0x02:
        return -9.9;
    case 0x17:
        return 17.9;
    case 0x10:
        return 19.2;
    default:
        return NAN;
    }
}

struct tuning chip_tuning(const struct chip *chip, double ppm)
{
    double if_hz = (-field(chip, 0x1b, 22) & 0x3fffff) * CRYSTAL_HZ * 0x1p-22;
    bool is_upconverted = (chip->is_r828d || chip->is_r828s) && chip->tuner[0x06] & 0x08;
    double tuner_hz = oscillator_hz(chip) - if_hz - (is_upconverted ? CRYSTAL_HZ : 0);
    bool is_direct = !(chip->demodulator[1][0x15] & 1); /* the tuner needs spectrum inversion */
    int branch = chip->demodulator[0][0x06] & 0x10 ? 2 : 1;
    if (chip->is_fc0012)
        return (struct tuning){.sample_rate_hz = sample_rate_hz(chip),
                               .gain_db = fc0012_gain_db(chip)};
    return (struct tuning){
        .frequency_hz = (is_direct ? if_hz : tuner_hz) * (1 + ppm * 1e-6),
        .sample_rate_hz = sample_rate_hz(chip) * (1 + ppm * 1e-6),
        .gain_db = is_direct ? NAN : gain_db(chip),
        .direct_sampling = is_direct ? branch : 0,
        .is_locked = is_direct || is_locked(chip),
        .bias_tee = chip->system[0x01] & 1,
        .sends_counter = chip->demodulator[0][0x19] & 0x02,
    };
}

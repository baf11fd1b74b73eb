/* Raw IQ samples, and the blocks in which they travel. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum iq_format {
    IQ_UNKNOWN,
    IQ_CU8,  /* (x - 127.5) / 127.5 */
    IQ_CS8,  /* x / 128 */
    IQ_CS16, /* x / 32768 */
    IQ_CF32,
};

/* Names by value, NULL-terminated; IQ_UNKNOWN is "auto". */
extern const char *const iq_format_names[];

/* Bytes of one complex sample. */
size_t iq_sample_bytes(enum iq_format format);

/* What samples mean. It travels with them, so that no stage has to ask upstream. */
struct iq_tuning {
    uint64_t generation; /* rises with each change of settings */
    enum iq_format format;
    double frequency_hz;
    double sample_rate_hz;
    /* The tuner's; NAN under AGC, or where the source has none. One for a whole generation. */
    double gain_db;
    /* dBm less dBFS at that gain; NAN where unknown. It may change within a generation. */
    double calibration_db;
};

/* For an initialiser of iq_tuning or frame_info, where 0 would be a valid gain and calibration. */
#define UNKNOWN_GAIN .gain_db = NAN, .calibration_db = NAN

/* Whether two gains or calibrations are equal, or both NAN. */
static inline bool same_or_unknown(double a_db, double b_db)
{
    return a_db == b_db || (isnan(a_db) && isnan(b_db));
}

struct iq_block {
    const void *samples; /* borrowed for the call that passes the block */
    size_t count;        /* complex samples */
    struct iq_tuning tuning;
    uint64_t lost_before; /* samples known or estimated to be missing before this block */
    bool starts_run;      /* does not continue the last block: after an open, retune or loss */
};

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

/* As a setting or request of gain: the radio's own AGC. NAN there has spectrumd choose the gain. */
#define GAIN_AGC INFINITY

/* A sweep's first hops may be holes, so its start cannot be told from the frequency. */
enum hop_place {
    HOP_WITHIN_SWEEP,
    HOP_STARTS_FIRST_SWEEP, /* whatever came before was cut off */
    HOP_STARTS_NEXT_SWEEP,  /* the sweep before is complete */
};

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
    bool is_agc;
    enum hop_place hop_place;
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
    uint64_t lost_within; /* they may be missing up to this many samples earlier */
    size_t clipped_from, clipped_until; /* the samples that hold all its clipping, if any */
    double held_s;                      /* how long ago it arrived */
    bool starts_run; /* does not continue the last block: after an open, retune or loss */
};

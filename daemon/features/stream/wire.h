/* The layout of the stream's binary frames, for the encoder and the decoder. */
#pragma once

#include <assert.h>

#include "features/stream/encoder.h"

enum {
    STREAM_VERSION = 1
};

/* As sent: docs/api.md describes the fields. */
struct wire_header {
    uint8_t version, encoding, traces, flags;
    uint32_t bins;
    double time_s, start_hz, bin_hz;
    uint64_t first_sample;
    uint32_t ffts, sequence, payload_offset;
    float duration_s, noise_bandwidth_hz, sample_rate_hz;
};

/* Follows the header of a density frame. */
struct wire_density_scale {
    uint32_t levels;
    float bottom_dbfs, step_db, decay_s;
};

/* Follows those, and is followed by the holes. */
struct wire_acquisition {
    float gain_db, calibration_db;
    uint32_t holes;
};

struct wire_hole {
    uint32_t first_bin, bins;
};

static_assert(sizeof(struct wire_header) == 64, "no padding");
static_assert(offsetof(struct wire_header, flags) == ENCODER_FLAGS_OFFSET, "as encoder.h says");
static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "numbers are sent as they lie in memory");

/* Of the packed encoding, which counts in 64ths of a step of 0.5 dB. */
enum {
    STEP_SHIFT = 6,
    STEP = 1 << STEP_SHIFT,
    UNITS_PER_DB = 2 * STEP,
    FOLLOW_SHIFT = 3,
    NEAR_STEPS = 4,
    FAR_SYMBOL = 2 * NEAR_STEPS + 1,
    WIDE_MARK = -128,
};

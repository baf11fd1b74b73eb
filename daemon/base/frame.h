/* A spectrum over a stretch of time. Immutable once published, and shared by reference between any
 * threads. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/holes.h"
#include "base/iq.h"

/* The values are those of the stream's header. */
enum frame_flag {
    FRAME_SAMPLES_LOST = 1,
    FRAME_SETTINGS_CHANGED = 2,
    FRAME_CLIPPING = 4,
};

/* The scale of a density frame. */
enum {
    DENSITY_LEVELS = 160,
    DENSITY_BOTTOM_DBFS = -150,
    DENSITY_STEP_DB = 1,
    DENSITY_DECAY_S = 2,
};

struct frame_info {
    uint64_t generation; /* of the settings */
    uint64_t first_sample;
    uint64_t ffts;
    double time_s; /* UTC of the first sample */
    double duration_s;
    double sample_rate_hz;
    double noise_bandwidth_hz;
    double gain_db, calibration_db; /* as in iq_tuning */
    struct bins bins;
    struct holes holes; /* of a sweep. Their bins hold a power of 0, which is no measurement. */
    unsigned flags;
};

struct frame {
    atomic_int references;
    struct frame_info info;
    float *mean, *peak; /* linear power for each bin; NULL in a density frame */
    uint8_t *density;   /* DENSITY_LEVELS for each bin, coded as on the stream; else NULL */
};

/* The caller fills in the arrays, and owns one reference. */
struct frame *frame_new_traces(const struct frame_info *info);
struct frame *frame_new_density(const struct frame_info *info);

/* Makes the info that of both frames, which are of one generation. */
void frame_info_extend(struct frame_info *info, const struct frame_info *next);
/* Takes the reference to `first`, and gives one to the merge of both, which may be `first` itself
 * if nobody else has it. Both are traces. Rounding adds up: long sums need frame_sum.h. */
struct frame *frame_merge(struct frame *first, const struct frame *second);

struct frame *frame_ref(struct frame *frame);
/* Accepts NULL. */
void frame_unref(struct frame *frame);

/* Takes a source's blocks into the ring: numbers and times them, calibrates them, and attaches
 * the spectrum_params of their generation, so that later stages never ask what the settings are. */
#pragma once

#include "receiver/ring.h"

struct level_calibration {
    double offset_db; /* dBm less dBFS; NAN while uncalibrated */
    double gain_db;   /* at which that holds; NAN until a fixed gain has been in use with it */
};

/* The offset at another gain. Without a gain it is the offset as it is, and under AGC NAN. */
double calibration_at(struct level_calibration calibration, double gain_db, bool is_agc);

struct ring_writer_counts {
    uint64_t samples_in, samples_lost;
    uint64_t next_sample; /* the index that it will get */
    struct level_calibration calibration;
};

struct ring_writer;

/* Borrows the ring. The caller frees it with g_free. */
struct ring_writer *ring_writer_create(struct ring *ring);

/* Announces a generation before the source is told of it. Any thread. */
void ring_writer_add_generation(struct ring_writer *writer, const struct spectrum_params *params,
                                double converter_offset_hz);
/* Applies from the next block on. One without a gain takes the first fixed gain from `generation`
 * on. Any thread. */
void ring_writer_calibrate(struct ring_writer *writer, struct level_calibration calibration,
                           uint64_t generation);
/* The source's thread. */
void ring_writer_block(struct ring_writer *writer, const struct iq_block *block, bool may_wait);
/* Any thread. */
struct ring_writer_counts ring_writer_get_counts(struct ring_writer *writer);

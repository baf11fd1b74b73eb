/* Takes a source's blocks into the ring: numbers and times them, looks for clipping, and attaches
 * the recipe of their generation, so that later stages never ask what the settings are. */
#pragma once

#include "receiver/ring.h"

struct intake_counts {
    uint64_t samples_in, samples_lost;
    uint64_t next_sample; /* the index that it will get */
};

struct intake;

/* Borrows the ring. The caller owns the result. */
struct intake *intake_create(struct ring *ring);
/* Accepts NULL. */
void intake_destroy(struct intake *intake);

/* Announces a generation before the source is told of it. Any thread. */
void intake_expect(struct intake *intake, const struct recipe *recipe, double converter_offset_hz);
/* The source's thread. */
void intake_block(struct intake *intake, const struct iq_block *block, bool may_wait);
/* Any thread. */
struct intake_counts intake_get_counts(struct intake *intake);

/* Sums frames of one tuning in double precision, so that noise keeps falling for hours. One thread.
 */
#pragma once

#include "base/frame.h"
#include "dsp/power_sum.h"

/* Zero to start. */
struct frame_sum {
    struct frame_info info; /* of the whole; its duration leaves gaps out */
    struct power_sum power;
};

void frame_sum_add(struct frame_sum *sum, const struct frame *frame);
/* The result so far, which the caller owns; NULL before the first frame. */
struct frame *frame_sum_result(const struct frame_sum *sum);
void frame_sum_clear(struct frame_sum *sum);

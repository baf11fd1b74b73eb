/* Sums frames of one tuning in double precision, so that noise keeps falling for hours. One thread.
 */
#pragma once

#include "base/frame.h"

/* Zero to start. */
struct integration {
    struct frame_info info; /* of the whole; its duration leaves gaps out */
    double *sum;            /* each frame's mean, times its FFTs */
    float *peak;
};

void integration_add(struct integration *integration, const struct frame *frame);
/* The result so far, which the caller owns; NULL before the first frame. */
struct frame *integration_result(const struct integration *integration);
void integration_clear(struct integration *integration);

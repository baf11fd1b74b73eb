/* Cuts a capture out of a ring. Any thread. */
#pragma once

#include "features/capture/iq_capture.h"
#include "receiver/ring.h"

/* By time or, with a tuning, those of some samples that have it. */
struct iq_range {
    double from_s, to_s;
    const struct iq_tuning *tuning;
    uint64_t first_sample, end_sample;
};

/* Borrows the capture, and may fill in its notes and texts. Fails as iq_capture_copy does, or
 * otherwise. */
typedef bool iq_range_user(void *context, struct iq_capture *capture, struct error *err);

/* Hands over as much of the range as the ring holds, less any hops of a sweep. If the oldest
 * samples are overwritten meanwhile, tries again with fewer. ERROR_NOT_FOUND if there are none. */
bool iq_range_take(struct ring *ring, const struct iq_range *range, iq_range_user *use,
                   void *context, struct error *err);

/* Cuts a channel out of a saved capture. Blocks on the disk; the thread of its cutter. */
#pragma once

#include "features/capture/capture_dir.h"
#include "receiver/ring_cut.h"

struct timed_cut_request {
    double from_s, to_s; /* UTC */
    double centre_hz, bandwidth_hz, max_rate_hz;
};

/* The rate of the result. More would show nothing new, and cost any amount of memory. */
static inline double timed_cut_rate_hz(const struct timed_cut_request *request,
                                       const struct iq_tuning *input)
{
    return fmin(request->max_rate_hz, 2 * input->sample_rate_hz);
}

/* As ring_cut_take, from the first unbroken part of that time which the capture holds, at the level
 * that it had in the receiver. ERROR_NOT_FOUND if there is none, or the capture is no SigMF. */
GArray *stored_cut_take(struct channel_cutter *cutter, struct capture_dir *dir, const char *name,
                        const struct timed_cut_request *request, struct ring_cut_info *info,
                        struct error *err);

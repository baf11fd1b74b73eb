/* Cuts a channel out of the samples in a ring, at once or while they arrive. It follows the ring's
 * swap_iq and remove_dc, and settles its filters on the samples to either side. Sample indices are
 * those of ring_span.first_sample. The thread of its cutter. */
#pragma once

#include "dsp/channel_cut.h"
#include "receiver/ring.h"

struct ring_cut_request {
    /* The cut lies in the unbroken run of one tuning that holds `anchor_sample`, such as an event's
     * first. It starts at `first_sample`, or as soon after as that run and the ring allow. */
    uint64_t first_sample, anchor_sample;
    double centre_hz;    /* at the antenna */
    double bandwidth_hz; /* as in channel_cut_config */
    double rate_hz;
};

struct ring_cut_info {
    struct spectrum_params params; /* of the input */
    uint64_t first_sample;         /* of the input, at which output sample 0 lies */
    double time_s;                 /* UTC of that */
    double bandwidth_hz;           /* as it came out */
    uint64_t next_sample;          /* of the input: the ring need not keep earlier ones for it */
    bool has_ended;                /* the run has, or the ring has lost the next sample */
    bool is_overrun;               /* the latter */
    bool is_clipped;               /* some of the input so far */
};

struct ring_cut;

/* ERROR_NOT_FOUND if the ring does not hold the anchor, or that is in a sweep. Borrows `cutter` and
 * `ring`. The caller owns the result. */
struct ring_cut *ring_cut_open(struct channel_cutter *cutter, struct ring *ring,
                               const struct ring_cut_request *request, struct error *err);
/* Accepts NULL. */
void ring_cut_destroy(struct ring_cut *cut);
/* Before the first advance: removes the DC spike even where the ring's remove_dc is off. */
void ring_cut_remove_dc(struct ring_cut *cut);
const struct ring_cut_info *ring_cut_get_info(const struct ring_cut *cut);

/* Reads what the ring has before `end_sample`, never waiting, and appends float complex to
 * `output`, which lags as in channel_cut_push. Fails only if the device does. */
bool ring_cut_advance(struct ring_cut *cut, uint64_t end_sample, GArray *output, struct error *err);
/* The same, and appends the rest up to `end_sample`, or to where the samples stop. What earlier
 * calls gave beyond that stays. Only destroy and get_info may follow. */
bool ring_cut_finish(struct ring_cut *cut, uint64_t end_sample, GArray *output, struct error *err);

/* Opens, finishes and destroys. Returns float complex, which the caller owns, or NULL. */
GArray *ring_cut_take(struct channel_cutter *cutter, struct ring *ring,
                      const struct ring_cut_request *request, uint64_t end_sample,
                      struct ring_cut_info *info, struct error *err);

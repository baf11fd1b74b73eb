/* The steps that cost time: cutting a band from the ring, identifying it and handing it to the
 * decoders. It keeps count of that time. The examiner's thread, unless said otherwise. */
#pragma once

#include "base/backoff.h"
#include "features/events/analysis/analysis.h"
#include "features/events/analysis/cut_plan.h"
#include "features/events/analysis/item.h"
#include "receiver/ring_cut.h"

enum {
    MAX_DECODING = 64 /* cuts that wait for the decoders, from a source with a clock */
};

/* A burst that is handed to the decoders. */
struct burst {
    struct event event;
    enum modulation_kind modulation;
    struct analysis_item *item; /* a reference to what waits for its messages, or NULL */
};

/* Lives in its owner, zeroed but for `config`. */
struct cutting {
    const struct analysis_config *config;
    bool is_lossless; /* its owner sets this for each item */
    struct channel_cutter *cutter;
    struct backoff backoff;
    double credit_s, credited_s, cpu_s; /* of CPU time, and the clocks when it was last counted */
    size_t undrained_bytes;
    uint64_t submitted; /* cuts, and when the latest were */
    double submitted_s[MAX_DECODING];

    /* Any thread. */
    _Atomic double ready_s; /* monotonic; INFINITY while kernels are being built */
    _Atomic unsigned decoding;
    pthread_mutex_t mutex;
    struct error error; /* under the mutex */
};

void cutting_clear(struct cutting *cutting);
/* Any thread. */
struct error cutting_error(struct cutting *cutting);

/* How many samples back from the detector the ring is sure to hold. */
uint64_t cutting_reach(const struct cutting *cutting);
/* Whether there is time to work on that event. Clicks and sparks give way first. */
bool cutting_has_time(struct cutting *cutting, const struct event *event);

/* Replaces the findings and the cut with those of the event from its start, or from as early as the
 * ring allows. Returns false, and changes nothing, if it cannot. */
bool cutting_identify(struct cutting *cutting, const struct event *event, struct outcome *outcome);

/* NULL if the ring has lost the samples, or the device fails. The caller owns the result. */
struct ring_cut *cutting_open(struct cutting *cutting, const struct cut_plan *plan);
/* As ring_cut_advance or, if it `is_last`, ring_cut_finish. */
bool cutting_advance(struct cutting *cutting, struct ring_cut *cut, uint64_t end_sample,
                     bool is_last, GArray *output);

bool cutting_is_wanted(const struct cutting *cutting, const struct burst *burst);
/* Whether there is time for that, and the decoders are keeping up. */
bool cutting_may_decode(struct cutting *cutting);
/* Takes an array of struct burst, by their ends, of which `signal` is the whole. Their items are
 * finished once they have their messages; with NULL for the samples, at once and as shed. */
void cutting_decode(struct cutting *cutting, GArray *bursts, const struct burst *signal,
                    const struct event_cut *cut);

/* An empty one, which drops its references when it is freed. */
GArray *burst_array_create(void);
/* Of float complex from `cut`, which follows that plan, for a signal that starts at that sample. */
struct event_cut cutting_describe(const struct ring_cut *cut, const struct cut_plan *plan,
                                  const GArray *samples, uint64_t first_sample);

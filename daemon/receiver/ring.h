/* The latest seconds of raw IQ, with what they mean. One thread writes; each reader has a thread
 * and a cursor of its own, and one that falls a whole ring behind loses only its own samples. */
#pragma once

#include <glib.h>

#include "receiver/spectrum_params.h"

/* Consecutive samples. */
struct ring_span {
    struct spectrum_params params;
    uint64_t first_sample; /* counts lost samples too */
    size_t count;
    double time_s;   /* UTC of the first sample */
    uint64_t run;    /* differs between spans that do not continue each other */
    bool is_paced;   /* by a clock, so a long silence is a gap */
    bool is_clipped; /* somewhere in it */
};

/* The ring's, from ring_attach to ring_detach. */
struct ring_cursor {
    uint64_t position; /* samples written before it */
};

/* A span that the ring holds, and where. */
struct ring_piece {
    struct ring_span span;
    uint64_t position;
};

/* UTC of the oldest sample, and of the end of the newest. */
struct ring_reach {
    double from_s, to_s;
    uint64_t next_sample;  /* the index after the newest */
    double sample_rate_hz; /* of the newest */
    bool has_ended;
};

enum ring_result {
    RING_SAMPLES,
    RING_EMPTY,
    RING_ENDED, /* empty for good */
};

struct ring;

/* The caller owns the result. */
struct ring *ring_create(enum iq_format format, size_t capacity_samples);
/* Accepts NULL. */
void ring_destroy(struct ring *ring);

/* With `may_wait`, stays within about half a ring of each reader that sets the pace, so that what
 * such a reader has just seen can still be copied. */
void ring_write(struct ring *ring, const struct ring_span *span, const void *samples,
                bool may_wait);
/* Nothing more will be written. Releases a waiting writer. Any thread. */
void ring_end(struct ring *ring);

/* Starts reading up to `back_samples` ago, but not before the latest gap or change of settings. */
void ring_attach(struct ring *ring, struct ring_cursor *cursor, size_t back_samples,
                 bool sets_pace);
void ring_detach(struct ring *ring, struct ring_cursor *cursor);

/* Describes the samples at the cursor, waiting up to `timeout_s` for some. An overrun cursor first
 * jumps to the newest samples, and *skipped says over how many. */
enum ring_result ring_peek(struct ring *ring, struct ring_cursor *cursor, double timeout_s,
                           struct ring_span *span, uint64_t *skipped);
/* Moves past `count` of the samples just described, copying them unless `samples` is NULL. Returns
 * false, and does nothing, if they have been overwritten since. */
bool ring_read(struct ring *ring, struct ring_cursor *cursor, void *samples, size_t count);

/* The rest needs no cursor, and suits any thread. */

size_t ring_capacity(const struct ring *ring);
/* False while the ring is empty. */
bool ring_get_reach(struct ring *ring, struct ring_reach *reach);
/* All that it holds, as struct ring_piece, oldest first, less what the next `margin_samples` will
 * overwrite. The caller owns the result. */
GArray *ring_survey(struct ring *ring, size_t margin_samples);
/* Copies surveyed samples, a little at a time so that the writer goes on. Returns false if some
 * have been overwritten since. */
bool ring_copy(struct ring *ring, uint64_t position, void *samples, size_t count);

#define RING_NO_HOLD UINT64_MAX

/* Keeps a writer that may wait from overwriting the sample with that index, until the next call. */
void ring_hold(struct ring *ring, uint64_t sample);

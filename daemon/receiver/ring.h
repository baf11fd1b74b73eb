/* The latest seconds of raw IQ, with what they mean. One thread writes. Each reader has a cursor of
 * its own, and one that falls a whole ring behind loses only its own samples. Most readers use
 * ring_reader.h, and not the cursors here. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "receiver/spectrum_params.h"

/* Consecutive samples. */
struct ring_span {
    struct spectrum_params params;
    uint64_t position;     /* samples written to the ring before it */
    uint64_t first_sample; /* counts lost samples too */
    size_t count;
    uint64_t loss_sample; /* a loss before this run lay somewhere from this index on; 0 if exact */
    double time_s;        /* UTC of the first sample */
    uint64_t run;         /* differs between spans that do not continue each other */
    bool is_paced;        /* by a clock, so a long silence is a gap */
    bool is_real_time;    /* paced, or a pipe that a radio fills and that should not be held */
    bool is_clipped;      /* somewhere in it */
};

/* Lives in its owner, who fills in the first three fields. The rest is the ring's. */
struct ring_cursor {
    bool sets_pace;              /* a source without a clock waits for this reader */
    void (*wake)(void *context); /* on the writer's thread; must not block or use the ring */
    void *context;
    uint64_t position;
    _Atomic uint64_t wake_position;
};

/* What the ring holds. */
struct ring_extent {
    double from_s, to_s;   /* UTC of the oldest sample, and of the end of the newest */
    uint64_t next_sample;  /* the index after the newest */
    double sample_rate_hz; /* of the newest */
    double written_s;      /* monotonic time of the latest write */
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

/* With `may_wait`, stays within about half a ring of each cursor that sets the pace, so that what
 * such a reader has just seen can still be copied. The span's position is not used. Returns
 * whether it had to wait. */
bool ring_write(struct ring *ring, const struct ring_span *span, const void *samples,
                bool may_wait);
/* Nothing more will be written. Releases a waiting writer, and wakes every cursor. Any thread. */
void ring_end(struct ring *ring);

/* Cursors. No call waits for samples, and any thread may make them. */

/* It starts at the next sample to arrive. */
void ring_attach(struct ring *ring, struct ring_cursor *cursor);
/* No `wake` comes after it. Accepts a cursor that is not attached. */
void ring_detach(struct ring *ring, struct ring_cursor *cursor);
/* Moves to `back_samples` before the present, but not before the latest gap or change of settings,
 * nor by more than half the ring. */
void ring_seek(struct ring *ring, struct ring_cursor *cursor, size_t back_samples);
/* How many samples it has yet to read. */
uint64_t ring_backlog(struct ring *ring, const struct ring_cursor *cursor);
/* Asks for one `wake`, when the backlog reaches `samples` (at least 1) or the ring ends. That comes
 * at once if it is so already. */
void ring_request_wake(struct ring *ring, struct ring_cursor *cursor, uint64_t samples);

/* Describes the samples at the cursor. An overrun cursor first jumps to the newest samples, and
 * *skipped says over how many. */
enum ring_result ring_peek(struct ring *ring, struct ring_cursor *cursor, struct ring_span *span,
                           uint64_t *skipped);
/* Moves past the span just described, whose count may have been reduced, copying its samples unless
 * `samples` is NULL. Does nothing and returns false after an overrun or a seek since. */
bool ring_read(struct ring *ring, struct ring_cursor *cursor, const struct ring_span *span,
               void *samples);

/* The rest needs no cursor, and suits any thread. */

size_t ring_capacity(const struct ring *ring);
/* False while the ring is empty. */
bool ring_get_extent(struct ring *ring, struct ring_extent *extent);
/* All that it holds, as struct ring_span, oldest first, less what the next `margin_samples` will
 * overwrite. The caller owns the result. */
GArray *ring_list_spans(struct ring *ring, size_t margin_samples);
/* Describes samples from the one with that index on or, if that is not there, from the next that
 * is. False if there is none yet. */
bool ring_find(struct ring *ring, uint64_t sample, struct ring_span *span);
/* Copies listed samples, a little at a time so that the writer goes on. Returns false if some have
 * been overwritten since. */
bool ring_copy(struct ring *ring, uint64_t position, void *samples, size_t count);

#define RING_NO_HOLD UINT64_MAX

/* Keeps a writer that may wait from overwriting the sample with that index, until the next call
 * with the same `holder`, which is any address. */
void ring_hold(struct ring *ring, const void *holder, uint64_t sample);

/* A thread that follows a ring and hands its samples to a consumer. It deals with overruns, gaps,
 * outages, the end of the input and retries after a failure, and sleeps until the ring wakes it.
 * The owner's thread makes the calls below, unless said otherwise. */
#pragma once

#include "base/error.h"
#include "receiver/ring.h"

/* Why the next samples, if any, do not continue the last. */
enum ring_break {
    BREAK_GAP,     /* a retune, a loss at the source, or samples that were not wanted */
    BREAK_OVERRUN, /* the reader fell behind, and skipped samples */
    BREAK_OUTAGE,  /* a source with a clock has been silent for 2 s */
    BREAK_END,     /* the input has ended */
};

/* All run on the reader's thread, and all but on_samples may be NULL. After one has failed,
 * on_failure follows, and samples are skipped until it is time to try again. */
struct ring_consumer {
    /* Samples that are not wanted are passed over, and not counted as skipped. */
    bool (*wants)(void *context, const struct ring_span *span);
    /* Where the samples should be copied to. May reduce *count. Without this, the reader lends a
     * buffer of its own. */
    void *(*reserve)(void *context, const struct ring_span *span, size_t *count, struct error *err);
    /* The samples are raw, in span->params.tuning.format: see base/iq_convert.h. */
    bool (*on_samples)(void *context, const struct ring_span *span, const void *samples,
                       struct error *err);
    /* A change of settings that leaves out no sample is no break: see the span's generation. */
    bool (*on_break)(void *context, enum ring_break reason, struct error *err);
    /* The reader has caught up, and last gave samples at `read_s`. To be called again even if no
     * more come, lower *deadline_s. Both are monotonic. */
    bool (*on_idle)(void *context, double read_s, double *deadline_s, struct error *err);
    /* Frees what has failed. Returns how many samples were lost with it. */
    uint64_t (*on_failure)(void *context, const struct error *err, unsigned failures_in_a_row);
    /* The reader has paused or finished: frees what only reading needs. */
    void (*on_pause)(void *context);
    /* `is_active`, `has_finished` or `error` has changed. */
    void (*on_status)(void *context);
};

struct ring_reader_config {
    const char *name; /* of the thread */
    struct ring *ring;
    const struct ring_consumer *consumer;
    void *context;
    /* The first failure in a row is logged, with this after it: "no events are detected". */
    const char *consequence;
    bool sets_pace;       /* as in ring_cursor; such a reader must never pause */
    bool is_low_priority; /* for work that guests can ask for, which must give way to recording */
    bool retries_at_once; /* the first failure in a row, from the ring; else after a second */
    double linger_s;      /* how long it reads on after ring_reader_pause */

    /* These three apply only to a source with a clock, and 0 switches each off. */
    double start_delay_s; /* before the first samples are read */
    double batch_s;       /* lets this much gather, which costs less than waking for each block */
    double max_backlog_s; /* skips to the present when it is further behind */
};

struct ring_reader_status {
    bool is_active;
    bool has_finished; /* the input has ended, and the consumer has had all of it */
    uint64_t samples_read, samples_skipped;
    double stuck_s;     /* as worker_stuck_s */
    struct error error; /* of the last failure, until ring_reader_succeed */
};

struct ring_reader;

/* Starts out paused, with no thread. The caller owns the result. */
struct ring_reader *ring_reader_create(const struct ring_reader_config *config);
/* Waits for the consumer's call under way, which may be building kernels. Accepts NULL. */
void ring_reader_destroy(struct ring_reader *reader);
/* Has the thread end soon, without waiting for it. */
void ring_reader_stop(struct ring_reader *reader);

/* If it was paused or had finished, reads from where ring_seek would put it. Either way on_idle
 * or on_samples is called soon. Fails only for want of a thread. */
bool ring_reader_resume(struct ring_reader *reader, size_t back_samples, struct error *err);
void ring_reader_pause(struct ring_reader *reader);

/* Any thread. */

/* Moves to the present, and does not count what it passes over. */
void ring_reader_seek_present(struct ring_reader *reader);
struct ring_reader_status ring_reader_get_status(struct ring_reader *reader);

/* The consumer's side: the reader's thread, or the owner's before the first resume. */

/* It is known to work again: clears the error and the count of failures. */
void ring_reader_succeed(struct ring_reader *reader);
/* From on_idle: fewer samples than this from a source with a clock are not worth waking for. */
void ring_reader_wait_for(struct ring_reader *reader, size_t samples);
/* As if one of its functions had failed. */
void ring_reader_fail(struct ring_reader *reader, const struct error *err);

/* The inside of a source, shared by its three threads: the caller's (source.c), the control thread
 * that opens, tunes and watches (supervisor.c), and the reader that streams (feed.c). */
#pragma once

#include <pthread.h>

#include "source/backend.h"

/* One run of a backend's `stream`. */
struct reader {
    struct source *source;
    struct source_config config;
    pthread_t thread;

    /* Under the source's lock. */
    struct iq_tuning tuning;
    double tuned_s; /* samples that settled earlier are in doubt; infinite during a retune */
    bool starts_run;
    uint64_t hop_samples; /* delivered since the last retune of a sweep */
    uint64_t lost;        /* still to be reported */
    double silent_s;      /* since the last delivery */
    bool is_in_sink, has_delivered, should_stop;
    bool has_returned, has_failed;
    struct error failure;
};

struct source {
    const struct backend *backend;
    void *device;
    pthread_t thread;
    bool is_started;
    char *log_prefix;
    bool is_quiet;

    pthread_mutex_t sink_lock; /* held while calling the sink, and never taken under `lock` */
    struct source_sink sink;   /* emptied if the threads are abandoned */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct capabilities capabilities;
    enum source_state state;
    char error[ERROR_TEXT_BYTES];
    struct source_config wanted;
    uint64_t wanted_generation;
    bool has_request; /* `wanted` is news to the control thread */
    double last_delivery_s;
    bool had_outage; /* the next delivery counts the time since the last as lost */
    bool should_stop, has_stopped, is_abandoned;
};

/* The control thread's body; `context` is the source. */
void *supervisor_run(void *context);

/* These are called without the lock. */
void source_set_state(struct source *source, enum source_state state, const char *error);
void source_notify(struct source *source);
void source_free(struct source *source);

bool reader_start(struct reader *reader, struct source *source, const struct source_config *config,
                  uint64_t generation, struct error *err);
void reader_stop(struct reader *reader);
/* Under the lock: whether a sweep is waiting for its next retune. */
bool reader_has_finished_hop(const struct reader *reader);

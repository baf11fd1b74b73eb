/* The inside of a source, shared by its three threads: the caller's (source.c), the supervisor,
 * which opens, tunes and monitors the device (supervisor.c), and the reader (reader.c).
 *
 * A source is stalled after 2 s without samples. A radio is then reopened, at intervals that double
 * up to a minute while it stays silent; a pipe stays open. An absent or busy device is polled at
 * least once a second. Other failures are retried after 0.25 s, doubling up to a minute. The time
 * that a device is away counts as lost samples. */
#pragma once

#include "base/worker.h"
#include "source/backend.h"

/* One run of a backend's `stream`. */
struct reader {
    struct source *source;
    struct source_config config;
    struct worker worker;
    atomic_bool is_in_sink;
    atomic_bool has_returned; /* and then `has_failed` and `failure` are set */
    bool has_failed;
    struct error failure;

    /* Under the source's lock. */
    struct iq_tuning tuning;
    double tuned_s; /* when the last retune ended; infinite during one */
    bool starts_run, has_delivered;
    uint64_t hop_samples; /* delivered since the last retune of a sweep */
    uint64_t lost;        /* still to be reported */
    double silent_s;      /* since the last delivery */
};

struct source {
    const struct backend *backend;
    void *device;
    struct reservation reservation;
    struct worker supervisor;
    char *log_prefix;
    bool is_quiet;

    pthread_mutex_t sink_lock; /* held while calling the sink, and never taken under `lock` */
    struct source_sink sink;   /* emptied if the threads are abandoned */

    pthread_mutex_t lock;
    struct capabilities capabilities; /* only the supervisor writes it */
    enum source_state state;
    char error[ERROR_TEXT_BYTES];
    struct source_config requested;
    uint64_t requested_generation;
    atomic_bool has_request; /* the supervisor has yet to take `requested` */
    double last_delivery_s;
    bool had_outage; /* the next delivery counts the time since the last as lost */
};

/* These are called without the lock. */
void supervisor_run(void *context); /* takes the source */
void source_set_state(struct source *source, enum source_state state, const char *error);
void source_notify(struct source *source);
bool reader_start(struct reader *reader, struct source *source, const struct source_config *config,
                  uint64_t generation, struct error *err);
void reader_stop(struct reader *reader);

/* Under the lock: labels the samples from now on. */
void reader_set_tuning(struct reader *reader, const struct source_config *config,
                       uint64_t generation);
/* Under the lock: whether a sweep is waiting for its next retune. */
bool reader_has_finished_hop(const struct reader *reader);

/* capabilities.c: pure functions. */

/* Refuses what is out of range, and moves the gain to the nearest step. */
bool capabilities_fit(const struct capabilities *capabilities, struct source_config *config,
                      struct error *err);

/* Whether the config's frequency is in range. */
bool capabilities_can_tune(const struct capabilities *capabilities,
                           const struct source_config *config);

/* Fills in all of `status` that describes the device, for the mode that `config` selects. */
void capabilities_describe(const struct capabilities *capabilities,
                           const struct source_config *config, struct source_status *status);

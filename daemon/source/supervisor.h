/* The inside of a source, shared by its three threads: the caller's (source.c), the supervisor,
 * which opens, tunes and monitors the device (supervisor.c), and the reader (reader.c).
 *
 * A source is stalled after 2 s without samples. A radio is then reopened, at intervals that double
 * up to a minute while it stays silent; a pipe stays open. An absent or busy device is polled at
 * least once a second. Other failures are retried after 0.25 s, doubling up to a minute. The time
 * that a device is away counts as lost samples. */
#pragma once

#include "base/backoff.h"
#include "base/worker.h"
#include "source/gain_control.h"

enum {
    PROBE_MAX_PIECES = 64
};

/* Samples that are measured to choose a gain, and not passed on. */
struct probe {
    uint64_t samples_left;
    size_t pieces;
    double peaks_dbfs[PROBE_MAX_PIECES], noises_dbfs[PROBE_MAX_PIECES];
};

/* One run of a backend's `stream`. */
struct reader {
    struct source *source;
    struct source_config config;
    struct worker worker;
    atomic_bool is_in_sink;
    atomic_bool has_returned; /* and then `has_failed` and `failure` are set */
    bool has_failed;
    struct error failure;
    _Atomic double block_s;

    /* The reader thread's own: late blocks, kept until it is known whether a loss came first. */
    GQueue held;
    size_t held_bytes;
    bool has_given_up; /* holding the present ones */

    /* Under the source's lock. */
    struct iq_tuning tuning;
    uint32_t hop;
    double tuned_s; /* by the raw clock, when the last retune ended; infinite during one */
    bool is_probing;
    struct probe probe;
    bool starts_run, has_delivered;
    uint64_t hop_samples; /* delivered since the last retune of a sweep */
    uint64_t lost_within;
    uint64_t lost;   /* still to be reported */
    double silent_s; /* since the last delivery */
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
    atomic_bool wants_generation;
    atomic_int gain_holds;
    struct source_levels levels; /* without the headroom and verdict, which the monitor has */
    struct gain_monitor monitor;
    double last_delivery_s;
    bool had_outage; /* the next delivery counts the time since the last as lost */
};

enum outcome {
    OUTCOME_CONTINUE,
    OUTCOME_RESTART,   /* the stream, for new settings or the next hop */
    OUTCOME_REQUESTED, /* new settings have interrupted a search for the gain */
    OUTCOME_STALLED,
    OUTCOME_ABSENT,
    OUTCOME_FAILED,
    OUTCOME_REFUSED, /* the device that was opened cannot take these settings */
    OUTCOME_ENDED,
    OUTCOME_STOPPED,
};

/* The supervisor thread's own. */
struct supervisor {
    struct source *source;
    struct reader reader;
    struct source_config config; /* the latest request taken, with the present hop and gain */
    uint64_t generation;
    struct source_config sent; /* to the backend's `tune` */
    bool has_sent;             /* since the device was opened */
    /* Drivers print at every open, so a device that gives no samples is opened ever less often. */
    struct backoff after_failure, after_stall, after_absence;
    double streaming_since_s;
    struct error err;

    struct hopping {
        uint32_t hop;
        enum hop_place place; /* of the next that tunes */
        uint8_t *states;      /* for each hop */
        unsigned sweeps_since_retry;
        double retried_s;
    } hopping;

    struct automatic_gain {
        bool is_on, needs_search;
        struct source_config chosen_for;
        double gain_db, ceiling_db, advised_db;
    } automatic;
};

/* supervisor.c */

/* Sends the config to the device. */
enum tune_result supervisor_tune(struct supervisor *self);
/* The same while it streams, and labels what follows. In a sweep it moves on past holes. */
enum outcome supervisor_retune(struct supervisor *self);
/* Waits briefly for an event, and checks that the stream still runs. */
enum outcome supervisor_wait(struct supervisor *self);

/* hopping.c */

/* Goes back to the first hop, if it sweeps. With `is_new_request`, it forgets the holes too. */
void hopping_restart(struct supervisor *self, bool is_new_request);
void hopping_advance(struct supervisor *self);
/* Tunes to the present hop, or else to the next that the device can. */
enum outcome hopping_tune(struct supervisor *self);

/* gain_search.c */

/* Puts the gain to use into a config that has just been taken. */
void gain_take_request(struct supervisor *self, bool is_new_request);
/* Measures until the gain is chosen, or a request or a failure interrupts. */
enum outcome gain_search(struct supervisor *self);
/* Asks for a new generation if the chosen gain should change. */
void gain_review(struct supervisor *self);

/* These are called without the lock. */
void supervisor_run(void *context); /* takes the source */
void source_set_state(struct source *source, enum source_state state, const char *error);
/* The device works again, though its samples are not passed on yet. */
void source_clear_error(struct source *source);
void source_notify(struct source *source);
bool reader_start(struct supervisor *supervisor);
void reader_stop(struct reader *reader);

/* Under the lock: labels the samples from now on. */
void reader_set_tuning(struct supervisor *supervisor);
/* Under the lock: whether a sweep is waiting for its next retune. */
bool reader_has_finished_hop(const struct reader *reader);

/* capabilities.c: pure functions. */

/* Refuses what is out of range, and moves the gain to the nearest step. */
bool capabilities_fit(const struct capabilities *capabilities, struct source_config *config,
                      struct error *err);

/* False where the tuner is bypassed, or there is none. */
bool capabilities_has_gain(const struct capabilities *capabilities,
                           const struct source_config *config);

/* Whether the config's frequency is in range. */
bool capabilities_can_tune(const struct capabilities *capabilities,
                           const struct source_config *config);

/* Fills in all of `status` that describes the device, for the mode that `config` selects. */
void capabilities_describe(const struct capabilities *capabilities,
                           const struct source_config *config, struct source_status *status);

/* What each kind of source implements: a folder with a `struct backend`, and a line in BACKENDS.
 * The supervisor adds the threads, range checks, labels, stall detection, back-off and sweeps. */
#pragma once

#include <glib.h>
#include <math.h>

#include "source/reservation.h"
#include "source/source.h"

/* The first that matches the `source` setting is used. */
#define BACKENDS(X)                                                                                \
    X(rtlsdr)                                                                                      \
    X(rtl_tcp)                                                                                     \
    X(soapy)                                                                                       \
    X(demo)                                                                                        \
    X(pipe)                                                                                        \
    X(file)

struct capabilities {
    struct source_status status; /* without state and errors; frequencies are the tuner's */
    struct source_range direct_frequencies;
    const char *low_frequency_advice; /* static; how to tune below the range, or NULL */
    const char *refusal;              /* static; why it cannot be used at all, or NULL */
    bool is_rtl2832;
    size_t unsafe_gains;   /* how many of the highest are never chosen automatically */
    double converter_dbfs; /* its own noise, in the whole band */
};

/* Samples that a backend passes to the reader. They are borrowed for the call. */
struct delivery {
    const void *samples;
    size_t count;
    uint64_t lost_before, lost_within; /* as in iq_block */
    double held_s;
    /* For a backend with `tune`: every sample reflects the settings made up to this time of the
     * raw clock. Samples for which that is earlier than the last retune are dropped. */
    double settled_s;
};

/* These are for a backend's `stream`, on the reader thread. */
struct reader;
struct arrival_clock;

void reader_deliver(struct reader *reader, const struct delivery *delivery);
/* For samples that have just arrived from a device that reports neither times nor losses.
 * `settling_s` is how long after `tune` returns they may still show the old settings. */
void reader_deliver_timed(struct reader *reader, struct arrival_clock *clock, const void *samples,
                          size_t count, double settling_s);
double reader_block_s(struct reader *reader); /* the config's, which may change meanwhile */
bool reader_should_stop(struct reader *reader);
/* Whether newer settings have been asked for than its samples would be labelled with. */
bool reader_has_old_settings(struct reader *reader);
/* Sleeps until a monotonic time. Returns false, at once, when the stream should stop. */
bool reader_wait_until(struct reader *reader, double deadline_s);

enum open_result {
    OPEN_DONE,
    OPEN_ABSENT, /* polling is cheap and prints nothing, so it is retried within a second */
    OPEN_FAILED, /* retried with back-off */
};

enum tune_result {
    TUNE_FAILED,
    TUNE_DONE,
    TUNE_NO_LOCK, /* all was set but the frequency, and a bias tee that was to go on */
};

struct backend {
    /* It takes the setting that equals `name` or starts with `prefix`, in any letter case, or for
     * which `matches` is true. Each may be NULL. */
    const char *name, *prefix;
    bool (*matches)(const char *name);

    const char *public_error; /* replaces errors that may hold a path or a host; or NULL */
    const char *stall_error;
    bool is_pipe; /* the writer sets the pace, and reopening cannot end a stall */

    /* The caller's thread. `create` may keep `reservation`, which the supervisor owns. `resolve`
     * fills in defaults and rounds, and leaves ranges to the capabilities. It runs beside the other
     * threads, so it reads only what `create` wrote. */
    void *(*create)(const char *name, struct capabilities *capabilities,
                    struct reservation *reservation, struct error *err);
    bool (*resolve)(const void *self, struct source_config *config, struct error *err);
    void (*cancel)(void *self); /* aborts this and every later `open`; or NULL */
    void (*destroy)(void *self);

    /* The supervisor thread; each may be NULL. `tune` is called before each stream, and during one
     * if the rate stays the same. Without it, a change of settings restarts the stream. `sent` is
     * the config of the last `tune` since `open`, or NULL. TUNE_FAILED is followed by `close`.
     * The gain is a step, GAIN_AGC, or NAN where there is none to set.
     * After ERROR_INVALID from a radio, here or in `stream`, new settings end the back-off. */
    enum open_result (*open)(void *self, struct capabilities *capabilities, struct error *err);
    enum tune_result (*tune)(void *self, const struct source_config *sent,
                             const struct source_config *config, struct error *err);
    void (*prepare)(void *self);   /* between `tune` and `stream` */
    void (*interrupt)(void *self); /* repeated until `stream` returns */
    void (*close)(void *self, const struct source_config *sent);

    /* The reader thread. Returns true when told to stop, and at the end of the input. */
    bool (*stream)(void *self, const struct source_config *config, struct reader *reader,
                   struct error *err);
};

#define DECLARE_BACKEND(kind) extern const struct backend kind##_backend;
BACKENDS(DECLARE_BACKEND)

static inline void backend_fill_radio_defaults(struct source_config *config)
{
    if (isnan(config->frequency_hz))
        config->frequency_hz = 100e6;
    if (isnan(config->sample_rate_hz))
        config->sample_rate_hz = 2.4e6;
}

/* A sweep of one hop never retunes. */
static inline bool backend_is_hopping(const struct source_config *config)
{
    return config->hops.count > 1;
}

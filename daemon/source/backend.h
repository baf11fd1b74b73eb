/* What each kind of source provides. The supervisor (supervisor.c) does all that they share. */
#pragma once

#include <math.h>

#include "source/source.h"

/* What a device can do. */
struct capabilities {
    struct source_status status; /* but for state and errors; frequencies are the tuner's */
    struct source_range direct_frequencies;
};

/* Samples on their way from a backend. */
struct delivery {
    const void *samples;
    size_t count;
    uint64_t lost_before;
    /* Where the backend has `tune`: no sample here reflects the settings of an earlier monotonic
     * time. */
    double settled_s;
};

/* A stream's way back to the supervisor, for the reader thread. */
struct reader;
struct sample_clock;

void reader_deliver(struct reader *reader, const struct delivery *delivery);
/* For samples that have just come from a device which tells neither their time nor its losses.
 * `settling_s` is how long after `tune` returns they may still show the old settings. */
void reader_deliver_timed(struct reader *reader, struct sample_clock *sample_clock,
                          const void *samples, size_t count, double settling_s);
bool reader_should_stop(struct reader *reader);
/* Sleeps until a monotonic time. Returns false, at once, when the stream should stop. */
bool reader_wait_until(struct reader *reader, double deadline_s);

enum open_result {
    OPEN_DONE,
    OPEN_ABSENT, /* looking again is cheap and silent */
    OPEN_FAILED, /* trying again is not, so back off */
};

struct backend {
    const char *prefix;       /* of the names that it takes; or NULL, and `claims` decides */
    const char *public_error; /* stands in for errors that may hold a path or a host; or NULL */
    const char *stall_error;
    /* The writer sets the pace: it can be held back, and reopening cannot cure its silence. */
    bool is_pipe;

    /* The caller's thread. `resolve` fills in defaults and rounds; ranges are checked from the
     * traits. It runs beside the other threads, so it reads only what `create` wrote. */
    bool (*matches)(const char *name);
    void *(*create)(const char *name, struct capabilities *capabilities, struct error *err);
    bool (*resolve)(const void *self, struct source_config *config, struct error *err);
    void (*quit)(void *self); /* cuts this and every later `open` short; or NULL */
    void (*destroy)(void *self);

    /* The control thread; each may be NULL. `tune` is called before each stream, and during one
     * if the rate stays. Without it, a change of settings restarts the stream. After a failure with
     * ERROR_INVALID, here or in `stream`, other settings cut a radio's wait short. */
    enum open_result (*open)(void *self, struct capabilities *capabilities, struct error *err);
    bool (*tune)(void *self, const struct source_config *config, struct error *err);
    void (*prepare)(void *self);   /* between `tune` and `stream` */
    void (*interrupt)(void *self); /* repeated until `stream` returns */
    void (*close)(void *self);

    /* The reader thread. Returns true when told to stop, and at the end of the input. */
    bool (*stream)(void *self, const struct source_config *config, struct reader *reader,
                   struct error *err);
};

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

static inline bool backend_same_gain(double a_db, double b_db)
{
    return a_db == b_db || (isnan(a_db) && isnan(b_db));
}

extern const struct backend rtlsdr_backend, rtl_tcp_backend, soapy_backend, demo_backend,
    archive_backend, pipe_backend, file_backend;

/* Where samples come from: a radio, a recording, a pipe or the demo, behind one interface.
 * A source runs on threads of its own, and reopens its device after a failure or a stall. It logs
 * each change of state once. One thread makes all the calls below. */
#pragma once

#include "base/error.h"
#include "base/iq.h"
#include "source/hops.h"

enum source_state {
    SOURCE_STARTING,
    SOURCE_RUNNING,
    SOURCE_WAITING,
    SOURCE_STALLED,
    SOURCE_ENDED,
    SOURCE_ARCHIVE, /* has no samples, and is not to be started */
};

/* Names by value, as the API spells them. */
extern const char *const source_state_names[];

#define SOURCE_MAX_BLOCK_S 0.04

struct source_config {
    enum iq_format format; /* IQ_UNKNOWN for the source's own */
    double frequency_hz;   /* at the tuner; NAN for the source's own */
    double sample_rate_hz; /* NAN for the source's own */
    double gain_db;        /* NAN to have one chosen, or GAIN_AGC */
    double ppm;
    bool bias_tee;
    int direct_sampling; /* 0 off, 1 the I branch, 2 the Q branch */
    double block_s;      /* about how long a block should be, up to SOURCE_MAX_BLOCK_S */
    /* The source then cycles through the hops, starts a run at each, and skips those that it cannot
     * tune. `frequency_hz` is unused. Resolving with no hops yet gives the rate. */
    bool is_sweeping;
    struct hops hops; /* at the tuner */
};

struct source_range {
    double low_hz, high_hz; /* inclusive */
};

enum {
    SOURCE_MAX_RANGES = 32,
    SOURCE_MAX_GAINS = 64,
};

enum gain_verdict {
    GAIN_UNJUDGED, /* there is no fixed gain, or no samples */
    GAIN_GOOD,     /* or as good as it can be made */
    GAIN_TOO_HIGH, /* the input keeps clipping */
    GAIN_TOO_LOW,  /* the converter's noise hides the antenna's, and there is room for more */
};

/* Of the latest samples. */
struct source_levels {
    double gain_db; /* as in iq_tuning */
    bool is_agc, is_choosing_gain;
    double headroom_db; /* from the last second's or sweep's peak to full scale; NAN if unknown */
    enum gain_verdict verdict;
};

/* A snapshot. No text in it but `error` holds a path or a host. */
struct source_status {
    enum source_state state;
    char error[ERROR_TEXT_BYTES];        /* why no samples flow, and what to do; "" while they do */
    char public_error[ERROR_TEXT_BYTES]; /* the same for anonymous readers */
    const char *warning; /* static advice about a device that works, but not well; or NULL */
    const char *kind;    /* as `kind` in the API's capabilities */
    char name[128];      /* for people: "RTL2838UHIDIR (R820T)" */
    bool is_radio;       /* has an antenna, and so a DC offset to remove */
    bool is_synthetic;
    bool is_tunable; /* false where frequency and rate only label the samples */
    bool has_agc, has_bias_tee, has_direct_sampling;
    /* For the present direct-sampling mode. Empty if unlimited, or before the first open. */
    struct source_range frequencies[SOURCE_MAX_RANGES], sample_rates[SOURCE_MAX_RANGES];
    size_t frequency_count, sample_rate_count;
    double gains_db[SOURCE_MAX_GAINS];
    size_t gain_count;
    double tuning_uncertainty_hz; /* from the synthesiser's steps; NAN if unknown */
    struct source_levels levels;
};

/* Called on the source's threads, one on_block at a time. Neither may call the functions below. */
struct source_sink {
    /* `may_wait` says that the source has no clock of its own (stdin), so the sink should block
     * rather than drop samples. Otherwise the sink returns at once. */
    void (*on_block)(void *context, const struct iq_block *block, bool may_wait);
    /* The status has changed. SOURCE_ENDED comes after the last block. */
    void (*on_status)(void *context, enum source_state state);
    void *context;
};

struct source;

/* `name` is the `source` setting. Reads a recording's header, but touches no radio and starts no
 * thread. The caller owns the result. */
struct source *source_create(const char *name, struct error *err);
/* Begins its log lines with `label`, to tell it from other sources. NULL leaves changes of state
 * out of the log, for a caller that reports them itself. Before it starts. */
void source_set_label(struct source *source, const char *label);
/* Stops the threads and closes the device, with its bias tee off, within 2 s. Accepts NULL. */
void source_destroy(struct source *source);

/* Checks a request, and turns it into what the source would really do: its own values filled in,
 * the nearest gain step, the rate that the hardware gives. Ranges that depend on the tuner are
 * checked once one has been seen. An error names the setting and what is valid. Never blocks. */
bool source_resolve(struct source *source, struct source_config *config, struct error *err);

/* Starts with a resolved config. Blocks carry `generation`. */
bool source_start(struct source *source, const struct source_config *config, uint64_t generation,
                  const struct source_sink *sink, struct error *err);
/* Applies a resolved config soon, without blocking. A block carries the new generation only if all
 * its samples were taken with the new config. Samples from the retune and the settling time after
 * it (10 ms on a dongle, 5 ms in its sweeps, 50 ms through SoapySDR) are dropped, and not counted
 * as lost. So are those from which a gain is chosen. If only the generation differs, nothing is
 * dropped and the run continues. */
void source_apply(struct source *source, const struct source_config *config, uint64_t generation);

/* Whether the chosen gain should change. That needs a new generation, so it waits for the next
 * source_apply. on_status is called when this becomes true. */
bool source_wants_generation(struct source *source);
/* Adds or releases a hold. While there is one, the chosen gain may fall, but a rise waits. */
void source_hold_gain(struct source *source, bool holds);

/* Never blocks. */
void source_get_status(struct source *source, struct source_status *status);

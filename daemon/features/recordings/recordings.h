/* Recordings of voice calls: the feature's state, and what other features may ask of it.
 *
 * A request says where and when to listen. The recorder finds the calls there itself, so several
 * events may share one file, one event may give two, and one that is no voice gives none,
 * unless its rule names a mode. */
#pragma once

#include "app/feature.h"
#include "features/audio/demod/tuning.h"
#include "features/capture/capture_dir.h"
#include "receiver/ring.h"

extern const struct feature recordings_feature;

/* In each receiver. */
struct recordings {
    struct dispatcher *dispatcher;
    struct call_recorder *recorder;
};

/* Besides the values of enum mode. */
enum {
    RECORDING_MODE_AUTO = MODE_CW + 1
};

/* Names by value, NULL-terminated. */
extern const char *const recording_mode_names[];

/* Where an event lies. */
struct call_place {
    double time_s, duration_s;
    struct frequency_range band;
    double peak_hz;
};

enum {
    MAX_WANTED_BANDS = 32
};

/* The rules' bands and channels near an event. Only calls whose carriers lie there are recorded. */
struct wanted_bands {
    size_t count;
    struct wanted_band {
        struct frequency_range range; /* NAN for any */
        int mode;                     /* as in struct call_request */
        bool is_channel;              /* so an SSB carrier is in its middle */
    } items[MAX_WANTED_BANDS];
};

/* The detector may take a call this far beside an event for a part of it. */
#define CALL_NEIGHBOUR_REACH_HZ 30e3

struct call_request {
    uint64_t key;    /* the same in each request for this event; may be 0 if there is only one */
    bool is_ongoing; /* so another request will follow */
    struct call_place place;
    uint64_t first_sample, sample_count; /* in the ring's numbering */
    struct iq_tuning tuning;
    int mode; /* enum mode, or RECORDING_MODE_AUTO */
    double before_s, after_s;
    struct wanted_bands wanted;
};

struct call_recorder_config {
    const char *name; /* in the log */
    const struct opencl_context *opencl;
    struct ring *ring;
    struct capture_dir *dir;
    bool has_no_samples; /* it then only lists, and needs no thread */
    bool keeps_all;      /* every event gets a file, as where a mode is named */
};

struct call_recorder_status {
    uint64_t active;        /* calls being recorded */
    uint64_t saved, missed; /* missed: lost, wholly or in part */
    uint64_t skipped;       /* signals that were no voice */
    struct error error;     /* of the latest call; names no path */
};

/* Any thread may call the functions below, and only close and destroy block. A source without a
 * clock is held back, so nothing of it is lost. */

/* Borrows what the config points at. Builds no kernel until it is needed. The caller owns the
 * result. */
struct call_recorder *call_recorder_start(const struct call_recorder_config *config,
                                          struct error *err);
/* Once the ring has ended. Records what it can in `timeout_s`, which may be INFINITY, finishes
 * every file and makes every callback. May be called again. Accepts NULL. */
void call_recorder_close(struct call_recorder *recorder, double timeout_s);
/* Closes at once, if that has not been done. Accepts NULL. */
void call_recorder_destroy(struct call_recorder *recorder);

/* Says that requests at that sample rate are likely, so that the first need not wait for kernels.
 */
void call_recorder_prepare(struct call_recorder *recorder, double rate_hz);
/* For each listing of an event that is under way, and for its end. Copies the request. */
void call_recorder_add(struct call_recorder *recorder, const struct call_request *request);
/* Says that any other event starts after `settled`. Unless `undecided` is UINT64_MAX, a request may
 * yet come for an event from that sample, which has lasted to `now`. */
void call_recorder_settle(struct call_recorder *recorder, uint64_t settled, uint64_t undecided,
                          uint64_t now);

typedef void call_callback(void *context, bool is_saved);

/* After the last request for an event. Calls back once, when its calls are saved, lost or known to
 * be none: at once, or on the recorder's thread. */
void call_recorder_notify(struct call_recorder *recorder, const struct call_place *place,
                          call_callback *on_done, void *context);
/* Adds the names, in the folder, of that event's finished recordings: first the one at its peak.
 * Also finds those of earlier runs. The array frees them. */
void call_recorder_find(struct call_recorder *recorder, const struct call_place *place,
                        GPtrArray *names);
/* As call_files_list. */
GArray *call_recorder_list(struct call_recorder *recorder, double from_s, double to_s);
struct call_recorder_status call_recorder_get_status(struct call_recorder *recorder);

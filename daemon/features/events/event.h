/* One transmission, as the detector reports it. Any thread. */
#pragma once

#include <cJSON.h>

#include "base/error.h"
#include "base/iq.h"
#include "features/events/identify/findings.h"

/* A transmission that goes on is reported, as truncated, when it is this long. */
#define EVENT_MAX_DURATION_S 86400.0

enum event_clipping {
    CLIPPING_NO,
    CLIPPING_YES,     /* the input reached full scale during the event, whatever the cause */
    CLIPPING_UNKNOWN, /* it was stored in format 1 */
};

struct event {
    double time_s; /* of its start: UTC, or from the start of a recording */
    double duration_s;
    double frequency_hz; /* the middle of its band, at the antenna */
    double bandwidth_hz;
    double peak_dbfs; /* the strongest bin of any one FFT, or the carrier in it */
    double peak_hz;   /* where that was */
    double snr_db;    /* mean signal power over the floor's, within its band and duration */
    uint64_t first_sample, sample_count; /* in the numbering of the receiver's ring */
    bool is_truncated;                   /* its start or its end was not seen */
    enum event_clipping clipping;
    struct iq_tuning tuning; /* of which a stored event keeps the gain and calibration */
    uint64_t key;            /* the same while it is under way and at its end; else 0 */
};

/* A stretch that the detector has examined without a break. */
struct event_watch {
    struct iq_tuning tuning;
    double time_s;     /* of its end */
    double duration_s; /* counted in samples */
};

/* What is on the air, about four times a second. */
struct event_progress {
    const struct event *ongoing; /* all that have lasted 0.5 s, as measured so far */
    size_t count;
    /* Any other event that is yet to come starts after this. UINT64_MAX when the input stops. */
    uint64_t settled_sample;
    /* How far it has come, and what it examined since the last report. Zero when the input stops.
     */
    uint64_t examined_sample;
    struct event_watch watch;
};

/* Where a detector reports, and how keenly. Lives in the detector's owner. The callbacks borrow
 * what they are given. */
struct event_sink {
    void (*on_event)(void *context, const struct event *event); /* as it ends */
    void *context;
    /* May be NULL. An event may leave the list without ending, if it was part of another. */
    void (*on_progress)(void *context, const struct event_progress *progress);
    _Atomic double margin_db; /* events must be this much stronger than the thresholds */
    _Atomic bool is_radio;    /* so an unknown gain is its AGC's, and a retune takes time */
    _Atomic uint64_t dropped; /* signals not tracked, because too many were on at once */
};

/* Above every id, and exact as a double. */
#define EVENT_ID_LIMIT ((uint64_t)1 << 53)

enum {
    EVENT_MAX_TEXT_BYTES = 16384 /* of a record's messages, and of its rules' names */
};

enum capture_kind {
    CAPTURE_BAND,
    CAPTURE_CHANNEL,
    CAPTURE_AUDIO,
    CAPTURE_KINDS,
};

struct event_record {
    uint64_t id; /* 0 while it is under way */
    struct event event;
    const char *rules; /* the names of those that fired, as a JSON array; NULL for none */
    uint64_t capture, channel_capture; /* the numbers of those that were begun for it, or 0 */
    bool is_capture_truncated;         /* the first of them holds only a part of it */
    bool is_recorded;                  /* a rule asked for its audio */
    struct findings findings;
    const char *messages; /* a JSON array of objects; NULL for none */
    uint64_t emitter;     /* the label (event_hooks.h), or 0 */
};

/* The private fields that a record's JSON shows. They are otherwise null. */
enum event_view {
    EVENT_VIEW_MESSAGES = 1,
    EVENT_VIEW_EMITTER = 2,
    EVENT_VIEW_ALL = EVENT_VIEW_MESSAGES | EVENT_VIEW_EMITTER,
};

/* {time, duration_s, frequency_hz, bandwidth_hz, peak_dbfs, peak_hz, snr_db, truncated, clipping,
 * gain_db, calibration_db, peak_dbm}, rounded to what is meaningful. The caller owns the result. */
cJSON *event_to_json(const struct event *event);
/* The same, with the findings, `messages`, `emitter` (the label as it is), `id` and `rules`. */
cJSON *event_record_to_json(const struct event_record *record, unsigned view);
/* Sets to null, in such an object, what that view does not show. */
void event_json_restrict(cJSON *json, unsigned view);
/* The reverse of event_record_to_json, for an ended event from another daemon: checks it as
 * untrusted input, and gives it no capture. Fails with ERROR_INVALID. The caller frees the result
 * with g_free. */
struct event_record *event_record_from_json(const cJSON *json, struct error *err);
/* One allocation, which the caller frees with g_free. */
struct event_record *event_record_copy(const struct event_record *record);

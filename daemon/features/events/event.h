/* One transmission, as the detector reports it. Any thread. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

/* A transmission that goes on is reported when it is this long. */
#define EVENT_MAX_DURATION_S 5.0

struct event {
    double time_s; /* of its start: UTC, or from the start of a recording */
    double duration_s;
    double frequency_hz; /* the middle of its band, at the antenna */
    double bandwidth_hz;
    double peak_dbfs; /* the strongest bin of any one FFT */
    double peak_hz;   /* where that was */
    double snr_db;    /* mean signal power over the floor's, within its band and duration */
    uint64_t first_sample, sample_count; /* in the numbering of the receiver's ring */
    bool is_truncated; /* it had not ended: it grew too long, or met a gap, a retune or the end */
};

/* Where a detector reports, and how keenly. Lives in the detector's owner. */
struct event_sink {
    void (*on_event)(void *context, const struct event *event); /* borrows it, as it ends */
    void *context;
    _Atomic double margin_db; /* events must be this much stronger than the thresholds */
    _Atomic uint64_t dropped; /* signals not tracked, because too many were on at once */
};

struct event_record {
    uint64_t id;
    struct event event;
    const char *rules; /* the names of those that fired, as a JSON array; NULL for none */
};

/* {time, duration_s, frequency_hz, bandwidth_hz, peak_dbfs, peak_hz, snr_db, truncated}, rounded
 * to what is meaningful. The caller owns the result. */
cJSON *event_to_json(const struct event *event);
/* The same, with `id` and `rules`. */
cJSON *event_record_to_json(const struct event_record *record);
/* One allocation, which the caller frees with g_free. */
struct event_record *event_record_copy(const struct event_record *record);

/* What the feature's routes share: its state, the limits on its work, queries and replies. Loop
 * thread. */
#pragma once

#include "app/route.h"
#include "features/measure/band_metrics.h"
#include "features/measure/integration_list.h"
#include "http/job_queue.h"

struct measure_settings {
    double max_anonymous_integration_s, measurements_quota_mb;
    const cJSON *bands;
};

extern const struct setting_group measure_setting_group;

/* Each has its own limits, so that long work cannot crowd out quick replies. */
enum measure_use {
    MEASURE_REPLY,
    MEASURE_INTEGRATION,
    MEASURE_USES,
};

/* The feature's part in the daemon. */
struct measure {
    struct limiter *limiters[MEASURE_USES];
    struct job_queue *replies;
};

/* Its part in a receiver. */
struct measure_receiver {
    struct band_metrics bands;
    struct integration_list integrations;
    struct calibration *calibration;
};

enum {
    QUERY_MAX_PEAKS = 100,
    MAX_REPLY_LEVELS = 1 << 23,
};

/* A claim for work on that many bins, which the caller owns. Fails with ERROR_LIMIT. */
struct claim *measure_claim(const struct request_context *ctx, enum measure_use use, uint32_t bins,
                            struct error *err);

enum spectrum_query_part {
    QUERY_HAS_RANGE = 1,       /* start_hz, stop_hz */
    QUERY_HAS_MERGING = 2,     /* bins, merge */
    QUERY_HAS_SIGNAL = 4,      /* resolution_hz, seconds */
    QUERY_HAS_MEASUREMENT = 8, /* peaks, occupied_percent, integration */
    QUERY_HAS_PLAN = 16,       /* name, repeat */
    QUERY_HAS_PARTS = 32,      /* part, series, reference, shift_reference, frame_peaks, format */
};

struct spectrum_query {
    bool is_refined; /* it asks for finer bins than the receiver's own */
    bool is_measurement, is_series, has_frame_peaks;
    bool shifts_reference; /* to the integration's tuning, so that their centres meet */
    int is_csv;
    bool is_radio; /* so that a spectrum without a gain was taken under AGC */
    struct frequency_range range;
    uint32_t bins;
    enum bins_merge merge;
    enum fft_stream fft_stream;
    double seconds; /* 0 for the latest frame */
    uint32_t peaks;
    double occupied_percent, repeat;
    double part;                                /* NAN unless given */
    const char *integration, *name, *reference; /* NULL, or borrowed from the request */
};

/* Reads the parameters of the given kinds, and refuses all others. */
bool spectrum_query_parse(const struct http_request *request, const struct spectrum_params *params,
                          unsigned kinds, struct spectrum_query *query, struct error *err);
/* The same for a route, within what its caller may ask. */
bool spectrum_query_read(const struct request_context *ctx, unsigned kinds,
                         struct spectrum_query *query, struct error *err);
/* The longest integration that this caller may ask for. */
double spectrum_query_max_seconds(const struct request_context *ctx);

/* Replies with the progress of an integration, and what the query asks of it so far. */
bool integration_reply(const struct request_context *ctx, const char *key,
                       const struct spectrum_query *query, struct error *err);

route_handler route_spectrum, route_measure, route_list_integrations, route_start_integration,
    route_get_integration, route_patch_integration, route_delete_integration;

/* What the feature's routes share: its state, the limits on its work, queries and replies. Loop
 * thread. */
#pragma once

#include "app/route.h"
#include "http/job_queue.h"

struct measure_settings {
    double max_anonymous_integration_s;
    const cJSON *bands;
};

extern const struct setting_group measure_setting_group;

/* Each has its own limits, so that long work cannot crowd out quick replies. */
enum measure_use {
    MEASURE_REPLY,
    MEASURE_INTEGRATION,
    MEASURE_USES,
};

struct measure {
    struct limiter *limiters[MEASURE_USES];
    struct job_queue *replies;
    GHashTable *integrations; /* by key */
};

/* A claim for work on that many bins, which the caller owns. Fails with ERROR_LIMIT. */
struct claim *measure_claim(const struct request_context *ctx, enum measure_use use, uint32_t bins,
                            struct error *err);

enum spectrum_query_part {
    QUERY_HAS_RANGE = 1,       /* start_hz, stop_hz */
    QUERY_HAS_MERGING = 2,     /* bins, merge */
    QUERY_HAS_SIGNAL = 4,      /* resolution_hz, seconds */
    QUERY_HAS_MEASUREMENT = 8, /* peaks, occupied_percent, integration */
};

enum {
    QUERY_MAX_PEAKS = 100
};

struct spectrum_query {
    bool is_measurement;
    struct frequency_range range;
    uint32_t bins;
    enum bins_merge merge;
    enum fft_stream fft_stream;
    double seconds; /* 0 for the latest frame */
    uint32_t peaks;
    double occupied_percent;
    double calibration_db;
    const char *integration; /* NULL, or borrowed from the request */
};

/* Reads the parameters of the given kinds, and refuses all others. */
bool spectrum_query_read(const struct request_context *ctx, unsigned kinds,
                         struct spectrum_query *query, struct error *err);

/* The longest integration that this caller may ask for. */
double spectrum_query_max_seconds(const struct request_context *ctx);

/* Writes the reply, which can run to millions of numbers, off the loop. Takes the claim, which is
 * held until the reply has gone, and `json`, an object to add to. Takes its own reference to the
 * frame, in which the query's range must select some bins. */
void spectrum_reply_send(struct measure *measure, struct http_request *request,
                         const struct spectrum_query *query, struct frame *frame, cJSON *json,
                         struct claim *claim);

/* Integrations go on without a connection, so that a phone may sleep through them. The caller owns
 * the table, and frees it before the dispatchers. */
GHashTable *integration_list_create(void);
/* Replies with the progress of one, and what the query asks of it so far. */
bool integration_list_reply(const struct request_context *ctx, const char *key,
                            const struct spectrum_query *query, struct error *err);

route_handler route_start_integration, route_get_integration, route_delete_integration;
route_handler route_spectrum, route_measure;

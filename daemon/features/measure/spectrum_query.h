/* The query of a request for a spectrum or a measurement. Loop thread. */
#pragma once

#include "features/measure/measure.h"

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

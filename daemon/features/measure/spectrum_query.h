/* The query of a request for a spectrum or a measurement. Loop thread. */
#pragma once

#include "app/route.h"

enum question_parameter {
    ASKS_RANGE = 1,       /* start_hz, stop_hz */
    ASKS_MERGING = 2,     /* bins, merge */
    ASKS_SIGNAL = 4,      /* resolution_hz, seconds */
    ASKS_MEASUREMENT = 8, /* peaks, occupied_percent, integration */
};

enum {
    QUESTION_MAX_PEAKS = 100
};

struct question {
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
bool question_read(const struct request_context *ctx, unsigned kinds, struct question *question,
                   struct error *err);

/* The longest integration that this caller may ask for. */
double question_max_seconds(const struct request_context *ctx);

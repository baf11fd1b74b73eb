/* What a viewer asks to see, and its `view` message. Any thread. */
#pragma once

#include <cJSON.h>

#include "base/bins.h"

enum {
    VIEW_MAX_BINS = 65536
};

/* The values of both are those of the stream's header. */
enum view_trace {
    TRACE_MEAN = 1,
    TRACE_PEAK = 2,
};
enum view_encoding {
    ENCODING_F32,
    ENCODING_PACKED,
    ENCODING_DENSITY,
};

struct view {
    struct frequency_range range;
    uint32_t bins;
    double fps; /* INFINITY takes every frame */
    unsigned traces;
    enum bins_merge merge;
    enum view_encoding encoding;
    bool refine;
    bool persistence;
};

struct view view_default(void);

/* Applies the fields of a client's message. After a failure the view is of no use: pass a copy. */
bool view_update(struct view *view, const cJSON *message, struct error *err);

/* The answer to a client: the view as it applies to a spectrum's bins. The caller owns the result.
 */
cJSON *view_to_json(const struct view *view, const struct bins *bins);

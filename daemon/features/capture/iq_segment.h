/* A stretch of samples that lie elsewhere, and how it becomes a file. Any thread. */
#pragma once

#include <glib.h>

#include "base/bins.h"
#include "base/error.h"
#include "base/iq.h"

/* Samples without a gap or a change of tuning. */
struct clip_segment {
    uint64_t position; /* as the reader counts */
    uint64_t count;
    uint64_t first_sample; /* in the receiver's stream, where lost samples count too */
    double time_s;
    double frequency_hz, sample_rate_hz;
    bool swap_iq;
};

/* What the clip is about. */
struct clip_note {
    uint64_t first_sample, sample_count; /* in the stream; a count of 0 means no note */
    struct frequency_range band;
    const char *label, *comment; /* may be NULL */
};

/* Returns false if the samples are gone. */
typedef bool clip_reader(void *context, uint64_t position, void *samples, size_t count);

/* Borrows its strings. */
struct clip {
    enum iq_format format;
    GArray *segments; /* struct clip_segment, in order; at least one */
    struct clip_note note;
    const char *hardware, *description; /* may be NULL */
    clip_reader *read;
    void *context;
};

enum clip_container {
    CLIP_SIGMF,
    CLIP_RAW,
};

/* Names by value, NULL-terminated. */
extern const char *const clip_container_names[];

static inline const struct clip_segment *clip_segment(const struct clip *clip, guint index)
{
    return &g_array_index(clip->segments, struct clip_segment, index);
}

uint64_t clip_sample_bytes(const struct clip *clip);
bool clip_has_one_tuning(const struct clip *clip);
/* As rtl_433 reads it: PREFIX_433.92M_250k.cu8, or .sigmf. The caller frees the result. */
char *clip_file_name(const struct clip *clip, const char *prefix, enum clip_container container);

/* Returns false with errno set. */
typedef bool clip_sink(void *context, const void *bytes, size_t size);

/* Passes on the samples of some segments, with I and Q the right way round. ERROR_NOT_FOUND means
 * that the reader has lost them. */
bool clip_pour(const struct clip *clip, guint first_segment, guint end_segment, clip_sink *sink,
               void *context, struct error *err);

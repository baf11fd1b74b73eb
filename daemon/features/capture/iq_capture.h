/* A stretch of samples that lie elsewhere, and how it becomes a file. Blocks on the disk; any
 * thread. Errors name no path. */
#pragma once

#include "base/bins.h"
#include "base/iq.h"
#include "base/json.h"

/* Samples without a gap or a change of tuning. */
struct iq_capture_segment {
    uint64_t position; /* as the reader counts */
    uint64_t count;
    uint64_t first_sample; /* in the receiver's stream, where lost samples count too */
    uint64_t run;          /* as in struct ring_span */
    uint64_t loss_sample;  /* likewise */
    double time_s;
    struct iq_tuning tuning;
    bool swap_iq;
    /* Of a channel, else both 0. Its samples times `scale` have the level that they had in the
     * receiver's. */
    double bandwidth_hz, scale;
};

/* What the capture is about. */
struct iq_capture_note {
    uint64_t first_sample, sample_count; /* in the stream */
    struct frequency_range band;
    const char *label, *comment; /* may be NULL */
};

/* Returns false if the samples are gone. */
typedef bool iq_capture_reader(void *context, uint64_t position, void *samples, size_t count);

/* Borrows its strings. */
struct iq_capture {
    enum iq_format format;
    GArray *segments;                    /* struct iq_capture_segment, in order; at least one */
    const struct iq_capture_note *notes; /* by their starts */
    size_t note_count;
    const char *hardware, *description; /* may be NULL */
    iq_capture_reader *read;
    void *context;
    uint64_t clipped_samples; /* by a channel's scale */
};

enum iq_capture_container {
    IQ_CAPTURE_SIGMF,
    IQ_CAPTURE_RAW,
};

/* Names by value, NULL-terminated. */
extern const char *const iq_capture_container_names[];

static inline const struct iq_capture_segment *iq_capture_segment(const struct iq_capture *capture,
                                                                  guint index)
{
    return &g_array_index(capture->segments, struct iq_capture_segment, index);
}

/* Appends it, or lengthens the last one if it continues that. */
void iq_capture_add_segment(GArray *segments, const struct iq_capture_segment *segment);
uint64_t iq_capture_sample_bytes(const struct iq_capture *capture);
bool iq_capture_has_one_tuning(const struct iq_capture *capture);
/* As rtl_433 reads it: PREFIX_433.92M_250k.cu8, or .sigmf. The caller frees the result. */
char *iq_capture_file_name(const struct iq_capture *capture, const char *prefix,
                           enum iq_capture_container container);

/* Whether they are of one frequency, rate and gain. */
bool iq_capture_same_tuning(const struct iq_tuning *a, const struct iq_tuning *b);

/* Returns false with errno set. */
typedef bool iq_capture_sink(void *context, const void *bytes, size_t size);

/* Passes on the samples of some segments, with I and Q the right way round. ERROR_NOT_FOUND means
 * that the reader has lost them. */
bool iq_capture_copy(const struct iq_capture *capture, guint first_segment, guint end_segment,
                     iq_capture_sink *sink, void *context, struct error *err);

/* SigMF metadata, for segments of one sample rate. The caller owns the result. */
cJSON *iq_capture_meta(const struct iq_capture *capture, guint first_segment, guint end_segment);
/* Writes at the descriptor's offset. SigMF has one sample rate for a recording, so an archive gets
 * one more, STEM-2 and so on, at each change. Fails as iq_capture_copy does. */
bool iq_capture_file_write(const struct iq_capture *capture, enum iq_capture_container container,
                           const char *file_name, int fd, struct error *err);

/* To write a capture of one sample rate piece by piece: append its samples after this many bytes,
 */
size_t iq_capture_file_offset(enum iq_capture_container container);
bool iq_capture_file_append(const struct iq_capture *piece, int fd, struct error *err);
/* and then make an archive of them where they lie. */
bool iq_capture_file_wrap(const struct iq_capture *whole, const char *file_name, int fd,
                          struct error *err);

/* A stretch of an open file, to be sent under a name. Its holder closes and frees. */
struct iq_capture_download {
    int fd;
    uint64_t offset, bytes;
    char *name;
    double from_s, to_s;    /* of samples from the ring; else both 0 */
    char warning[200];      /* what it lacks of what was asked for; may be empty */
    const char *sound_type; /* its Content-Type if it is to be played, and else NULL */
    /* May be NULL. Is read as pread would, in place of the descriptor, and freed with the rest. */
    struct download_source {
        ssize_t (*read)(struct download_source *source, void *bytes, size_t size, uint64_t offset);
        void (*free)(struct download_source *source);
    } * source;
};

/* Narrows an archive of one recording, made as above, to its samples. Returns its metadata, which
 * the caller owns, or NULL. */
cJSON *iq_capture_file_read(struct iq_capture_download *download, enum iq_format *format,
                            struct error *err);
/* The same, and gives them the name under which rtl_433 reads them. */
bool iq_capture_file_unwrap(struct iq_capture_download *download, struct error *err);

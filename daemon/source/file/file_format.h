/* Where a recording keeps its samples, and what its header says about them. One thread per
 * instance. */
#pragma once

#include "source/file/encoding.h"
#include "source/file/file_input.h"
#include "source/file/recording.h"

struct extent {
    uint64_t offset, bytes;
};

struct file_format {
    char *path;               /* as given, for messages */
    const char *container;    /* "raw", "SigMF", "WAV" and so on */
    struct file_input *input; /* that holds the samples */
    GArray *extents;          /* of struct extent, in order; the last may pass an unknown end */

    struct encoding encoding;            /* zeroed if the header does not say */
    bool encoding_is_certain;            /* no flag may contradict it */
    bool is_unlike_floats;               /* its first bytes make no sense as cf32 */
    double sample_rate_hz, frequency_hz; /* NAN if the header does not say */
    bool frequency_varies;
};

/* Reads the header of `path`, or takes stdin for "-". The caller owns the result. */
struct file_format *file_format_open(const char *path, struct error *err);
/* Accepts NULL. */
void file_format_close(struct file_format *file);

/* Fills in what `labels` leaves unknown, from the header and then the name, and gives the encoding
 * that goes with them. Reads nothing, and leaves labels that it gave as they are. */
bool file_format_resolve(const struct file_format *file, struct recording_labels *labels,
                         struct encoding *encoding, struct error *err);

enum {
    SIGNATURE_BYTES = 12
};
/* Given the first bytes of a pipe, fails if they are not raw samples of that format. */
bool file_format_check_pipe(const uint8_t *head, size_t bytes, enum iq_format format,
                            struct error *err);

/* For the header parsers, to whose errors file_format_open adds the path. */
void file_format_add_extent(struct file_format *file, uint64_t offset, uint64_t bytes);
/* Leaves the file as it is, unless it is a part of a SigMF recording. */
bool sigmf_read_header(struct file_format *file, struct error *err);
bool wav_read_header(struct file_format *file, struct error *err);

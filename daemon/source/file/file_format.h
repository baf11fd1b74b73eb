/* Where a recording keeps its samples, and what its header says about them. */
#pragma once

#include <glib.h>

#include "source/file/recording.h"

/* How samples are stored, and the format in which they are handed on. */
struct encoding {
    enum iq_format format; /* IQ_UNKNOWN if the header does not say */
    size_t stored_bytes;   /* of one complex sample */
    int sndfile_format;    /* the subtype and byte order to decode; 0 if stored as `format` */
    bool zero_is_128;      /* WAV's unsigned bytes, handed on as cs8 */
};

struct extent {
    uint64_t offset, bytes;
};

struct layout {
    char *path;            /* for messages */
    const char *container; /* "raw", "SigMF" or "WAV" */
    int fd;                /* of the file that holds the samples */
    bool is_stream;        /* can be read only once, in order; has no extents */
    uint64_t file_bytes;
    GArray *extents; /* of struct extent, in order */

    struct encoding encoding;
    bool encoding_is_certain;            /* no flag may contradict it */
    double sample_rate_hz, frequency_hz; /* NAN if the header does not say */
    bool frequency_varies;
};

/* Reads the header of `path`, or takes stdin for "-". The caller owns the result. */
struct layout *layout_open(const char *path, struct error *err);
/* Accepts NULL. */
void layout_close(struct layout *layout);

/* Fills in what `labels` leaves unknown, from the header and then the name. Reads nothing. */
bool layout_label(const struct layout *layout, struct recording_labels *labels, struct error *err);
/* The encoding for a format that layout_label gave. */
struct encoding layout_encoding(const struct layout *layout, enum iq_format format);

/* For the readers of headers, whose errors leave the path to layout_open. */
bool layout_attach(struct layout *layout, const char *path, struct error *err);
void layout_add_extent(struct layout *layout, uint64_t offset, uint64_t bytes);

bool sigmf_claims(const char *path);
bool sigmf_read_header(struct layout *layout, struct error *err);
enum {
    WAV_SIGNATURE_BYTES = 12
};
bool wav_claims(int fd);
/* Given the start of a pipe, fails if its header would be misread as samples. */
bool wav_check_pipe(const uint8_t *head, size_t bytes, struct error *err);
bool wav_read_header(struct layout *layout, struct error *err);

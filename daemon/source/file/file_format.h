/* Where a recording keeps its samples, and what its header says about them. One thread per
 * instance. */
#pragma once

#include <glib.h>

#include "source/file/recording.h"

/* How samples are stored, and the format in which they are output. */
struct encoding {
    enum iq_format format; /* IQ_UNKNOWN if the header does not say */
    size_t stored_bytes;   /* of one complex sample */
    int sndfile_format;    /* the subtype and byte order to decode; 0 if stored as `format` */
    bool zero_is_128;      /* WAV's unsigned bytes, output as cs8 */
};

struct extent {
    uint64_t offset, bytes;
};

struct file_format {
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
struct file_format *file_format_open(const char *path, struct error *err);
/* Accepts NULL. */
void file_format_close(struct file_format *file);

/* Fills in what `labels` leaves unknown, from the header and then the name. Reads nothing. */
bool file_format_resolve(const struct file_format *file, struct recording_labels *labels,
                         struct error *err);
/* The encoding for a format that file_format_resolve gave. */
struct encoding file_format_encoding(const struct file_format *file, enum iq_format format);

/* For the header parsers. file_format_open adds the path to their errors. */
bool file_format_attach(struct file_format *file, const char *path, struct error *err);
void file_format_add_extent(struct file_format *file, uint64_t offset, uint64_t bytes);

/* The parsers, in sigmf.c and wav.c. */
bool sigmf_matches(const char *path);
bool sigmf_read_header(struct file_format *file, struct error *err);
enum {
    WAV_SIGNATURE_BYTES = 12
};
bool wav_matches(int fd);
/* Given the start of a pipe, fails if its header would be misread as samples. */
bool wav_check_pipe(const uint8_t *head, size_t bytes, struct error *err);
bool wav_read_header(struct file_format *file, struct error *err);

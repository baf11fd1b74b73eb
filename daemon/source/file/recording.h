/* Reads IQ samples from a recording, which may be compressed, or raw samples from a pipe. The
 * format, rate and frequency come from the caller, else the header or metadata, else the name
 * (file_name.h). An unknown format or rate is an error. One thread per instance. */
#pragma once

#include "base/error.h"
#include "base/iq.h"

/* What a recording's samples mean. */
struct recording_labels {
    enum iq_format format; /* IQ_UNKNOWN if not known */
    double sample_rate_hz; /* NAN if not known */
    double frequency_hz;   /* NAN if not known */
};

#define RECORDING_LENGTH_UNKNOWN UINT64_MAX

struct recording_info {
    struct recording_labels labels; /* all known; the frequency is 0 where nothing gives one */
    uint64_t sample_count;          /* RECORDING_LENGTH_UNKNOWN for a pipe or a compressed file */
};

struct recording;

/* Opens `path`, or stdin for "-". Whatever `overrides` knows wins over the metadata and the name.
 * An error names the file, and the flag that would help. The caller owns the result. */
struct recording *recording_open(const char *path, const struct recording_labels *overrides,
                                 struct error *err);
/* Accepts NULL. */
void recording_close(struct recording *recording);

/* Valid until the recording is closed. */
const struct recording_info *recording_get_info(const struct recording *recording);

/* Reads whole samples, in the format that the info gives, straight into `samples`. Blocks until
 * `capacity` of them have come, so a smaller `*count` means the end. */
bool recording_read(struct recording *recording, void *samples, size_t capacity, size_t *count,
                    struct error *err);

/* Goes back to the first sample. Not for a pipe. */
void recording_rewind(struct recording *recording);

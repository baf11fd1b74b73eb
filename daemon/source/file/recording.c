#include "source/file/recording.h"

#include "source/file/file_format.h"

enum {
    CONVERTED_SAMPLES = 16384 /* at a time */
};

struct recording {
    struct file_format *file;
    struct recording_info info;
    struct encoding encoding;
    size_t stored_bytes; /* of one IQ sample */
    uint8_t *stored;     /* NULL where samples need no conversion */
    struct real_filter filter;
    guint extent_index;
    uint64_t extent_bytes_read;
    bool has_started;
};

static uint64_t count_samples(const struct recording *recording)
{
    const struct file_format *file = recording->file;
    if (file->input->size == INPUT_SIZE_UNKNOWN)
        return RECORDING_LENGTH_UNKNOWN;
    uint64_t count = 0;
    for (guint i = 0; i < file->extents->len; i++) {
        struct extent extent = g_array_index(file->extents, struct extent, i);
        uint64_t left = file->input->size - MIN(extent.offset, file->input->size);
        count += MIN(extent.bytes, left) / recording->stored_bytes;
    }
    return count;
}

struct recording *recording_open(const char *path, const struct recording_labels *overrides,
                                 struct error *err)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->info.labels = *overrides;
    recording->file = file_format_open(path, err);
    if (!recording->file ||
        !file_format_resolve(recording->file, &recording->info.labels, &recording->encoding, err)) {
        recording_close(recording);
        return NULL;
    }
    recording->stored_bytes = 2 * (size_t)recording->encoding.width;
    recording->info.sample_count = count_samples(recording);
    if (!encoding_is_native(&recording->encoding))
        recording->stored = g_malloc_n(CONVERTED_SAMPLES, recording->stored_bytes);
    return recording;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    file_format_close(recording->file);
    g_free(recording->stored);
    g_free(recording);
}

const struct recording_info *recording_get_info(const struct recording *recording)
{
    return &recording->info;
}

void recording_rewind(struct recording *recording)
{
    recording->extent_index = 0;
    recording->extent_bytes_read = 0;
}

/* Reads from the present extent, and moves on at its end. Returns the samples read, or -1. */
static ssize_t read_some(struct recording *recording, void *samples, size_t capacity,
                         struct error *err)
{
    const struct file_format *file = recording->file;
    struct extent extent = g_array_index(file->extents, struct extent, recording->extent_index);
    size_t wanted =
        (recording->stored ? MIN(capacity, CONVERTED_SAMPLES) : capacity) * recording->stored_bytes;
    uint8_t *stored = recording->stored ? recording->stored : samples;
    ssize_t got =
        file_input_read(file->input, extent.offset + recording->extent_bytes_read, stored,
                        (size_t)MIN(wanted, extent.bytes - recording->extent_bytes_read), err);
    if (got < 0) {
        error_set(err, err->code, "%s: %s", file->path, err->text);
        return -1;
    }
    if (file->input->is_stream && !recording->has_started &&
        !file_format_check_pipe(stored, (size_t)got,
                                recording->stored ? IQ_UNKNOWN : recording->info.labels.format,
                                err))
        return -1;
    recording->has_started = true;
    recording->extent_bytes_read += (size_t)got;
    if ((size_t)got < wanted) {
        recording->extent_index++;
        recording->extent_bytes_read = 0;
    }
    size_t count = (size_t)got / recording->stored_bytes;
    if (recording->stored)
        encoding_convert(&recording->encoding, &recording->filter, stored, count, samples);
    return (ssize_t)count;
}

bool recording_read(struct recording *recording, void *samples, size_t capacity, size_t *count,
                    struct error *err)
{
    size_t sample_bytes = iq_sample_bytes(recording->info.labels.format);
    for (*count = 0;
         *count < capacity && recording->extent_index < recording->file->extents->len;) {
        ssize_t got = read_some(recording, (uint8_t *)samples + *count * sample_bytes,
                                capacity - *count, err);
        if (got < 0)
            return false;
        *count += (size_t)got;
    }
    return true;
}

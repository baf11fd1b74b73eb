#include "source/file/recording.h"

#include <errno.h>
#include <poll.h>
#include <sndfile.h>
#include <unistd.h>

#include "source/file/file_format.h"

struct recording {
    struct file_format *file;
    struct recording_info info;
    struct encoding encoding;
    SNDFILE *decoder; /* NULL where samples are stored in their output format */
    guint extent_index;
    uint64_t extent_samples_read;
    bool has_started;
};

static const struct extent *extent_at(const struct recording *recording, guint index)
{
    return &g_array_index(recording->file->extents, struct extent, index);
}

static uint64_t count_samples(const struct recording *recording)
{
    if (recording->file->is_stream)
        return RECORDING_LENGTH_UNKNOWN;
    uint64_t count = 0;
    for (guint i = 0; i < recording->file->extents->len; i++)
        count += extent_at(recording, i)->bytes / recording->encoding.stored_bytes;
    return count;
}

/* Opened as headerless, because libsndfile trusts the sizes in a header, and the extents do not. */
static bool open_decoder(struct recording *recording, struct error *err)
{
    if (!recording->encoding.sndfile_format)
        return true;
    SF_INFO info = {
        .samplerate = 1,
        .channels = 2,
        .format = SF_FORMAT_RAW | recording->encoding.sndfile_format,
    };
    lseek(recording->file->fd, 0, SEEK_SET);
    recording->decoder = sf_open_fd(dup(recording->file->fd), SFM_READ, &info, SF_TRUE);
    return recording->decoder ||
           error_set(err, ERROR_INVALID, "%s: %s", recording->file->path, sf_strerror(NULL));
}

static bool prepare(struct recording *recording, struct error *err)
{
    if (!file_format_resolve(recording->file, &recording->info.labels, err))
        return false;
    recording->encoding = file_format_encoding(recording->file, recording->info.labels.format);
    recording->info.sample_count = count_samples(recording);
    return open_decoder(recording, err);
}

struct recording *recording_open(const char *path, const struct recording_labels *overrides,
                                 struct error *err)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->info.labels = *overrides;
    recording->file = file_format_open(path, err);
    if (recording->file && prepare(recording, err))
        return recording;
    recording_close(recording);
    return NULL;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    if (recording->decoder)
        sf_close(recording->decoder);
    file_format_close(recording->file);
    g_free(recording);
}

const struct recording_info *recording_get_info(const struct recording *recording)
{
    return &recording->info;
}

void recording_rewind(struct recording *recording)
{
    recording->extent_index = 0;
    recording->extent_samples_read = 0;
}

/* These return the samples read, fewer only at the end of the file, or -1 with errno set. */

static ssize_t read_stored(const struct recording *recording, uint8_t *bytes, size_t count)
{
    size_t wanted = count * recording->encoding.stored_bytes;
    size_t done = 0;
    while (done < wanted) {
        struct pollfd input = {.fd = recording->file->fd, .events = POLLIN};
        if (recording->file->is_stream && poll(&input, 1, -1) < 0)
            continue;
        ssize_t got = read(input.fd, bytes + done, wanted - done);
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR && errno != EAGAIN)
            return -1;
    }
    if (recording->encoding.zero_is_128)
        for (size_t i = 0; i < done; i++)
            bytes[i] ^= 0x80;
    return (ssize_t)(done / recording->encoding.stored_bytes);
}

static ssize_t read_decoded(const struct recording *recording, void *samples, size_t count)
{
    sf_count_t got = recording->encoding.format == IQ_CS16
                         ? sf_readf_short(recording->decoder, samples, (sf_count_t)count)
                         : sf_readf_float(recording->decoder, samples, (sf_count_t)count);
    return sf_error(recording->decoder) == SF_ERR_SYSTEM ? -1 : (ssize_t)got;
}

static void seek_to(const struct recording *recording, uint64_t offset)
{
    sf_count_t start = (sf_count_t)offset;
    if (recording->decoder) {
        sf_command(recording->decoder, SFC_SET_RAW_START_OFFSET, &start, sizeof start);
        sf_seek(recording->decoder, 0, SEEK_SET);
    } else {
        lseek(recording->file->fd, (off_t)offset, SEEK_SET);
    }
}

static ssize_t read_extents(struct recording *recording, uint8_t *samples, size_t capacity)
{
    size_t done = 0;
    while (done < capacity && recording->extent_index < recording->file->extents->len) {
        const struct extent *extent = extent_at(recording, recording->extent_index);
        if (recording->extent_samples_read == 0)
            seek_to(recording, extent->offset);
        uint64_t left =
            extent->bytes / recording->encoding.stored_bytes - recording->extent_samples_read;
        size_t wanted = (size_t)MIN(left, capacity - done);
        uint8_t *place = samples + done * iq_sample_bytes(recording->encoding.format);
        ssize_t got = recording->decoder ? read_decoded(recording, place, wanted)
                                         : read_stored(recording, place, wanted);
        if (got < 0)
            return -1;
        done += (size_t)got;
        recording->extent_samples_read += (size_t)got;
        if (done < capacity) {
            recording->extent_index++;
            recording->extent_samples_read = 0;
        }
    }
    return (ssize_t)done;
}

bool recording_read(struct recording *recording, void *samples, size_t capacity, size_t *count,
                    struct error *err)
{
    ssize_t got = recording->file->is_stream ? read_stored(recording, samples, capacity)
                                             : read_extents(recording, samples, capacity);
    if (got < 0)
        return error_set(err, ERROR_SYSTEM, "%s: %s", recording->file->path, g_strerror(errno));
    *count = (size_t)got;
    bool is_start_of_pipe = recording->file->is_stream && !recording->has_started;
    recording->has_started = true;
    return !is_start_of_pipe ||
           wav_check_pipe(samples, *count * recording->encoding.stored_bytes, err);
}

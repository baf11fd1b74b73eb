/* Recorded samples as a source: a file in real time and looped, a pipe at its writer's pace. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/file/file_format.h"
#include "source/playback.h"

enum {
    PIPE_BLOCK_BYTES = 65536,
    PIPE_POLL_MS = 50,
};

struct input {
    struct file_format *file;
    uint8_t *pipe_bytes;
    bool has_started;
    size_t pipe_held; /* the start of a sample that the last read split */
};

static void *input_create(const char *name, struct capabilities *capabilities,
                          struct reservation *reservation G_GNUC_UNUSED, struct error *err)
{
    struct file_format *file = file_format_open(name, err);
    if (!file) {
        if (err->code == ERROR_NOT_FOUND)
            error_set(err, ERROR_INVALID,
                      "%s; a source is rtlsdr, rtlsdr:SERIAL, rtl_tcp://HOST:PORT, soapy:ARGS, "
                      "demo, - or a recording",
                      err->text);
        return NULL;
    }
    struct input *input = g_new0(struct input, 1);
    input->file = file;
    if (file->is_stream) {
        input->pipe_bytes = g_malloc(PIPE_BLOCK_BYTES);
        capabilities->status.kind = "stdin";
        g_strlcpy(capabilities->status.name, g_str_equal(name, "-") ? "Standard input" : "Pipe",
                  sizeof capabilities->status.name);
    } else {
        capabilities->status.kind = "file";
        g_snprintf(capabilities->status.name, sizeof capabilities->status.name, "Recording (%s)",
                   file->container);
    }
    return input;
}

static void input_destroy(void *self)
{
    struct input *input = self;
    file_format_close(input->file);
    g_free(input->pipe_bytes);
    g_free(input);
}

static struct recording_labels labels_of(const struct source_config *config)
{
    return (struct recording_labels){config->format, config->sample_rate_hz, config->frequency_hz};
}

static bool input_resolve(const void *self, struct source_config *config, struct error *err)
{
    const struct input *input = self;
    struct recording_labels labels = labels_of(config);
    if (!file_format_resolve(input->file, &labels, err))
        return false;
    config->format = labels.format;
    config->sample_rate_hz = labels.sample_rate_hz;
    config->frequency_hz = labels.frequency_hz;
    return true;
}

static bool fill_looped(void *context, void *samples, size_t count, struct error *err)
{
    struct recording *recording = context;
    size_t sample_bytes = iq_sample_bytes(recording_get_info(recording)->labels.format);
    for (size_t done = 0, passes = 0; done < count; passes++) {
        if (passes > 0)
            recording_rewind(recording);
        size_t got;
        if (!recording_read(recording, (uint8_t *)samples + done * sample_bytes, count - done, &got,
                            err))
            return false;
        if (passes > 0 && got == 0)
            return error_set(err, ERROR_INVALID, "the recording has been emptied");
        done += got;
    }
    return true;
}

static bool file_stream(void *self, const struct source_config *config, struct reader *reader,
                        struct error *err)
{
    struct input *input = self;
    struct recording_labels labels = labels_of(config);
    struct recording *recording = recording_open(input->file->path, &labels, err);
    bool ok = recording && playback_run(config, reader, fill_looped, recording, err);
    recording_close(recording);
    return ok;
}

const struct backend file_backend = {
    .public_error = "the recording cannot be read",
    .stall_error = "reading the recording has stalled",
    .create = input_create,
    .resolve = input_resolve,
    .destroy = input_destroy,
    .stream = file_stream,
};

static bool pipe_matches(const char *name)
{
    struct stat status;
    return g_str_equal(name, "-") || (stat(name, &status) == 0 && !S_ISREG(status.st_mode));
}

static void deliver_whole_samples(struct input *input, size_t sample_bytes, struct reader *reader)
{
    size_t count = input->pipe_held / sample_bytes;
    if (count == 0)
        return;
    reader_deliver(reader, &(struct delivery){.samples = input->pipe_bytes, .count = count});
    input->pipe_held %= sample_bytes;
    memmove(input->pipe_bytes, input->pipe_bytes + count * sample_bytes, input->pipe_held);
}

static bool pipe_stream(void *self, const struct source_config *config, struct reader *reader,
                        struct error *err)
{
    struct input *input = self;
    /* Refused bytes stay in the buffer, so a retry fails for the same reason. */
    if (!input->has_started && !wav_check_pipe(input->pipe_bytes, input->pipe_held, err))
        return false;
    struct pollfd readable = {.fd = input->file->fd, .events = POLLIN};
    while (!reader_should_stop(reader)) {
        if (poll(&readable, 1, PIPE_POLL_MS) <= 0)
            continue;
        ssize_t got = read(readable.fd, input->pipe_bytes + input->pipe_held,
                           PIPE_BLOCK_BYTES - input->pipe_held);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return error_set(err, ERROR_SYSTEM, "cannot read the input: %s", g_strerror(errno));
        if (got < 0)
            continue;
        input->pipe_held += (size_t)got;
        if (!input->has_started && !wav_check_pipe(input->pipe_bytes, input->pipe_held, err))
            return false;
        input->has_started |= input->pipe_held >= WAV_SIGNATURE_BYTES || got == 0;
        if (input->has_started)
            deliver_whole_samples(input, iq_sample_bytes(config->format), reader);
        if (got == 0)
            break;
    }
    return true;
}

const struct backend pipe_backend = {
    .stall_error = "the input is open, but its writer sends no samples",
    .is_pipe = true,
    .matches = pipe_matches,
    .create = input_create,
    .resolve = input_resolve,
    .destroy = input_destroy,
    .stream = pipe_stream,
};

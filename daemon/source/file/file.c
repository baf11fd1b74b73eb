/* Recorded samples as a source: a file in real time and looped, a pipe at its writer's pace. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/file/file_format.h"
#include "source/playback.h"

enum {
    PIPE_BLOCK_BYTES = 256 << 10,
    PIPE_CAPACITY_BYTES = 1 << 20,
    PIPE_POLL_MS = 50,
};

struct player {
    struct file_format *file;
    uint8_t *pipe_bytes;
    bool has_started;
    size_t pipe_held; /* the start of a sample that the last read split */
};

static void *player_create(const char *name, struct capabilities *capabilities,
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
    struct player *player = g_new0(struct player, 1);
    player->file = file;
    if (file->input->is_stream) {
        player->pipe_bytes = g_malloc(PIPE_BLOCK_BYTES);
        capabilities->status.kind = "stdin";
        g_strlcpy(capabilities->status.name, g_str_equal(name, "-") ? "Standard input" : "Pipe",
                  sizeof capabilities->status.name);
    } else {
        capabilities->status.kind = "file";
        g_snprintf(capabilities->status.name, sizeof capabilities->status.name, "Recording (%s)",
                   file->container);
    }
    return player;
}

static void player_destroy(void *self)
{
    struct player *player = self;
    file_format_close(player->file);
    g_free(player->pipe_bytes);
    g_free(player);
}

static struct recording_labels labels_of(const struct source_config *config)
{
    return (struct recording_labels){config->format, config->sample_rate_hz, config->frequency_hz};
}

static bool player_resolve(const void *self, struct source_config *config, struct error *err)
{
    const struct player *player = self;
    struct recording_labels labels = labels_of(config);
    struct encoding encoding;
    if (!file_format_resolve(player->file, &labels, &encoding, err))
        return false;
    if (player->file->input->is_stream && !encoding_is_native(&encoding))
        return error_set(err, ERROR_INVALID, "%s: a pipe can carry only cu8, cs8, cs16 or cf32",
                         player->file->path);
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
    struct player *player = self;
    struct recording_labels labels = labels_of(config);
    struct recording *recording = recording_open(player->file->path, &labels, err);
    bool ok = recording && playback_run(config, reader, fill_looped, recording, err);
    recording_close(recording);
    return ok;
}

const struct backend file_backend = {
    .public_error = "the recording cannot be read",
    .stall_error = "reading the recording has stalled",
    .create = player_create,
    .resolve = player_resolve,
    .destroy = player_destroy,
    .stream = file_stream,
};

static bool pipe_matches(const char *name)
{
    struct stat status;
    return g_str_equal(name, "-") || (stat(name, &status) == 0 && !S_ISREG(status.st_mode));
}

static void deliver_whole_samples(struct player *player, size_t sample_bytes, struct reader *reader)
{
    size_t count = player->pipe_held / sample_bytes;
    if (count == 0)
        return;
    reader_deliver(reader, &(struct delivery){.samples = player->pipe_bytes, .count = count});
    player->pipe_held %= sample_bytes;
    memmove(player->pipe_bytes, player->pipe_bytes + count * sample_bytes, player->pipe_held);
}

static bool pipe_stream(void *self, const struct source_config *config, struct reader *reader,
                        struct error *err)
{
    struct player *player = self;
    /* Refused bytes stay in the buffer, so a retry fails for the same reason. */
    if (!player->has_started &&
        !file_format_check_pipe(player->pipe_bytes, player->pipe_held, config->format, err))
        return false;
    struct pollfd readable = {.fd = player->file->input->fd, .events = POLLIN};
    /* Fewer, larger reads. It fails harmlessly on what is no pipe. */
    fcntl(readable.fd, F_SETPIPE_SZ, PIPE_CAPACITY_BYTES);
    while (!reader_should_stop(reader)) {
        if (poll(&readable, 1, PIPE_POLL_MS) <= 0)
            continue;
        /* What is written after a change has been confirmed must come under that change. */
        if (reader_has_old_settings(reader)) {
            reader_wait_until(reader, clock_monotonic_s() + 0.001);
            continue;
        }
        ssize_t got = read(readable.fd, player->pipe_bytes + player->pipe_held,
                           PIPE_BLOCK_BYTES - player->pipe_held);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return error_set(err, ERROR_SYSTEM, "cannot read the input: %s", g_strerror(errno));
        if (got < 0)
            continue;
        player->pipe_held += (size_t)got;
        if (!player->has_started &&
            !file_format_check_pipe(player->pipe_bytes, player->pipe_held, config->format, err))
            return false;
        player->has_started |= player->pipe_held >= SIGNATURE_BYTES || got == 0;
        if (player->has_started)
            deliver_whole_samples(player, iq_sample_bytes(config->format), reader);
        if (got == 0)
            break;
    }
    return true;
}

const struct backend pipe_backend = {
    .stall_error = "the input is open, but its writer sends no samples",
    .is_pipe = true,
    .matches = pipe_matches,
    .create = player_create,
    .resolve = player_resolve,
    .destroy = player_destroy,
    .stream = pipe_stream,
};

#include "source/file/file_format.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/file/file_name.h"

bool file_format_attach(struct file_format *file, const char *path, struct error *err)
{
    bool is_stdin = g_str_equal(path, "-");
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer. */
    file->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "%s",
                         g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "is a folder, not a recording");
    file->is_stream = is_stdin || !S_ISREG(status.st_mode);
    file->file_bytes = (uint64_t)status.st_size;
    return true;
}

void file_format_add_extent(struct file_format *file, uint64_t offset, uint64_t bytes)
{
    struct extent extent = {offset, bytes};
    g_array_append_val(file->extents, extent);
}

static bool is_compressed(const char *path)
{
    static const char *const suffixes[] = {".gz",  ".tgz", ".xz", ".zst", ".bz2",
                                           ".lz4", ".zip", ".7z", ".rar"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (file_name_ends_with(path, suffixes[i]))
            return true;
    return false;
}

static bool read_header(struct file_format *file, const char *path, struct error *err)
{
    if (sigmf_matches(path))
        return sigmf_read_header(file, err);
    if (!file_format_attach(file, path, err))
        return false;
    if (file->is_stream)
        return true;
    if (wav_matches(file->fd))
        return wav_read_header(file, err);
    if (is_compressed(path))
        return error_set(err, ERROR_INVALID, "is compressed; unpack it first");
    file_format_add_extent(file, 0, file->file_bytes);
    return true;
}

struct file_format *file_format_open(const char *path, struct error *err)
{
    struct file_format *file = g_new(struct file_format, 1);
    *file = (struct file_format){
        .path = g_strdup(g_str_equal(path, "-") ? "stdin" : path),
        .container = "raw",
        .fd = -1,
        .extents = g_array_new(FALSE, FALSE, sizeof(struct extent)),
        .sample_rate_hz = NAN,
        .frequency_hz = NAN,
    };
    if (read_header(file, path, err))
        return file;
    error_set(err, err->code, "%s: %s", file->path, err->text);
    file_format_close(file);
    return NULL;
}

void file_format_close(struct file_format *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    g_array_unref(file->extents);
    g_free(file->path);
    g_free(file);
}

struct encoding file_format_encoding(const struct file_format *file, enum iq_format format)
{
    if (format == file->encoding.format)
        return file->encoding;
    return (struct encoding){.format = format, .stored_bytes = iq_sample_bytes(format)};
}

static double first_known(double preferred, double other)
{
    return isnan(preferred) ? other : preferred;
}

/* Why a file is taken for raw although its name promises a header. */
static char *describe_missing_header(const char *path)
{
    if (file_name_ends_with(path, ".wav"))
        return g_strdup("it has no WAV header, so ");
    if (!file_name_ends_with(path, ".sigmf-data"))
        return g_strdup("");
    g_autofree char *name = g_path_get_basename(path);
    return g_strdup_printf("%.*smeta is missing, so ", (int)(strlen(name) - strlen("data")), name);
}

static bool check_known(const struct file_format *file, const struct recording_labels *labels,
                        struct error *err)
{
    static const char format_help[] = "--format (cu8, cs8, cs16 or cf32)";
    bool has_rate = !isnan(labels->sample_rate_hz);
    if (labels->format == IQ_UNKNOWN) {
        g_autofree char *reason = describe_missing_header(file->path);
        return error_set(err, ERROR_INVALID, "%s: %sthe sample %s unknown; give %s%s", file->path,
                         reason, has_rate ? "format is" : "format and rate are", format_help,
                         has_rate ? "" : " and --rate");
    }
    if (!has_rate)
        return error_set(err, ERROR_INVALID,
                         "%s: the sample rate is unknown; give --rate, such as --rate 2.4M%s",
                         file->path,
                         file->is_stream ? "" : ", or put it in the name as 2400k or 2.4Msps");
    if (!(labels->sample_rate_hz >= 1 && isfinite(labels->sample_rate_hz)))
        return error_set(err, ERROR_INVALID, "%s: %g is no sample rate; give --rate", file->path,
                         labels->sample_rate_hz);
    return true;
}

static bool holds_a_sample(const struct file_format *file, size_t stored_bytes)
{
    for (guint i = 0; i < file->extents->len; i++)
        if (g_array_index(file->extents, struct extent, i).bytes >= stored_bytes)
            return true;
    return file->is_stream;
}

static bool check_format(const struct file_format *file, enum iq_format format, struct error *err)
{
    size_t stored_bytes = file_format_encoding(file, format).stored_bytes;
    /* Recorders disagree on whether 8-bit WAV has its zero at 127.5 or 128. */
    bool fits = format == file->encoding.format || (format == IQ_CU8 && file->encoding.zero_is_128);
    if (file->encoding_is_certain && !fits)
        return error_set(err, ERROR_INVALID,
                         "%s: its %s header gives %zu-bit samples, not %s; leave out --format",
                         file->path, file->container, file->encoding.stored_bytes * 4,
                         iq_format_names[format]);
    if (!holds_a_sample(file, stored_bytes))
        return error_set(err, ERROR_INVALID, "%s: is empty: it holds no samples", file->path);
    return true;
}

bool file_format_resolve(const struct file_format *file, struct recording_labels *labels,
                         struct error *err)
{
    if (file->frequency_varies && isnan(labels->frequency_hz))
        return error_set(err, ERROR_INVALID,
                         "%s: its captures differ in core:frequency; split it, or give "
                         "--frequency to label them all alike",
                         file->path);

    double rate_hz = first_known(labels->sample_rate_hz, file->sample_rate_hz);
    double frequency_hz = first_known(labels->frequency_hz, file->frequency_hz);
    struct recording_labels named = file_name_read(file->path, rate_hz);
    labels->sample_rate_hz = first_known(rate_hz, named.sample_rate_hz);
    labels->frequency_hz = first_known(frequency_hz, first_known(named.frequency_hz, 0));
    if (labels->format == IQ_UNKNOWN)
        labels->format = file->encoding.format;
    if (labels->format == IQ_UNKNOWN)
        labels->format = named.format;
    return check_known(file, labels, err) && check_format(file, labels->format, err);
}

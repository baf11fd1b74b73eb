#include "source/file/file_format.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/file/file_name.h"

bool layout_attach(struct layout *layout, const char *path, struct error *err)
{
    bool is_stdin = g_str_equal(path, "-");
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer. */
    layout->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (layout->fd < 0 || fstat(layout->fd, &status) != 0)
        return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "%s",
                         g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "is a folder, not a recording");
    layout->is_stream = is_stdin || !S_ISREG(status.st_mode);
    layout->file_bytes = (uint64_t)status.st_size;
    return true;
}

void layout_add_extent(struct layout *layout, uint64_t offset, uint64_t bytes)
{
    struct extent extent = {offset, bytes};
    g_array_append_val(layout->extents, extent);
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

static bool read_header(struct layout *layout, const char *path, struct error *err)
{
    if (sigmf_claims(path))
        return sigmf_read_header(layout, err);
    if (!layout_attach(layout, path, err))
        return false;
    if (layout->is_stream)
        return true;
    if (wav_claims(layout->fd))
        return wav_read_header(layout, err);
    if (is_compressed(path))
        return error_set(err, ERROR_INVALID, "is compressed; unpack it first");
    layout_add_extent(layout, 0, layout->file_bytes);
    return true;
}

struct layout *layout_open(const char *path, struct error *err)
{
    struct layout *layout = g_new(struct layout, 1);
    *layout = (struct layout){
        .path = g_strdup(g_str_equal(path, "-") ? "stdin" : path),
        .container = "raw",
        .fd = -1,
        .extents = g_array_new(FALSE, FALSE, sizeof(struct extent)),
        .sample_rate_hz = NAN,
        .frequency_hz = NAN,
    };
    if (read_header(layout, path, err))
        return layout;
    error_set(err, err->code, "%s: %s", layout->path, err->text);
    layout_close(layout);
    return NULL;
}

void layout_close(struct layout *layout)
{
    if (!layout)
        return;
    if (layout->fd >= 0)
        close(layout->fd);
    g_array_unref(layout->extents);
    g_free(layout->path);
    g_free(layout);
}

struct encoding layout_encoding(const struct layout *layout, enum iq_format format)
{
    if (format == layout->encoding.format)
        return layout->encoding;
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

static bool check_known(const struct layout *layout, const struct recording_labels *labels,
                        struct error *err)
{
    static const char format_help[] = "--format (cu8, cs8, cs16 or cf32)";
    bool has_rate = !isnan(labels->sample_rate_hz);
    if (labels->format == IQ_UNKNOWN) {
        g_autofree char *reason = describe_missing_header(layout->path);
        return error_set(err, ERROR_INVALID, "%s: %sthe sample %s unknown; give %s%s", layout->path,
                         reason, has_rate ? "format is" : "format and rate are", format_help,
                         has_rate ? "" : " and --rate");
    }
    if (!has_rate)
        return error_set(err, ERROR_INVALID,
                         "%s: the sample rate is unknown; give --rate, such as --rate 2.4M%s",
                         layout->path,
                         layout->is_stream ? "" : ", or put it in the name as 2400k or 2.4Msps");
    if (!(labels->sample_rate_hz >= 1 && isfinite(labels->sample_rate_hz)))
        return error_set(err, ERROR_INVALID, "%s: %g is no sample rate; give --rate", layout->path,
                         labels->sample_rate_hz);
    return true;
}

static bool holds_a_sample(const struct layout *layout, size_t stored_bytes)
{
    for (guint i = 0; i < layout->extents->len; i++)
        if (g_array_index(layout->extents, struct extent, i).bytes >= stored_bytes)
            return true;
    return layout->is_stream;
}

static bool check_format(const struct layout *layout, enum iq_format format, struct error *err)
{
    size_t stored_bytes = layout_encoding(layout, format).stored_bytes;
    /* Recorders disagree on whether 8-bit WAV has its zero at 127.5 or 128. */
    bool fits =
        format == layout->encoding.format || (format == IQ_CU8 && layout->encoding.zero_is_128);
    if (layout->encoding_is_certain && !fits)
        return error_set(err, ERROR_INVALID,
                         "%s: its %s header gives %zu-bit samples, not %s; leave out --format",
                         layout->path, layout->container, layout->encoding.stored_bytes * 4,
                         iq_format_names[format]);
    if (!holds_a_sample(layout, stored_bytes))
        return error_set(err, ERROR_INVALID, "%s: is empty: it holds no samples", layout->path);
    return true;
}

bool layout_label(const struct layout *layout, struct recording_labels *labels, struct error *err)
{
    if (layout->frequency_varies && isnan(labels->frequency_hz))
        return error_set(err, ERROR_INVALID,
                         "%s: its captures differ in core:frequency; split it, or give "
                         "--frequency to label them all alike",
                         layout->path);

    double rate_hz = first_known(labels->sample_rate_hz, layout->sample_rate_hz);
    double frequency_hz = first_known(labels->frequency_hz, layout->frequency_hz);
    struct recording_labels named = file_name_read(layout->path, rate_hz);
    labels->sample_rate_hz = first_known(rate_hz, named.sample_rate_hz);
    labels->frequency_hz = first_known(frequency_hz, first_known(named.frequency_hz, 0));
    if (labels->format == IQ_UNKNOWN)
        labels->format = layout->encoding.format;
    if (labels->format == IQ_UNKNOWN)
        labels->format = named.format;
    return check_known(layout, labels, err) && check_format(layout, labels->format, err);
}

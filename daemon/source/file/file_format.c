#include "source/file/file_format.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "base/quantity.h"
#include "source/file/file_name.h"

enum {
    HEAD_BYTES = 16384,
    SDRIQ_HEADER_BYTES = 32,
    SIDECAR_MAX_BYTES = 1 << 20,
};

static const char wav[] = "a WAV file", sdriq[] = "an SDRangel recording";

/* What is plainly not raw samples, by its first bytes. */
static const struct {
    const char *pattern, *content;
} signatures[] = {
    {"^(RIFF|RF64|BW64)....WAVE", wav},
    {"^(\\x1f\\x8b\\x08|BZh[1-9]1AY|\\xfd7zXZ|\\x28\\xb5\\x2f\\xfd|\\x04\\x22\\x4d\\x18|"
     "PK\\x03\\x04|"
     "7z\\xbc\\xaf|Rar!\\x1a|.{257}ustar)",
     "compressed data or an archive, to be unpacked first"},
    {"^(fLaC|OggS|ID3[\\x02-\\x04]\\x00|RIFX|riff\\x2e\\x91|FORM....AIF)",
     "a sound file, to be converted to WAV first"},
    {"^ZIQ[_2]", "SatDump's own ZIQ format, to be converted to cs16 first"},
    {"^.{0,160}rx_rate", "GNU Radio's inline metadata, which needs a detached header instead"},
    {"^(\\x93NUMPY|MATLAB \\d|\\x89HDF|BLUE[IE]EE)", "an array with a header of another program"},
    {"^(\\x89PNG|%PDF-|SQLite f)", "a document"},
    {"^(\\xef\\xbb\\xbf)?(?=[^\\n]*\\n)[\\t\\r\\n -~]{256}",
     "text; a power log goes to spectrumd import"},
};

static uint64_t read_le(const uint8_t *bytes, size_t width)
{
    uint64_t value = 0;
    memcpy(&value, bytes, width);
    return value;
}

/* NULL for what may be raw samples. */
static const char *identify(const uint8_t *head, size_t bytes)
{
    if (bytes >= SDRIQ_HEADER_BYTES && read_le(head + 28, 4) == crc32(0, head, 28))
        return sdriq;
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        g_autoptr(GRegex) regex =
            g_regex_new(signatures[i].pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        if (g_regex_match_full(regex, (const char *)head, (gssize)bytes, 0, 0, NULL, NULL))
            return signatures[i].content;
    }
    return NULL;
}

/* Integers that are read as floats have exponents that no signal has. */
static bool is_unlike_floats(const uint8_t *head, size_t bytes)
{
    size_t count = MIN(bytes, HEAD_BYTES) / sizeof(float), wild = 0;
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, head + i * sizeof value, sizeof value);
        wild += isfinite(value) && value != 0 && (fabsf(value) > 1e10F || fabsf(value) < 1e-25F);
    }
    return count >= 64 && wild > count / 8;
}

static bool refuse_floats(const char *name, struct error *err)
{
    return error_set(err, ERROR_INVALID,
                     "%s: its bytes are not 32-bit floats; give its true --format", name);
}

bool file_format_check_pipe(const uint8_t *head, size_t bytes, enum iq_format format,
                            struct error *err)
{
    const char *content = identify(head, bytes);
    if (content)
        return error_set(err, ERROR_INVALID,
                         "only raw samples can come through a pipe, so give the file's path: this "
                         "is %s",
                         content);
    return format != IQ_CF32 || !is_unlike_floats(head, bytes) || refuse_floats("the pipe", err);
}

void file_format_add_extent(struct file_format *file, uint64_t offset, uint64_t bytes)
{
    uint64_t size = file->input->size;
    struct extent extent = {offset, MIN(bytes, size - MIN(offset, size))};
    g_array_append_val(file->extents, extent);
}

/* The rate, the frequency, a time, the bits of a value, a filler and a checksum. */
static bool read_sdriq_header(struct file_format *file, const uint8_t *head, struct error *err)
{
    uint64_t bits = read_le(head + 20, 4);
    if (bits != 16 && bits != 24)
        return error_set(err, ERROR_INVALID, "its SDRangel header gives neither 16 nor 24 bits");
    file->container = "SDRangel";
    file->encoding_is_certain =
        encoding_parse(bits == 16 ? "ci16_le" : "ci32_le:24", &file->encoding);
    file->sample_rate_hz = (double)read_le(head, 4);
    file->frequency_hz = (double)read_le(head + 4, 8);
    file_format_add_extent(file, SDRIQ_HEADER_BYTES, UINT64_MAX);
    return true;
}

static bool read_sidecar_value(const GString *text, const char *key, double *hz, struct error *err)
{
    g_autofree char *pattern = g_strdup_printf("%s[ \\t]*=([^\\r\\n]*)", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *value =
        g_regex_match(regex, text->str, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    if (!value)
        return error_set(err, ERROR_INVALID, "it has no line %s=", key);
    return quantity_parse_hz(value, hz, err) ||
           error_set(err, ERROR_INVALID, "%s: %s", key, err->text);
}

/* A PortaPack writes NAME.TXT beside NAME.C16 or NAME.C8. */
static bool read_portapack_sidecar(struct file_format *file, struct error *err)
{
    const char *name = file->input->name;
    if (!name_ends_with(name, ".c16") && !name_ends_with(name, ".c8"))
        return true;
    g_autofree char *path = g_strdup_printf("%.*s.TXT", (int)(strrchr(name, '.') - name), name);
    struct file_input *sidecar = file_input_open_sibling(file->input, path, err);
    if (!sidecar && err->code == ERROR_NOT_FOUND)
        return true;
    g_autoptr(GString) text = sidecar ? file_input_read_all(sidecar, SIDECAR_MAX_BYTES, err) : NULL;
    file_input_close(sidecar);
    file->container = "PortaPack";
    return (text && read_sidecar_value(text, "sample_rate", &file->sample_rate_hz, err) &&
            read_sidecar_value(text, "center_frequency", &file->frequency_hz, err)) ||
           error_set(err, ERROR_INVALID, "%s: %s", path, err->text);
}

static bool read_by_content(struct file_format *file, const uint8_t *head, size_t bytes,
                            struct error *err)
{
    const char *name = file->input->name, *content = identify(head, bytes);
    if (content == wav)
        return wav_read_header(file, err);
    if (content == sdriq)
        return read_sdriq_header(file, head, err);
    if (name_ends_with(name, ".sigmf"))
        return error_set(err, ERROR_INVALID, "is not a tar archive, as a .sigmf file must be");
    if (content)
        return error_set(err, ERROR_INVALID, "holds no raw samples, but %s", content);
    if (name_ends_with(name, ".sdriq"))
        return error_set(err, ERROR_INVALID,
                         "its SDRangel header is damaged or too old; rescuesdriq rewrites it");
    if (g_regex_match_simple("\\.(t?gz|xz|zst|bz2|lz4|lzma|zip|7z|rar)$", name,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_set(err, ERROR_INVALID,
                         "is named as compressed, but cannot be unpacked; unpack or rename it");
    file_format_add_extent(file, 0, UINT64_MAX);
    return read_portapack_sidecar(file, err);
}

static bool read_header(struct file_format *file, struct error *err)
{
    if (!sigmf_read_header(file, err))
        return false;
    if (file->input->is_stream) {
        if (file->extents->len == 0)
            file_format_add_extent(file, 0, UINT64_MAX);
        return true;
    }
    uint8_t head[HEAD_BYTES];
    ssize_t bytes = file_input_read(file->input, 0, head, sizeof head, err);
    if (bytes < 0 || (file->extents->len == 0 && !read_by_content(file, head, (size_t)bytes, err)))
        return false;
    struct extent *first = &g_array_index(file->extents, struct extent, 0);
    file->is_unlike_floats =
        first->offset == 0 && is_unlike_floats(head, MIN((size_t)bytes, first->bytes));
    return true;
}

struct file_format *file_format_open(const char *path, struct error *err)
{
    struct file_format *file = g_new(struct file_format, 1);
    *file = (struct file_format){
        .path = g_strdup(g_str_equal(path, "-") ? "stdin" : path),
        .container = "raw",
        .input = file_input_open(path, err),
        .extents = g_array_new(FALSE, FALSE, sizeof(struct extent)),
        .sample_rate_hz = NAN,
        .frequency_hz = NAN,
    };
    if (file->input && read_header(file, err))
        return file;
    error_set(err, err->code, "%s: %s", file->path, err->text);
    file_format_close(file);
    return NULL;
}

void file_format_close(struct file_format *file)
{
    if (!file)
        return;
    file_input_close(file->input);
    g_array_unref(file->extents);
    g_free(file->path);
    g_free(file);
}

static double first_known(double preferred, double other)
{
    return isnan(preferred) ? other : preferred;
}

/* What an archive's member leaves open, the archive's own name may say. */
static struct name_labels read_names(const struct file_format *file, double rate_hz)
{
    struct name_labels inner = file_name_read(file->input->name, rate_hz);
    struct name_labels outer = file_name_read(file->path, rate_hz);
    if (!inner.encoding.kind)
        inner.encoding = outer.encoding;
    if (isnan(inner.frequency_hz.value) && !inner.frequency_hz.doubt.code)
        inner.frequency_hz = outer.frequency_hz;
    if (isnan(inner.sample_rate_hz.value) && !inner.sample_rate_hz.doubt.code)
        inner.sample_rate_hz = outer.sample_rate_hz;
    return inner;
}

static bool refuse_unknown_format(const struct file_format *file, const char *doubt, bool has_rate,
                                  struct error *err)
{
    g_autofree char *name = g_path_get_basename(file->input->name);
    g_autofree char *missing_meta =
        g_strdup_printf("%.*smeta is missing", (int)strlen(name) - 4, name);
    if (name_ends_with(name, ".wav"))
        doubt = "it has no WAV header";
    if (name_ends_with(name, ".sigmf-data"))
        doubt = missing_meta;
    return error_set(err, ERROR_INVALID,
                     "%s: %s%sthe sample %s unknown; give --format (cu8, cs8, cs16 or cf32)%s",
                     file->path, doubt ? doubt : "", doubt ? ", so " : "",
                     has_rate ? "format is" : "format and rate are", has_rate ? "" : " and --rate");
}

static bool check_rate(const struct file_format *file, double rate_hz, const struct error *doubt,
                       struct error *err)
{
    if (isnan(rate_hz) && doubt->code)
        return error_set(err, ERROR_INVALID, "%s: %s; give --rate", file->path, doubt->text);
    if (isnan(rate_hz))
        return error_set(
            err, ERROR_INVALID,
            "%s: the sample rate is unknown; give --rate, such as --rate 2.4M%s", file->path,
            file->input->is_stream ? "" : ", or put it in the name as 2400k or 2.4Msps");
    return (rate_hz >= 1 && isfinite(rate_hz)) ||
           error_set(err, ERROR_INVALID, "%s: %g is no sample rate; give --rate", file->path,
                     rate_hz);
}

/* `encoding` comes as the header or the name gives it. */
static bool settle_encoding(const struct file_format *file, enum iq_format format,
                            struct encoding *encoding, struct error *err)
{
    if (format != encoding_format(encoding)) {
        /* Recorders disagree on whether 8-bit WAV has its zero at 127.5 or 128. */
        if (file->encoding_is_certain && !(format == IQ_CU8 && encoding->zero_is_128))
            return error_set(err, ERROR_INVALID,
                             "%s: its %s header gives %u-bit samples, not %s; leave out --format",
                             file->path, file->container, encoding->bits, iq_format_names[format]);
        *encoding = encoding_of_format(format);
    }
    if (format == IQ_CF32 && encoding_is_native(encoding) && file->is_unlike_floats)
        return refuse_floats(file->path, err);
    for (guint i = 0; i < file->extents->len; i++)
        if (g_array_index(file->extents, struct extent, i).bytes / 2 >= encoding->width)
            return true;
    return error_set(err, ERROR_INVALID, "%s: is empty: it holds no samples", file->path);
}

static bool settle_frequency(const struct file_format *file, const struct named_value *named,
                             double *frequency_hz, struct error *err)
{
    if (!isnan(*frequency_hz))
        return true;
    if (file->frequency_varies)
        return error_set(err, ERROR_INVALID,
                         "%s: its captures differ in core:frequency; split it, or give "
                         "--frequency to label them all alike",
                         file->path);
    if (isnan(file->frequency_hz) && named->doubt.code)
        return error_set(err, ERROR_INVALID, "%s: %s; give --frequency to read it all the same",
                         file->path, named->doubt.text);
    /* A WAV header has 32 bits for the frequency, and loses the rest. */
    bool has_wrapped = fmod(named->value, 0x1p32) == file->frequency_hz;
    *frequency_hz =
        first_known(has_wrapped ? NAN : file->frequency_hz, first_known(named->value, 0));
    return true;
}

/* Labels describe the IQ that real samples become. A flag that repeats the header is converted as
 * the header is. */
static bool relabel_real(const struct file_format *file, double zero_hz,
                         struct recording_labels *labels, struct error *err)
{
    if (!(file->sample_rate_hz >= 2))
        return error_set(err, ERROR_INVALID, "%s: real samples need core:sample_rate", file->path);
    if (labels->sample_rate_hz == file->sample_rate_hz)
        labels->sample_rate_hz /= 2;
    if (labels->frequency_hz == zero_hz)
        labels->frequency_hz += labels->sample_rate_hz / 2;
    return true;
}

bool file_format_resolve(const struct file_format *file, struct recording_labels *labels,
                         struct encoding *encoding, struct error *err)
{
    double rate_hz = first_known(labels->sample_rate_hz, file->sample_rate_hz);
    struct name_labels named = read_names(file, rate_hz);
    labels->sample_rate_hz = first_known(rate_hz, named.sample_rate_hz.value);
    *encoding = file->encoding.kind ? file->encoding : named.encoding;
    if (labels->format == IQ_UNKNOWN)
        labels->format = encoding_format(encoding);
    if (labels->format == IQ_UNKNOWN)
        return refuse_unknown_format(file, named.encoding_doubt, !isnan(labels->sample_rate_hz),
                                     err);
    double own_hz = first_known(file->frequency_hz, first_known(named.frequency_hz.value, 0));
    return check_rate(file, labels->sample_rate_hz, &named.sample_rate_hz.doubt, err) &&
           settle_encoding(file, labels->format, encoding, err) &&
           settle_frequency(file, &named.frequency_hz, &labels->frequency_hz, err) &&
           (!encoding->is_real || relabel_real(file, own_hz, labels, err));
}

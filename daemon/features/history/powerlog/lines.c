#include "features/history/powerlog/lines.h"

#include <archive.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>

enum {
    BLOCK_BYTES = 128 << 10
};

struct lines {
    struct archive *archive;
    bool has_ended;
    GString *text;
    size_t start; /* of the next line */
    bool follows_return;
    uint64_t number;
};

static bool fail(struct lines *lines, struct error *err)
{
    const char *cause = archive_error_string(lines->archive);
    return error_set(err, ERROR_INVALID, "cannot be read to its end: %s",
                     cause ? cause : "the compressed data is damaged");
}

/* A power cut leaves runs of them, and in UTF-16 they are half of each digit. */
static size_t drop_zeros(char *bytes, size_t size)
{
    if (!memchr(bytes, 0, size))
        return size;
    size_t kept = 0;
    for (size_t i = 0; i < size; i++)
        if (bytes[i])
            bytes[kept++] = bytes[i];
    return kept;
}

static bool read_block(struct lines *lines, struct error *err)
{
    g_string_erase(lines->text, 0, (gssize)lines->start);
    lines->start = 0;
    size_t held = lines->text->len;
    if (held > LINES_MAX_BYTES)
        return error_set(err, ERROR_INVALID, "line %" PRIu64 " is longer than the limit of %d MiB",
                         lines->number + 1, LINES_MAX_BYTES >> 20);
    char *block = g_string_set_size(lines->text, held + BLOCK_BYTES)->str + held;
    la_ssize_t size = archive_read_data(lines->archive, block, BLOCK_BYTES);
    g_string_truncate(lines->text, held + drop_zeros(block, (size_t)MAX(size, 0)));
    lines->has_ended = size == 0;
    return size >= 0 || fail(lines, err);
}

static bool check_is_text(const char *start, struct error *err)
{
    if (g_str_has_prefix(start, "PK\3\4") || g_str_has_prefix(start, "\xd0\xcf\x11\xe0"))
        return error_set(err, ERROR_INVALID,
                         "is a workbook or a zip archive; save it as CSV, or unpack it");
    if (g_str_has_prefix(start, "SDRFF"))
        return error_set(err, ERROR_INVALID,
                         "is in soapy_power's binary format; only its rtl_power format is read");
    if (g_str_has_prefix(start, "# soapy_power output") ||
        g_str_has_prefix(start, "# rtl-power-fftw"))
        return error_set(
            err, ERROR_INVALID,
            "is in rtl_power_fftw's format, with a line for each bin; only rtl_power's is read");
    return true;
}

static bool begin(struct lines *lines, int fd, struct error *err)
{
    archive_read_support_filter_gzip(lines->archive);
    archive_read_support_filter_bzip2(lines->archive);
    archive_read_support_filter_xz(lines->archive);
    archive_read_support_filter_zstd(lines->archive);
    archive_read_support_format_raw(lines->archive);
    archive_read_support_format_empty(lines->archive);
    if (archive_read_open_fd(lines->archive, fd, BLOCK_BYTES) != ARCHIVE_OK)
        return fail(lines, err);
    struct archive_entry *entry;
    int status = archive_read_next_header(lines->archive, &entry);
    if (status == ARCHIVE_EOF)
        return error_set(err, ERROR_INVALID, "is empty");
    return (status == ARCHIVE_OK || fail(lines, err)) && read_block(lines, err) &&
           check_is_text(lines->text->str, err);
}

struct lines *lines_open(int fd, struct error *err)
{
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){.archive = archive_read_new(), .text = g_string_new(NULL)};
    if (!begin(lines, fd, err))
        g_clear_pointer(&lines, lines_close);
    return lines;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    archive_read_free(lines->archive);
    g_string_free(lines->text, true);
    g_free(lines);
}

/* Reads until the next line is whole, and measures it. */
static bool find_end(struct lines *lines, size_t *length, struct error *err)
{
    for (*length = 0;;) {
        if (lines->follows_return && lines->start < lines->text->len) {
            lines->start += lines->text->str[lines->start] == '\n';
            lines->follows_return = false;
        }
        *length += strcspn(lines->text->str + lines->start + *length, "\r\n");
        if (lines->start + *length < lines->text->len || lines->has_ended)
            return true;
        if (!read_block(lines, err))
            return false;
    }
}

bool lines_next(struct lines *lines, struct line *line, struct error *err)
{
    size_t length;
    if (!find_end(lines, &length, err))
        return false;
    char *text = lines->text->str + lines->start;
    bool is_ended = text[length] != '\0';
    *line = (struct line){length > 0 || is_ended ? text : NULL, ++lines->number, is_ended};
    lines->follows_return = text[length] == '\r';
    lines->start += length + is_ended;
    text[length] = '\0';
    return true;
}

uint64_t lines_bytes_read(const struct lines *lines)
{
    return (uint64_t)archive_filter_bytes(lines->archive, -1);
}

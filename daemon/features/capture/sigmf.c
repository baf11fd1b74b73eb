/* Captures as SigMF archives. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/timestamp.h"
#include "features/capture/iq_capture.h"

enum {
    TAR_BLOCK_BYTES = 512,
    MAX_META_BYTES = 1 << 20,
};

static const char *const datatypes[] = {
    [IQ_CU8] = "cu8", [IQ_CS8] = "ci8", [IQ_CS16] = "ci16_le", [IQ_CF32] = "cf32_le"};

static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text && *text)
        cJSON_AddStringToObject(object, key, text);
}

static void fill_global(cJSON *global, const struct iq_capture *capture, double sample_rate_hz)
{
    cJSON_AddStringToObject(global, "core:datatype", datatypes[capture->format]);
    cJSON_AddStringToObject(global, "core:version", "1.2.5");
    cJSON_AddNumberToObject(global, "core:sample_rate", sample_rate_hz);
    cJSON_AddStringToObject(global, "core:recorder", "spectrumd " SPECTRUMD_VERSION);
    add_text(global, "core:hw", capture->hardware);
    add_text(global, "core:description", capture->description);
}

static cJSON *describe_segment(const struct iq_capture_segment *segment, uint64_t start)
{
    cJSON *capture = cJSON_CreateObject();
    cJSON_AddNumberToObject(capture, "core:sample_start", (double)start);
    cJSON_AddNumberToObject(capture, "core:global_index", (double)segment->first_sample);
    cJSON_AddNumberToObject(capture, "core:frequency", segment->frequency_hz);
    cJSON_AddStringToObject(capture, "core:datetime", timestamp_format(segment->time_s).text);
    return capture;
}

/* Annotates the part of the note that lies in this segment's time and band. */
static void annotate(cJSON *annotations, const struct iq_capture_note *note,
                     const struct iq_capture_segment *segment, uint64_t start)
{
    uint64_t first = MAX(note->first_sample, segment->first_sample);
    uint64_t end =
        MIN(note->first_sample + note->sample_count, segment->first_sample + segment->count);
    double low_hz = MAX(note->band.start_hz, segment->frequency_hz - segment->sample_rate_hz / 2);
    double high_hz = MIN(note->band.stop_hz, segment->frequency_hz + segment->sample_rate_hz / 2);
    if (first >= end || low_hz > high_hz)
        return;
    cJSON *annotation = cJSON_CreateObject();
    cJSON_AddItemToArray(annotations, annotation);
    cJSON_AddNumberToObject(annotation, "core:sample_start",
                            (double)(start + first - segment->first_sample));
    cJSON_AddNumberToObject(annotation, "core:sample_count", (double)(end - first));
    cJSON_AddNumberToObject(annotation, "core:freq_lower_edge", low_hz);
    cJSON_AddNumberToObject(annotation, "core:freq_upper_edge", high_hz);
    cJSON_AddStringToObject(annotation, "core:generator", "spectrumd");
    add_text(annotation, "core:label", note->label);
    add_text(annotation, "core:comment", note->comment);
}

cJSON *iq_capture_meta(const struct iq_capture *capture, guint first_segment, guint end_segment)
{
    cJSON *meta = cJSON_CreateObject();
    fill_global(cJSON_AddObjectToObject(meta, "global"), capture,
                iq_capture_segment(capture, first_segment)->sample_rate_hz);
    cJSON *captures = cJSON_AddArrayToObject(meta, "captures");
    cJSON *annotations = cJSON_AddArrayToObject(meta, "annotations");
    uint64_t start = 0;
    for (guint i = first_segment; i < end_segment; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        cJSON_AddItemToArray(captures, describe_segment(segment, start));
        annotate(annotations, &capture->note, segment, start);
        start += segment->count;
    }
    return meta;
}

static bool write_all(void *fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(*(int *)fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

static bool write_to_member(void *tar, const void *bytes, size_t size)
{
    bool ok = archive_write_data(tar, bytes, size) == (la_ssize_t)size;
    errno = archive_errno(tar);
    return ok;
}

static bool fail(struct archive *tar, struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot write the samples: %s",
                     g_strerror(archive_errno(tar)));
}

static bool begin_member(struct archive *tar, const char *stem, const char *part, uint64_t bytes,
                         double time_s)
{
    g_autofree char *path = g_strdup_printf("%s/%s.sigmf-%s", stem, stem, part);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, path);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)bytes);
    archive_entry_set_mtime(entry, (time_t)time_s, 0);
    bool ok = archive_write_header(tar, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return ok;
}

/* Writes the segments from *next on that share a sample rate, and moves past them. */
static bool write_recording(struct archive *tar, const struct iq_capture *capture, const char *stem,
                            guint *next, struct error *err)
{
    guint first = *next;
    const struct iq_capture_segment *start = iq_capture_segment(capture, first);
    uint64_t count = 0;
    while (*next < capture->segments->len &&
           iq_capture_segment(capture, *next)->sample_rate_hz == start->sample_rate_hz)
        count += iq_capture_segment(capture, (*next)++)->count;

    g_autoptr(cJSON) meta = iq_capture_meta(capture, first, *next);
    char *text = cJSON_Print(meta);
    bool ok =
        begin_member(tar, stem, "meta", strlen(text), start->time_s) &&
        write_to_member(tar, text, strlen(text)) &&
        begin_member(tar, stem, "data", count * iq_sample_bytes(capture->format), start->time_s);
    cJSON_free(text);
    return ok ? iq_capture_copy(capture, first, *next, write_to_member, tar, err) : fail(tar, err);
}

static char *stem_of(const char *file_name)
{
    return g_strndup(file_name, (size_t)(strrchr(file_name, '.') - file_name));
}

static bool write_archive(const struct iq_capture *capture, const char *file_name, int fd,
                          struct error *err)
{
    struct archive *tar = archive_write_new();
    archive_write_set_format_pax_restricted(tar);
    archive_write_set_bytes_per_block(tar, 0);
    bool ok = archive_write_open_fd(tar, fd) == ARCHIVE_OK || fail(tar, err);
    g_autofree char *stem = stem_of(file_name);
    for (guint next = 0, number = 1; ok && next < capture->segments->len; number++) {
        g_autofree char *name = number > 1 ? g_strdup_printf("%s-%u", stem, number) : NULL;
        ok = write_recording(tar, capture, name ? name : stem, &next, err);
    }
    ok = ok && (archive_write_close(tar) == ARCHIVE_OK || fail(tar, err));
    archive_write_free(tar);
    return ok;
}

bool iq_capture_file_write(const struct iq_capture *capture, enum iq_capture_container container,
                           const char *file_name, int fd, struct error *err)
{
    return container == IQ_CAPTURE_RAW
               ? iq_capture_copy(capture, 0, capture->segments->len, write_all, &fd, err)
               : write_archive(capture, file_name, fd, err);
}

static enum iq_format read_format(struct archive *tar)
{
    struct archive_entry *entry = NULL;
    if (archive_read_next_header(tar, &entry) != ARCHIVE_OK ||
        archive_entry_size(entry) > MAX_META_BYTES)
        return IQ_UNKNOWN;
    size_t capacity = (size_t)archive_entry_size(entry);
    g_autofree char *text = g_malloc(capacity + 1);
    la_ssize_t size = archive_read_data(tar, text, capacity);
    struct error ignored;
    g_autoptr(cJSON) meta = size > 0 ? json_parse(text, (size_t)size, &ignored) : NULL;
    const char *datatype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(meta, "global"), "core:datatype"));
    for (enum iq_format format = IQ_CU8; format <= IQ_CF32; format++)
        if (g_strcmp0(datatype, datatypes[format]) == 0)
            return format;
    return IQ_UNKNOWN;
}

bool iq_capture_file_unwrap(struct iq_capture_download *download, struct error *err)
{
    struct archive *tar = archive_read_new();
    archive_read_support_format_tar(tar);
    enum iq_format format = archive_read_open_fd(tar, download->fd, TAR_BLOCK_BYTES) == ARCHIVE_OK
                                ? read_format(tar)
                                : IQ_UNKNOWN;
    struct archive_entry *entry = NULL;
    bool ok = format != IQ_UNKNOWN && archive_read_next_header(tar, &entry) == ARCHIVE_OK &&
              archive_filter_bytes(tar, 0) + archive_entry_size(entry) <= (int64_t)download->bytes;
    if (ok) {
        download->offset = (uint64_t)archive_filter_bytes(tar, 0);
        download->bytes = (uint64_t)archive_entry_size(entry);
        g_autofree char *stem = stem_of(download->name);
        g_free(download->name);
        download->name = g_strdup_printf("%s.%s", stem, iq_format_names[format]);
    }
    archive_read_free(tar);
    return ok || error_set(err, ERROR_SYSTEM, "the capture %s is damaged", download->name);
}

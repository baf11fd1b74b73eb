/* Captures as SigMF archives. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/timestamp.h"
#include "features/capture/iq_capture.h"

enum {
    TAR_BLOCK_BYTES = 512,
    MAX_META_BYTES = 4 << 20,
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
    if (capture->clipped_samples > 0)
        cJSON_AddNumberToObject(global, "spectrumd:clipped_samples",
                                (double)capture->clipped_samples);
}

static cJSON *describe_segment(const struct iq_capture_segment *segment, uint64_t start)
{
    cJSON *capture = cJSON_CreateObject();
    cJSON_AddNumberToObject(capture, "core:sample_start", (double)start);
    cJSON_AddNumberToObject(capture, "core:global_index", (double)segment->first_sample);
    cJSON_AddNumberToObject(capture, "core:frequency", segment->tuning.frequency_hz);
    cJSON_AddStringToObject(capture, "core:datetime", timestamp_format(segment->time_s).text);
    if (!isnan(segment->tuning.gain_db))
        cJSON_AddNumberToObject(capture, "spectrumd:gain_db", segment->tuning.gain_db);
    if (!isnan(segment->tuning.calibration_db))
        cJSON_AddNumberToObject(capture, "spectrumd:calibration_db",
                                segment->tuning.calibration_db);
    if (segment->scale > 0) {
        cJSON_AddNumberToObject(capture, "spectrumd:scale", segment->scale);
        cJSON_AddNumberToObject(capture, "spectrumd:bandwidth_hz", segment->bandwidth_hz);
    }
    return capture;
}

/* Annotates the part of the note that lies in this segment's time and band. */
static void annotate(cJSON *annotations, const struct iq_capture_note *note,
                     const struct iq_capture_segment *segment, uint64_t start)
{
    uint64_t first = MAX(note->first_sample, segment->first_sample);
    uint64_t end =
        MIN(note->first_sample + note->sample_count, segment->first_sample + segment->count);
    double low_hz =
        MAX(note->band.start_hz, segment->tuning.frequency_hz - segment->tuning.sample_rate_hz / 2);
    double high_hz =
        MIN(note->band.stop_hz, segment->tuning.frequency_hz + segment->tuning.sample_rate_hz / 2);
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

/* A radio does not report its losses, so the gap before a segment may really lie a little earlier.
 */
static struct iq_capture_note loss_before(const struct iq_capture *capture, guint index)
{
    const struct iq_capture_segment *next =
        index < capture->segments->len ? iq_capture_segment(capture, index) : NULL;
    if (!next || next->loss_sample == 0)
        return (struct iq_capture_note){0};
    return (struct iq_capture_note){
        .first_sample = next->loss_sample,
        .sample_count = next->first_sample - next->loss_sample,
        .band = {-INFINITY, INFINITY},
        .label = "samples lost",
        .comment = "The samples missing before the next capture were lost somewhere in here."};
}

cJSON *iq_capture_meta(const struct iq_capture *capture, guint first_segment, guint end_segment)
{
    cJSON *meta = cJSON_CreateObject();
    cJSON *global = cJSON_AddObjectToObject(meta, "global");
    fill_global(global, capture, iq_capture_segment(capture, first_segment)->tuning.sample_rate_hz);
    cJSON *captures = cJSON_AddArrayToObject(meta, "captures");
    cJSON *annotations = cJSON_AddArrayToObject(meta, "annotations");
    uint64_t start = 0;
    bool is_extended = false;
    for (guint i = first_segment; i < end_segment; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        cJSON_AddItemToArray(captures, describe_segment(segment, start));
        /* SigMF wants them in order. */
        struct iq_capture_note loss = loss_before(capture, i + 1);
        size_t k = 0;
        for (; k < capture->note_count && capture->notes[k].first_sample < loss.first_sample; k++)
            annotate(annotations, &capture->notes[k], segment, start);
        annotate(annotations, &loss, segment, start);
        for (; k < capture->note_count; k++)
            annotate(annotations, &capture->notes[k], segment, start);
        is_extended |= segment->scale > 0 || !isnan(segment->tuning.gain_db) ||
                       !isnan(segment->tuning.calibration_db);
        start += segment->count;
    }
    if (is_extended)
        cJSON_AddItemToObject(
            global, "core:extensions",
            cJSON_Parse("[{\"name\": \"spectrumd\", \"version\": \"1.1.0\", \"optional\": true}]"));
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

static bool write_meta(struct archive *tar, const struct iq_capture *capture, const char *stem,
                       guint first, guint end)
{
    g_autoptr(cJSON) meta = iq_capture_meta(capture, first, end);
    char *text = cJSON_Print(meta);
    bool ok =
        begin_member(tar, stem, "meta", strlen(text), iq_capture_segment(capture, first)->time_s) &&
        write_to_member(tar, text, strlen(text));
    cJSON_free(text);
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
           iq_capture_segment(capture, *next)->tuning.sample_rate_hz ==
               start->tuning.sample_rate_hz)
        count += iq_capture_segment(capture, (*next)++)->count;

    bool ok =
        write_meta(tar, capture, stem, first, *next) &&
        begin_member(tar, stem, "data", count * iq_sample_bytes(capture->format), start->time_s);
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

size_t iq_capture_file_offset(enum iq_capture_container container)
{
    return container == IQ_CAPTURE_RAW ? 0 : TAR_BLOCK_BYTES;
}

bool iq_capture_file_append(const struct iq_capture *piece, int fd, struct error *err)
{
    return iq_capture_copy(piece, 0, piece->segments->len, write_all, &fd, err);
}

struct wrapping {
    int fd;
    uint64_t offset, samples_end;
};

/* libarchive fills a member that was given no data with zeros, which are passed over. */
static la_ssize_t write_around_samples(struct archive *tar, void *context, const void *bytes,
                                       size_t size)
{
    struct wrapping *file = context;
    bool is_samples = file->offset >= TAR_BLOCK_BYTES && file->offset < file->samples_end;
    ssize_t done = is_samples ? (ssize_t)MIN(size, file->samples_end - file->offset)
                              : pwrite(file->fd, bytes, size, (off_t)file->offset);
    if (done < 0)
        archive_set_error(tar, errno, "write failed");
    else
        file->offset += (uint64_t)done;
    return done;
}

bool iq_capture_file_wrap(const struct iq_capture *whole, const char *file_name, int fd,
                          struct error *err)
{
    uint64_t bytes = iq_capture_sample_bytes(whole);
    struct wrapping file = {fd, 0, TAR_BLOCK_BYTES + bytes};
    g_autofree char *stem = stem_of(file_name);
    struct archive *tar = archive_write_new();
    archive_write_set_format_ustar(tar); /* whose header is always one block */
    archive_write_set_bytes_per_block(tar, 0);
    bool ok = (archive_write_open(tar, &file, NULL, write_around_samples, NULL) == ARCHIVE_OK &&
               begin_member(tar, stem, "data", bytes, iq_capture_segment(whole, 0)->time_s) &&
               write_meta(tar, whole, stem, 0, whole->segments->len) &&
               archive_write_close(tar) == ARCHIVE_OK) ||
              fail(tar, err);
    archive_write_free(tar);
    return ok;
}

static cJSON *read_meta(struct archive *tar, struct archive_entry *entry)
{
    if (archive_entry_size(entry) > MAX_META_BYTES)
        return NULL;
    size_t capacity = (size_t)archive_entry_size(entry);
    g_autofree char *text = g_malloc(capacity + 1);
    la_ssize_t size = archive_read_data(tar, text, capacity);
    struct error ignored;
    return size > 0 ? json_parse(text, (size_t)size, &ignored) : NULL;
}

static enum iq_format format_of(const cJSON *meta)
{
    const char *datatype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(meta, "global"), "core:datatype"));
    for (enum iq_format format = IQ_CU8; format <= IQ_CF32; format++)
        if (g_strcmp0(datatype, datatypes[format]) == 0)
            return format;
    return IQ_UNKNOWN;
}

cJSON *iq_capture_file_read(struct iq_capture_download *download, enum iq_format *format,
                            struct error *err)
{
    struct archive *tar = archive_read_new();
    archive_read_support_format_tar(tar);
    g_autoptr(cJSON) meta = NULL;
    int64_t offset = 0, bytes = 0;
    struct archive_entry *entry = NULL;
    bool ok = archive_read_open_fd(tar, download->fd, TAR_BLOCK_BYTES) == ARCHIVE_OK;
    while (ok && archive_read_next_header(tar, &entry) == ARCHIVE_OK) {
        const char *path = archive_entry_pathname(entry);
        if (path && g_str_has_suffix(path, "-meta")) {
            cJSON_Delete(meta);
            meta = read_meta(tar, entry);
        } else {
            offset = archive_filter_bytes(tar, 0);
            bytes = archive_entry_size(entry);
        }
    }
    archive_read_free(tar);
    *format = format_of(meta);
    if (*format == IQ_UNKNOWN || bytes <= 0 || offset + bytes > (int64_t)download->bytes) {
        error_set(err, ERROR_SYSTEM, "the capture %s is damaged", download->name);
        return NULL;
    }
    download->offset = (uint64_t)offset;
    download->bytes = (uint64_t)bytes;
    return g_steal_pointer(&meta);
}

bool iq_capture_file_unwrap(struct iq_capture_download *download, struct error *err)
{
    enum iq_format format;
    g_autoptr(cJSON) meta = iq_capture_file_read(download, &format, err);
    if (!meta)
        return false;
    g_autofree char *stem = stem_of(download->name);
    g_free(download->name);
    download->name = g_strdup_printf("%s.%s", stem, iq_format_names[format]);
    return true;
}

#include "features/capture/stored_cut.h"

#include <unistd.h>

#include "base/iq_convert.h"
#include "base/timestamp.h"

/* The samples pass through a small ring, so that they are cut as live ones are. */
enum {
    CAPACITY_SAMPLES = 1 << 19,
    BLOCK_SAMPLES = 1 << 16,
    LEAD_SAMPLES = 1 << 17,
};

struct reading {
    int fd;
    uint64_t offset; /* of the first sample in the file */
    enum iq_format format;
    GArray *segments; /* struct iq_capture_segment */
    struct ring *ring;
    void *raw;
    float *values;
};

static double number_or(const cJSON *object, const char *key, double otherwise)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNumber(item) ? item->valuedouble : otherwise;
}

/* Returns false if the metadata is not as it was written. */
static bool read_segments(struct reading *reading, const cJSON *meta, uint64_t count)
{
    double rate_hz =
        number_or(cJSON_GetObjectItemCaseSensitive(meta, "global"), "core:sample_rate", 0);
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, cJSON_GetObjectItemCaseSensitive(meta, "captures"))
    {
        double start = number_or(item, "core:sample_start", -1);
        double end = number_or(item->next, "core:sample_start", (double)count);
        double index = number_or(item, "core:global_index", start);
        const char *time =
            cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(item, "core:datetime"));
        struct iq_capture_segment segment = {.tuning = {.format = IQ_CF32,
                                                        number_or(item, "core:frequency", 0),
                                                        rate_hz,
                                                        UNKNOWN_GAIN},
                                             .scale = number_or(item, "spectrumd:scale", 0)};
        struct error ignored;
        if (rate_hz < 1 || start < 0 || start >= end || end > (double)count || index < 0 ||
            index > 1e18 || !time || !timestamp_parse(time, &segment.time_s, &ignored))
            return false;
        segment.position = (uint64_t)start;
        segment.count = (uint64_t)(end - start);
        segment.first_sample = (uint64_t)index;
        g_array_append_val(reading->segments, segment);
    }
    return true;
}

static const struct iq_capture_segment *segment_at(const struct reading *reading, guint index)
{
    return &g_array_index(reading->segments, struct iq_capture_segment, index);
}

/* Returns how many samples it moved from the segment to the ring. */
static size_t read_block(struct reading *reading, const struct iq_capture_segment *segment,
                         uint64_t skipped)
{
    size_t size = iq_sample_bytes(reading->format);
    size_t count = MIN(segment->count - skipped, BLOCK_SAMPLES);
    off_t offset = (off_t)(reading->offset + (segment->position + skipped) * size);
    if (pread(reading->fd, reading->raw, count * size, offset) != (ssize_t)(count * size))
        return 0;
    iq_to_float(reading->format, reading->raw, count, INFINITY, reading->values);
    for (size_t i = 0; segment->scale > 0 && i < 2 * count; i++)
        reading->values[i] *= (float)segment->scale;
    /* A channel has lost its DC offset already, and has its signal there. */
    struct ring_span span = {.params = {segment->tuning, .analysis.remove_dc = segment->scale == 0},
                             .first_sample = segment->first_sample + skipped,
                             .count = count,
                             .time_s = segment->time_s +
                                       (double)skipped / segment->tuning.sample_rate_hz};
    ring_write(reading->ring, &span, reading->values, false);
    return count;
}

static uint64_t samples_until(const struct iq_capture_segment *segment, double time_s)
{
    return (uint64_t)llround(fmax(time_s - segment->time_s, 0) * segment->tuning.sample_rate_hz);
}

/* Segments that differ only in their scale continue each other. */
static bool continues(const struct reading *reading, guint index)
{
    if (index == reading->segments->len)
        return false;
    const struct iq_capture_segment *before = segment_at(reading, index - 1);
    return segment_at(reading, index)->first_sample == before->first_sample + before->count;
}

static GArray *cut_from(struct reading *reading, guint index, struct channel_cutter *cutter,
                        const struct timed_cut_request *timed, struct ring_cut_info *info,
                        struct error *err)
{
    const struct iq_capture_segment *segment = segment_at(reading, index);
    uint64_t start = MIN(samples_until(segment, timed->from_s), segment->count - 1);
    uint64_t end = segment->first_sample + samples_until(segment, timed->to_s);
    struct ring_cut_request request = {segment->first_sample + start, 0, timed->centre_hz,
                                       timed->bandwidth_hz,
                                       timed_cut_rate_hz(timed, &segment->tuning)};
    g_autoptr(GArray) output = g_array_new(false, false, sizeof(float complex));
    struct ring_cut *cut = NULL;
    bool ok = true;
    for (uint64_t next = start - MIN(start, LEAD_SAMPLES), count = 1; ok && count > 0;) {
        next += count = read_block(reading, segment, next);
        if (!cut && (next > start || count == 0))
            ok = (cut = ring_cut_open(cutter, reading->ring, &request, err)) != NULL;
        ok = ok && (!cut || ring_cut_advance(cut, end, output, err));
        if (segment->first_sample + next > end + LEAD_SAMPLES ||
            (next == segment->count && !continues(reading, ++index)))
            break;
        next = next == segment->count ? 0 : next;
        segment = segment_at(reading, index);
    }
    ok = ok && ring_cut_finish(cut, end, output, err);
    if (ok)
        *info = *ring_cut_get_info(cut);
    ring_cut_destroy(cut);
    return ok ? g_steal_pointer(&output) : NULL;
}

static GArray *cut_file(struct reading *reading, struct channel_cutter *cutter,
                        const struct timed_cut_request *request, struct ring_cut_info *info,
                        struct error *err)
{
    for (guint i = 0; i < reading->segments->len; i++) {
        const struct iq_capture_segment *segment = segment_at(reading, i);
        double rate_hz = segment->tuning.sample_rate_hz;
        if (request->to_s <= segment->time_s ||
            request->from_s >= segment->time_s + (double)segment->count / rate_hz ||
            fabs(request->centre_hz - segment->tuning.frequency_hz) > rate_hz / 2)
            continue;
        reading->ring = ring_create(IQ_CF32, CAPACITY_SAMPLES);
        g_autofree void *raw = reading->raw = g_new(float, 2 * (size_t)BLOCK_SAMPLES);
        g_autofree float *values = reading->values = g_new(float, 2 * (size_t)BLOCK_SAMPLES);
        GArray *output = cut_from(reading, i, cutter, request, info, err);
        ring_destroy(reading->ring);
        return output;
    }
    error_set(err, ERROR_NOT_FOUND, "the capture does not hold that time and band");
    return NULL;
}

GArray *stored_cut_take(struct channel_cutter *cutter, struct capture_dir *dir, const char *name,
                        const struct timed_cut_request *request, struct ring_cut_info *info,
                        struct error *err)
{
    struct iq_capture_download file;
    if (!g_str_has_suffix(name, ".sigmf")) {
        error_set(err, ERROR_NOT_FOUND, "only a SigMF capture has samples with their times");
        return NULL;
    }
    if (!capture_dir_fetch(dir, name, &file, err))
        return NULL;
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct iq_capture_segment));
    struct reading reading = {.fd = file.fd, .segments = segments};
    g_autoptr(cJSON) meta = iq_capture_file_read(&file, &reading.format, err);
    reading.offset = file.offset;
    bool ok =
        meta && (read_segments(&reading, meta, file.bytes / iq_sample_bytes(reading.format)) ||
                 error_set(err, ERROR_SYSTEM, "the capture %s is damaged", file.name));
    GArray *output = ok ? cut_file(&reading, cutter, request, info, err) : NULL;
    close(file.fd);
    g_free(file.name);
    return output;
}

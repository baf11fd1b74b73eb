#include "features/stream/thumbnail.h"

#include <string.h>

#include "base/clock.h"
#include "base/level.h"

static const double row_s = 0.5, idle_s = 10;
/* A byte of 0 is a hole. */
static const double base_dbfs = -180, step_db = 0.75;

static void quantize(const float *power, size_t count, double scale, uint8_t *bytes)
{
    for (size_t i = 0; i < count; i++) {
        double steps = round((level_dbfs(power[i] * scale) - base_dbfs) / step_db);
        bytes[i] = power[i] > 0 ? (uint8_t)CLAMP(steps, 1, UINT8_MAX) : 0;
    }
}

static void begin_row(struct thumbnail *thumbnail)
{
    memset(thumbnail->sums, 0, sizeof thumbnail->sums);
    memset(thumbnail->peaks, 0, sizeof thumbnail->peaks);
    thumbnail->summed_s = 0;
}

static void end_row(struct thumbnail *thumbnail, double now_s)
{
    size_t count = thumbnail->selection.merged.count;
    memmove(thumbnail->rows, thumbnail->rows + 1, sizeof thumbnail->rows - sizeof *thumbnail->rows);
    thumbnail->rows[THUMBNAIL_ROWS - 1].ended_s = now_s;
    quantize(thumbnail->peaks, count, 1, thumbnail->rows[THUMBNAIL_ROWS - 1].peaks);
    quantize(thumbnail->sums, count, 1 / thumbnail->summed_s, thumbnail->trace);
    begin_row(thumbnail);
    thumbnail->begun_s = fmax(thumbnail->begun_s + row_s, now_s - row_s / 2);
}

/* Bins merge by their maximum, so a carrier keeps its level. */
static void on_frame(void *context, struct frame *frame)
{
    struct thumbnail *thumbnail = context;
    const struct bins *bins = &frame->info.bins, *before = &thumbnail->info.bins;
    if (bins->count != before->count || bins->start_hz != before->start_hz ||
        bins->bin_hz != before->bin_hz) {
        thumbnail->selection =
            bins_select(bins, (struct frequency_range){NAN, NAN}, THUMBNAIL_BINS);
        memset(thumbnail->rows, 0, sizeof thumbnail->rows);
        begin_row(thumbnail);
        thumbnail->begun_s = 0;
    }
    thumbnail->info = frame->info;
    float mean[THUMBNAIL_BINS], peak[THUMBNAIL_BINS];
    double weight_s = fmax(frame->info.duration_s, 1e-6), now_s = clock_monotonic_s();
    bins_merge(&thumbnail->selection, MERGE_MAX, frame->mean, mean);
    bins_merge(&thumbnail->selection, MERGE_MAX, frame->peak, peak);
    for (size_t i = 0; i < thumbnail->selection.merged.count; i++) {
        thumbnail->sums[i] += mean[i] * (float)weight_s;
        thumbnail->peaks[i] = MAX(thumbnail->peaks[i], peak[i]);
    }
    thumbnail->summed_s += weight_s;
    if (now_s >= thumbnail->begun_s + row_s)
        end_row(thumbnail, now_s);
}

static void on_change(void *context, unsigned changes)
{
    struct thumbnail *thumbnail = context;
    if (changes & CHANGE_TICK && clock_monotonic_s() > thumbnail->asked_s + idle_s)
        thumbnail_close(thumbnail);
}

void thumbnail_close(struct thumbnail *thumbnail)
{
    dispatcher_unsubscribe(&thumbnail->subscriber);
}

static cJSON *encode(const struct thumbnail *thumbnail, const uint8_t *bytes)
{
    g_autofree char *text = g_base64_encode(bytes, thumbnail->selection.merged.count);
    return cJSON_CreateString(text);
}

cJSON *thumbnail_describe(struct thumbnail *thumbnail, struct dispatcher *dispatcher,
                          double after_s)
{
    struct frame *latest = dispatcher_latest(dispatcher, FFT_STREAM_MAIN);
    if (!thumbnail->subscriber.dispatcher) {
        *thumbnail = (struct thumbnail){.subscriber = {on_frame, on_change, thumbnail}};
        dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &thumbnail->subscriber);
        if (latest)
            on_frame(thumbnail, latest);
    }
    thumbnail->asked_s = clock_monotonic_s();
    if (!latest || thumbnail->rows[THUMBNAIL_ROWS - 1].ended_s == 0)
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "start_hz", thumbnail->selection.merged.start_hz);
    cJSON_AddNumberToObject(json, "bin_hz", thumbnail->selection.merged.bin_hz);
    cJSON_AddNumberToObject(json, "base_dbfs", base_dbfs);
    cJSON_AddNumberToObject(json, "step_db", step_db);
    cJSON_AddNumberToObject(json, "calibration_db", thumbnail->info.calibration_db);
    cJSON_AddItemToObject(json, "mean", encode(thumbnail, thumbnail->trace));
    cJSON *rows = cJSON_AddArrayToObject(json, "peaks");
    for (size_t i = 0; i < THUMBNAIL_ROWS; i++)
        if (thumbnail->rows[i].ended_s > fmax(after_s, 0))
            cJSON_AddItemToArray(rows, encode(thumbnail, thumbnail->rows[i].peaks));
    return json;
}

#include <string.h>

#include "base/level.h"
#include "features/measure/channel_power.h"
#include "features/measure/measure.h"
#include "features/measure/peaks.h"

struct job {
    struct spectrum_query query;
    struct frame *frame;
    cJSON *json;
};

/* Fine enough for an integration of a day. NAN stays, and prints as null. */
static void add_level(cJSON *json, const char *name, double level_db)
{
    cJSON_AddNumberToObject(json, name, round(level_db * 1e4) / 1e4);
}

static void add_heading(cJSON *json, const struct frame_info *info, const struct bins *bins)
{
    cJSON_AddNumberToObject(json, "time", info->time_s);
    cJSON_AddNumberToObject(json, "duration_s", info->duration_s);
    cJSON_AddNumberToObject(json, "ffts", (double)info->ffts);
    cJSON_AddNumberToObject(json, "start_hz", bins->start_hz);
    cJSON_AddNumberToObject(json, "bin_hz", bins->bin_hz);
    cJSON_AddNumberToObject(json, "noise_bandwidth_hz", info->noise_bandwidth_hz);
    cJSON_AddBoolToObject(json, "samples_lost", (info->flags & FRAME_SAMPLES_LOST) != 0);
    cJSON_AddBoolToObject(json, "clipping", (info->flags & FRAME_CLIPPING) != 0);
}

static void add_peaks(const struct job *job, const struct bins *bins, const float *power)
{
    float floor = peaks_floor(power, bins->count);
    add_level(job->json, "floor_dbfs", level_dbfs(floor));

    uint32_t indices[QUERY_MAX_PEAKS];
    size_t count = peaks_find(power, bins->count, floor, indices, job->query.peaks);
    cJSON *peaks = cJSON_AddArrayToObject(job->json, "peaks");
    for (size_t i = 0; i < count; i++) {
        double level = level_dbfs(power[indices[i]]);
        cJSON *peak = cJSON_CreateObject();
        cJSON_AddNumberToObject(peak, "frequency_hz", bins->start_hz + indices[i] * bins->bin_hz);
        add_level(peak, "level_dbfs", level);
        add_level(peak, "level_dbm", level + job->query.calibration_db);
        cJSON_AddItemToArray(peaks, peak);
    }
}

static void add_measurement(const struct job *job, const struct bins_selection *selection)
{
    const struct bins *bins = &selection->merged;
    const float *power = job->frame->mean + selection->first;
    double total = channel_power(bins, power, job->frame->info.noise_bandwidth_hz);
    struct frequency_range occupied =
        channel_occupied(bins, power, job->query.occupied_percent / 100);
    double level = level_dbfs(total);
    double bandwidth_hz = bins->count * bins->bin_hz;

    cJSON *json = job->json;
    cJSON_AddNumberToObject(json, "bandwidth_hz", bandwidth_hz);
    add_level(json, "channel_power_dbfs", level);
    add_level(json, "channel_power_dbm", level + job->query.calibration_db);
    add_level(json, "density_dbfs_hz", level_dbfs(total / bandwidth_hz));
    cJSON_AddNumberToObject(json, "occupied_bandwidth_hz", occupied.stop_hz - occupied.start_hz);
    cJSON_AddNumberToObject(json, "occupied_start_hz", occupied.start_hz);
    cJSON_AddNumberToObject(json, "occupied_stop_hz", occupied.stop_hz);
    add_peaks(job, bins, power);
}

/* As text, since a cJSON node for each bin would take ten times the memory. */
static void append_trace(GString *text, const char *name, const struct bins_selection *selection,
                         enum bins_merge merge, const float *power)
{
    g_autofree float *merged = g_new(float, selection->merged.count);
    bins_merge(selection, merge, power, merged);
    g_string_append_printf(text, ",\"%s\":[", name);
    for (uint32_t i = 0; i < selection->merged.count; i++) {
        char number[16];
        g_string_append_len(text, number,
                            g_snprintf(number, sizeof number, "%.4f,", level_dbfs(merged[i])));
    }
    text->str[text->len - 1] = ']';
}

static bool write_text(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                       struct job_reply *reply, struct error *err G_GNUC_UNUSED)
{
    struct job *job = context;
    const struct spectrum_query *query = &job->query;
    const struct frame *frame = job->frame;
    struct bins_selection selection = bins_select(&frame->info.bins, query->range, query->bins);
    add_heading(job->json, &frame->info, &selection.merged);
    if (query->is_measurement)
        add_measurement(job, &selection);

    char *fields = cJSON_PrintUnformatted(job->json);
    GString *text = g_string_new_len(fields, (gssize)strlen(fields) - 1); /* left open */
    cJSON_free(fields);
    if (!query->is_measurement) {
        append_trace(text, "mean_dbfs", &selection, query->merge, frame->mean);
        append_trace(text, "peak_dbfs", &selection, MERGE_MAX, frame->peak);
    }
    reply->body = g_string_free_to_bytes(g_string_append_c(text, '}'));
    return true;
}

static void free_job(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_autofree struct job *job = context;
    frame_unref(job->frame);
    cJSON_Delete(job->json);
}

void spectrum_reply_send(struct measure *measure, struct http_request *request,
                         const struct spectrum_query *query, struct frame *frame, cJSON *json,
                         struct claim *claim)
{
    static const struct job_type type = {.run = write_text, .finish = free_job};
    struct job job = {*query, frame_ref(frame), json};
    job_queue_submit(measure->replies, request, claim, &type, g_memdup2(&job, sizeof job));
}

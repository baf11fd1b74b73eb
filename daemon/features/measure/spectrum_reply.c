#include "features/measure/spectrum_reply.h"

#include <string.h>

#include "base/level.h"
#include "base/worker.h"
#include "features/measure/channel_power.h"
#include "features/measure/peaks.h"
#include "http/reply.h"

struct answer {
    uv_work_t work;
    struct http_request *request; /* NULL once the client has left */
    struct question question;
    struct frame *frame;
    cJSON *json;
    struct budget_claim *claim;
    GString *text;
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

static void add_peaks(const struct answer *answer, const struct bins *bins, const float *power)
{
    float floor = peaks_floor(power, bins->count);
    add_level(answer->json, "floor_dbfs", level_dbfs(floor));

    uint32_t indices[QUESTION_MAX_PEAKS];
    size_t count = peaks_find(power, bins->count, floor, indices, answer->question.peaks);
    cJSON *peaks = cJSON_AddArrayToObject(answer->json, "peaks");
    for (size_t i = 0; i < count; i++) {
        double level = level_dbfs(power[indices[i]]);
        cJSON *peak = cJSON_CreateObject();
        cJSON_AddNumberToObject(peak, "frequency_hz", bins->start_hz + indices[i] * bins->bin_hz);
        add_level(peak, "level_dbfs", level);
        add_level(peak, "level_dbm", level + answer->question.calibration_db);
        cJSON_AddItemToArray(peaks, peak);
    }
}

static void add_measurement(const struct answer *answer, const struct bins_selection *selection)
{
    const struct bins *bins = &selection->merged;
    const float *power = answer->frame->mean + selection->first;
    double total = channel_power(bins, power, answer->frame->info.noise_bandwidth_hz);
    struct frequency_range occupied =
        channel_occupied(bins, power, answer->question.occupied_percent / 100);
    double level = level_dbfs(total);
    double bandwidth_hz = bins->count * bins->bin_hz;

    cJSON *json = answer->json;
    cJSON_AddNumberToObject(json, "bandwidth_hz", bandwidth_hz);
    add_level(json, "channel_power_dbfs", level);
    add_level(json, "channel_power_dbm", level + answer->question.calibration_db);
    add_level(json, "density_dbfs_hz", level_dbfs(total / bandwidth_hz));
    cJSON_AddNumberToObject(json, "occupied_bandwidth_hz", occupied.stop_hz - occupied.start_hz);
    cJSON_AddNumberToObject(json, "occupied_start_hz", occupied.start_hz);
    cJSON_AddNumberToObject(json, "occupied_stop_hz", occupied.stop_hz);
    add_peaks(answer, bins, power);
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

static void write_text(void *context)
{
    struct answer *answer = context;
    const struct question *question = &answer->question;
    const struct frame *frame = answer->frame;
    struct bins_selection selection =
        bins_select(&frame->info.bins, question->range, question->bins);
    add_heading(answer->json, &frame->info, &selection.merged);
    if (question->is_measurement)
        add_measurement(answer, &selection);

    char *fields = cJSON_PrintUnformatted(answer->json);
    answer->text = g_string_new_len(fields, (gssize)strlen(fields) - 1); /* left open */
    cJSON_free(fields);
    if (!question->is_measurement) {
        append_trace(answer->text, "mean_dbfs", &selection, question->merge, frame->mean);
        append_trace(answer->text, "peak_dbfs", &selection, MERGE_MAX, frame->peak);
    }
    g_string_append_c(answer->text, '}');
}

static void do_work(uv_work_t *work)
{
    run_low_priority(write_text, work->data);
}

static void answer_free(void *data)
{
    struct answer *answer = data;
    budget_release(answer->claim);
    g_string_free(answer->text, true);
    g_free(answer);
}

static void send_text(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct answer *answer = work->data;
    frame_unref(answer->frame);
    cJSON_Delete(answer->json);
    if (answer->request)
        reply_json_bytes(
            answer->request, 200,
            g_bytes_new_with_free_func(answer->text->str, answer->text->len, answer_free, answer));
    else
        answer_free(answer);
}

static void on_abandon(void *context)
{
    struct answer *answer = context;
    answer->request = NULL;
}

void answer_send(uv_loop_t *loop, struct http_request *request, const struct question *question,
                 struct frame *frame, cJSON *json, struct budget_claim *claim)
{
    struct answer *answer = g_new(struct answer, 1);
    *answer = (struct answer){.work.data = answer,
                              .request = request,
                              .question = *question,
                              .frame = frame_ref(frame),
                              .json = json,
                              .claim = claim};
    http_defer(request, on_abandon, answer);
    uv_queue_work(loop, &answer->work, do_work, send_text);
}

#include "features/events/inspect/inspect.h"

#include <limits.h>

#include "app/limited_jobs.h"
#include "features/capture/capture.h"
#include "features/capture/iq_range.h"
#include "features/capture/stored_cut.h"
#include "features/events/inspect/pictures.h"
#include "http/query.h"

enum {
    MAX_WAITING = 16,
    MAX_SAMPLES = 1 << 21,
    MAX_COLUMNS = 4096,
    MAX_POINTS = 16384,
};

static const double max_duration_s = 10, min_bandwidth_hz = 100, max_bandwidth_hz = 100e6;
/* Samples for each hertz of bandwidth, so that a trace is smooth. */
static const double oversampling = 2;

struct inspection {
    const struct opencl_context *opencl;
    struct ring *ring;
    struct capture_dir *dir;
    char capture[NAME_MAX + 1]; /* may be empty */
    struct timed_cut_request request;
    double columns, points;

    struct channel_cutter *cutter;
    GArray *samples;
    struct ring_cut_info info;
    const char *source;
};

/* Of the segments that were tuned to the band, the one with most of the time. */
static bool cut_longest(void *context, struct iq_capture *capture, struct error *err)
{
    struct inspection *job = context;
    const struct iq_capture_segment *best = NULL;
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        if (fabs(job->request.centre_hz - segment->tuning.frequency_hz) <=
                segment->tuning.sample_rate_hz / 2 &&
            (!best || segment->count > best->count))
            best = segment;
    }
    if (!best)
        return error_set(err, ERROR_NOT_FOUND, "the receiver was not tuned to that band");
    struct ring_cut_request request = {best->first_sample, 0, job->request.centre_hz,
                                       job->request.bandwidth_hz,
                                       timed_cut_rate_hz(&job->request, &best->tuning)};
    job->samples = ring_cut_take(job->cutter, job->ring, &request, best->first_sample + best->count,
                                 &job->info, err);
    return job->samples != NULL;
}

static double duration_s(const struct inspection *job, const GArray *samples,
                         const struct ring_cut_info *info)
{
    return samples ? samples->len / timed_cut_rate_hz(&job->request, &info->params.tuning) : 0;
}

/* A capture is tried where the ring lacks over a tenth of the time, and wins if it has more. */
static bool find_samples(struct inspection *job, struct error *err)
{
    const struct timed_cut_request *request = &job->request;
    struct iq_range range = {.from_s = request->from_s, .to_s = request->to_s};
    job->source = "ring";
    if (!iq_range_take(job->ring, &range, cut_longest, job, err) && err->code != ERROR_NOT_FOUND)
        return false;
    double held_s = duration_s(job, job->samples, &job->info);
    if (*job->capture && held_s < 0.9 * (request->to_s - request->from_s)) {
        struct ring_cut_info info;
        g_autoptr(GArray) stored =
            stored_cut_take(job->cutter, job->dir, job->capture, request, &info, err);
        if (duration_s(job, stored, &info) > held_s) {
            g_clear_pointer(&job->samples, g_array_unref);
            job->samples = g_steal_pointer(&stored);
            job->info = info;
            job->source = "capture";
        } else if (!stored && held_s == 0) {
            return error_set(err, err->code,
                             "the rewind buffer does not hold these samples, and %s", err->text);
        }
    }
    return (job->samples && job->samples->len > 0) ||
           error_set(err, ERROR_NOT_FOUND,
                     "neither the rewind buffer nor a capture holds these samples");
}

static bool inspect(void *context, const atomic_bool *is_cancelled G_GNUC_UNUSED,
                    struct job_reply *reply, struct error *err)
{
    struct inspection *job = context;
    job->cutter = channel_cutter_create(job->opencl, err);
    bool is_found = job->cutter && find_samples(job, err);
    channel_cutter_destroy(job->cutter);
    if (!is_found)
        return false;
    struct pictured_cut cut = {(const float complex *)job->samples->data, job->samples->len,
                               timed_cut_rate_hz(&job->request, &job->info.params.tuning),
                               job->info.bandwidth_hz};
    cJSON *spectrogram = picture_spectrogram(job->opencl, &cut, (size_t)job->columns, err);
    if (!spectrogram)
        return false;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "source", job->source);
    cJSON_AddNumberToObject(json, "from", job->info.time_s);
    cJSON_AddNumberToObject(json, "to", job->info.time_s + (double)cut.count / cut.rate_hz);
    cJSON_AddNumberToObject(json, "frequency_hz", job->request.centre_hz);
    cJSON_AddNumberToObject(json, "bandwidth_hz", cut.bandwidth_hz);
    cJSON_AddItemToObject(json, "spectrogram", spectrogram);
    cJSON_AddItemToObject(json, "amplitude_dbfs", picture_amplitude(&cut, (size_t)job->points));
    cJSON_AddItemToObject(json, "offset_hz", picture_frequency(&cut, (size_t)job->points));
    char *text = cJSON_PrintUnformatted(json);
    reply->body = g_bytes_new_with_free_func(text, strlen(text), cJSON_free, text);
    return true;
}

static void inspection_free(void *context, bool is_answered G_GNUC_UNUSED)
{
    g_autofree struct inspection *job = context;
    g_clear_pointer(&job->samples, g_array_unref);
}

static bool read_query(const struct http_request *request, struct inspection *job,
                       struct error *err)
{
    double from_s = NAN, to_s = NAN, start_hz = NAN, stop_hz = NAN;
    const char *capture = "";
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &from_s},
        {"to", QUERY_TIME, .value = &to_s},
        {"start_hz", QUERY_HZ, .value = &start_hz},
        {"stop_hz", QUERY_HZ, .value = &stop_hz},
        {"capture", QUERY_TEXT, .value = (void *)&capture},
        {"columns", QUERY_WHOLE, &job->columns, .min = 1, .max = MAX_COLUMNS},
        {"points", QUERY_WHOLE, &job->points, .min = 1, .max = MAX_POINTS},
        {0},
    };
    if (!query_read(request, parameters, err))
        return false;
    if (isnan(from_s + to_s + start_hz + stop_hz))
        return error_set(err, ERROR_INVALID, "give from, to, start_hz and stop_hz");
    if (from_s >= to_s)
        return error_set(err, ERROR_INVALID, "to must be after from");
    if (start_hz >= stop_hz)
        return error_set(err, ERROR_INVALID, "stop_hz must be above start_hz");
    const char *slash = strrchr(capture, '/');
    g_strlcpy(job->capture, slash ? slash + 1 : capture, sizeof job->capture);
    double bandwidth_hz = CLAMP(stop_hz - start_hz, min_bandwidth_hz, max_bandwidth_hz);
    double rate_hz = oversampling * bandwidth_hz;
    job->request = (struct timed_cut_request){
        from_s, fmin(to_s, from_s + fmin(max_duration_s, MAX_SAMPLES / rate_hz)),
        round((start_hz + stop_hz) / 2), bandwidth_hz, rate_hz};
    return true;
}

bool route_inspect(const struct request_context *ctx, struct error *err)
{
    static const struct job_type type = {.run = inspect, .finish = inspection_free};
    struct limited_jobs *jobs = ctx->daemon_state;
    if (!dispatcher_refuse_remote(ctx->dispatcher, "samples", err))
        return false;
    if (!app_opencl(ctx->app))
        return error_set(err, ERROR_NOT_FOUND, "this daemon has no radio, and works on no samples");
    const struct captures *captures = feature_state(ctx->app, &capture_feature, ctx->dispatcher);
    struct inspection job = {.opencl = app_opencl(ctx->app),
                             .ring = receiver_ring(dispatcher_receiver(ctx->dispatcher)),
                             .dir = captures->dir,
                             .columns = 512,
                             .points = 2048};
    if (!read_query(ctx->request, &job, err))
        return false;
    if (limiter_check(jobs->limiter, &(struct limits){.count = MAX_WAITING}, &ctx->client, true, 0))
        return error_set(err, ERROR_LIMIT, "%d requests about events are waiting; try again later",
                         MAX_WAITING);
    job_queue_submit(jobs->queue, ctx->request, limiter_claim(jobs->limiter, &ctx->client, true, 0),
                     &type, g_memdup2(&job, sizeof job));
    return true;
}

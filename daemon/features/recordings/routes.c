#include "features/recordings/routes.h"

#include <limits.h>
#include <opusfile.h>

#include "features/audio/wav.h"
#include "features/capture/capture.h"
#include "features/recordings/call_files.h"
#include "http/query.h"
#include "http/reply.h"

static void add_path(cJSON *json, const char *key, const char *receiver, const char *route,
                     const char *name)
{
    g_autofree char *path = g_strdup_printf(ROUTE_API "receivers/%s/%s/%s", receiver, route, name);
    cJSON_AddStringToObject(json, key, path);
}

static cJSON *describe_call(const struct saved_call *call, const char *receiver)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "time", call->time_s);
    cJSON_AddNumberToObject(json, "duration_s", call->duration_s);
    cJSON_AddNumberToObject(json, "frequency_hz", call->frequency_hz);
    cJSON_AddStringToObject(json, "mode", recording_mode_names[call->mode]);
    cJSON_AddNumberToObject(json, "bytes", call->bytes);
    add_path(json, "capture", receiver, "captures", call->name);
    add_path(json, "wav", receiver, "recordings", call->name);
    return json;
}

bool route_recordings(const struct request_context *ctx, struct error *err)
{
    double from_s = -INFINITY, to_s = INFINITY, limit = 1000;
    struct frequency_range band = {-INFINITY, INFINITY};
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &from_s},
        {"to", QUERY_TIME, .value = &to_s},
        {"start_hz", QUERY_HZ, .value = &band.start_hz},
        {"stop_hz", QUERY_HZ, .value = &band.stop_hz},
        {"limit", QUERY_WHOLE, &limit, 1, .max = 10000},
        {0},
    };
    if (!query_read(ctx->request, parameters, err))
        return false;
    if (from_s >= to_s)
        return error_set(err, ERROR_INVALID, "to must be after from");
    if (band.start_hz >= band.stop_hz)
        return error_set(err, ERROR_INVALID, "stop_hz must be above start_hz");
    const struct recordings *recordings = ctx->receiver_state;
    g_autoptr(GArray) calls = call_recorder_list(recordings->recorder, from_s, to_s);
    cJSON *json = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(json, "recordings");
    size_t count = 0;
    for (guint i = calls->len; i-- > 0 && count <= (size_t)limit;) {
        const struct saved_call *call = &g_array_index(calls, struct saved_call, i);
        if (call->frequency_hz >= band.start_hz && call->frequency_hz < band.stop_hz &&
            ++count <= (size_t)limit)
            cJSON_AddItemToArray(list, describe_call(call, dispatcher_id(ctx->dispatcher)));
    }
    cJSON_AddBoolToObject(json, "more", count > (size_t)limit);
    reply_json(ctx->request, 200, json);
    return true;
}

/* ---- WAV, decoded as it is sent ---- */

struct wav_source {
    struct download_source source; /* first */
    OggOpusFile *opus;
    struct wav_head head;
};

static ssize_t read_wav(struct download_source *source, void *bytes, size_t size, uint64_t offset)
{
    struct wav_source *wav = (struct wav_source *)source;
    if (offset < sizeof wav->head) {
        size = MIN(size, sizeof wav->head - offset);
        memcpy(bytes, (const char *)&wav->head + offset, size);
        return (ssize_t)size;
    }
    /* A range may begin or end within a sample. */
    ogg_int64_t first = (ogg_int64_t)((offset - sizeof wav->head) / sizeof(int16_t));
    size_t skipped = offset % sizeof(int16_t), count = (skipped + size + 1) / sizeof(int16_t);
    if (op_pcm_tell(wav->opus) != first && op_pcm_seek(wav->opus, first) != 0)
        return -1;
    g_autofree int16_t *samples = g_new(int16_t, count);
    for (size_t done = 0; done < count;) {
        int part = op_read(wav->opus, samples + done, (int)(count - done), NULL);
        if (part <= 0 && part != OP_HOLE)
            return -1;
        done += (size_t)MAX(part, 0);
    }
    memcpy(bytes, (const char *)samples + skipped, size);
    return (ssize_t)size;
}

static void free_wav(struct download_source *source)
{
    op_free(((struct wav_source *)source)->opus);
    g_free(source);
}

struct wav_download {
    struct capture_dir *dir;
    char name[NAME_MAX + 1];
};

static bool open_wav(void *context, struct iq_capture_download *file, struct error *err)
{
    const struct wav_download *job = context;
    if (!capture_dir_fetch(job->dir, job->name, file, err))
        return false;
    g_autofree char *path = g_build_filename(capture_dir_folder(job->dir), file->name, NULL);
    struct wav_source wav = {{read_wav, free_wav},
                             .opus = file->sound_type ? op_open_file(path, NULL) : NULL};
    if (!wav.opus || op_channel_count(wav.opus, -1) != 1) {
        op_free(wav.opus);
        return error_set(err, ERROR_NOT_FOUND, "the capture %s holds no sound", file->name);
    }
    uint64_t samples = (uint64_t)op_pcm_total(wav.opus, -1);
    wav.head = wav_head_for(samples);
    file->source = g_memdup2(&wav, sizeof wav);
    file->bytes = sizeof wav.head + samples * sizeof(int16_t);
    file->sound_type = "audio/wav";
    /* The new ending is the shorter. */
    g_strlcpy(strrchr(file->name, '.'), ".wav", sizeof ".wav");
    return true;
}

bool route_recording_as_wav(const struct request_context *ctx, struct error *err)
{
    const struct query_parameter parameters[] = {{"ticket", QUERY_TEXT, .value = NULL}, {0}};
    if (!query_read(ctx->request, parameters, err))
        return false;
    const struct downloads *downloads = feature_state(ctx->app, &capture_feature, NULL);
    const struct captures *captures = feature_state(ctx->app, &capture_feature, ctx->dispatcher);
    struct wav_download job = {.dir = captures->dir};
    g_strlcpy(job.name, ctx->key, sizeof job.name);
    return download_start(ctx,
                          (struct download_job){open_wav, g_memdup2(&job, sizeof job),
                                                downloads->of_captures, MAX_CAPTURE_DOWNLOADS},
                          err);
}

/* GET iq and GET captures/NAME. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "features/capture/capture.h"
#include "features/capture/iq_channel.h"
#include "http/query.h"

enum {
    MAX_IQ_DOWNLOADS = 4,
};

/* Time stamps jitter, and a radio's crystal is off its rate. */
static const double time_tolerance_s = 0.005, rate_tolerance = 1e-3;

/* It has copies of its texts, since the settings may change while it waits. */
struct iq_download {
    const char *receiver;
    const struct opencl_context *opencl;
    struct ring *ring;
    bool is_channel;
    struct channel_cutter *cutter; /* while the job runs */
    struct iq_range range;
    struct iq_capture_note note; /* of the band that was asked for */
    enum iq_capture_container container;
    char hardware[sizeof((struct source_status){0}.name)];
    char state_dir[PATH_MAX];
    struct iq_capture_download *file;
};

static char *name_capture(const struct iq_download *job, const struct iq_capture *capture)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc((gint64)iq_capture_segment(capture, 0)->time_s);
    g_autofree char *time = g_date_time_format(start, "%Y%m%dT%H%M%SZ");
    g_autofree char *prefix = g_strjoin("_", job->receiver, time, NULL);
    return iq_capture_file_name(capture, prefix, job->container);
}

/* Takes the descriptor, which may be -1. */
static bool spool_into(int fd, const struct iq_download *job, const struct iq_capture *capture,
                       struct error *err)
{
    if (fd < 0)
        return error_set(err, ERROR_SYSTEM, "cannot copy the samples: %s", g_strerror(errno));
    g_autofree char *name = name_capture(job, capture);
    if (!iq_capture_file_write(capture, job->container, name, fd, err)) {
        close(fd);
        return false;
    }
    job->file->fd = fd;
    job->file->bytes = (uint64_t)lseek(fd, 0, SEEK_CUR);
    job->file->name = g_steal_pointer(&name);
    return true;
}

/* Says what the file holds, and what it lacks of the time asked for. */
static bool describe_coverage(const struct iq_download *job, const struct iq_capture *capture,
                              struct error *err)
{
    struct iq_capture_download *file = job->file;
    double held_s = 0;
    bool has_band = false;
    file->from_s = iq_capture_segment(capture, 0)->time_s;
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        double centre_hz = segment->tuning.frequency_hz, rate_hz = segment->tuning.sample_rate_hz;
        held_s += (double)segment->count / rate_hz;
        file->to_s = segment->time_s + (double)segment->count / rate_hz;
        has_band |= job->note.band.start_hz < centre_hz + rate_hz / 2 &&
                    job->note.band.stop_hz > centre_hz - rate_hz / 2;
    }
    double from_s = isfinite(job->range.from_s) ? job->range.from_s : file->from_s;
    double asked_s = (isfinite(job->range.to_s) ? job->range.to_s : file->to_s) - from_s;
    const char *reason = "the rest was lost, or fell in a sweep or a retune";
    if (file->from_s > from_s + time_tolerance_s)
        reason = "the start is not in the rewind buffer";
    else if (file->to_s < from_s + asked_s - time_tolerance_s)
        reason = "the end has not been received";
    *file->warning = 0;
    if (held_s < asked_s * (1 - rate_tolerance) - time_tolerance_s)
        g_snprintf(file->warning, sizeof file->warning,
                   "The file holds only %.3g s of the %.3g s asked for: %s.", held_s, asked_s,
                   reason);
    return has_band ||
           error_set(err, ERROR_NOT_FOUND, "the receiver was not tuned to that band at that time");
}

/* The ring moves on while a client reads, so the capture is copied first: to a file without a name,
 * which the kernel can page out, or to memory where the disk refuses. */
static bool spool(void *context, struct iq_capture *capture, struct error *err)
{
    const struct iq_download *job = context;
    if (job->container == IQ_CAPTURE_RAW && !iq_capture_has_one_tuning(capture))
        return error_set(
            err, ERROR_CONFLICT,
            "the tuning changed within that time, which a raw file cannot say; ask for "
            "less, or for format=sigmf");
    capture->hardware = job->hardware;
    if (!describe_coverage(job, capture, err))
        return false;
    capture->notes = &job->note;
    capture->note_count = isfinite(job->note.band.start_hz) || isfinite(job->note.band.stop_hz);
    return spool_into(open(job->state_dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), job, capture,
                      err) ||
           (err->code == ERROR_SYSTEM &&
            spool_into(memfd_create("iq", MFD_CLOEXEC), job, capture, err));
}

static bool spool_channel(void *context, struct iq_capture *capture, struct error *err)
{
    const struct iq_download *job = context;
    struct iq_channel_config config = {job->cutter, job->ring, job->note.band, job->state_dir};
    return iq_channel_take(&config, capture, spool, context, err);
}

static bool open_iq(void *context, struct iq_capture_download *file, struct error *err)
{
    struct iq_download *job = context;
    job->file = file;
    if (!job->is_channel)
        return iq_range_take(job->ring, &job->range, spool, job, err);
    job->cutter = channel_cutter_create(job->opencl, err);
    bool ok = job->cutter && iq_range_take(job->ring, &job->range, spool_channel, job, err);
    channel_cutter_destroy(job->cutter);
    return ok;
}

/* `seconds` counts from whichever end is given, else back from the newest sample. */
static bool resolve_times(struct iq_download *job, double seconds, struct error *err)
{
    struct iq_range *range = &job->range;
    if (isnan(seconds))
        return range->from_s < range->to_s ||
               error_set(err, ERROR_INVALID, "to must be after from");
    if (seconds <= 0)
        return error_set(err, ERROR_INVALID, "seconds must be above 0");
    if (isfinite(range->from_s) && isfinite(range->to_s))
        return error_set(err, ERROR_INVALID, "give at most two of from, to and seconds");
    struct ring_extent extent;
    if (isfinite(range->from_s))
        range->to_s = range->from_s + seconds;
    else if (isinf(range->to_s) && ring_get_extent(job->ring, &extent))
        range->to_s = extent.to_s;
    range->from_s = range->to_s - seconds;
    return true;
}

static bool read_query(const struct http_request *request, struct iq_download *job,
                       struct error *err)
{
    double seconds = NAN;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &job->range.from_s},
        {"to", QUERY_TIME, .value = &job->range.to_s},
        {"seconds", QUERY_SECONDS, .value = &seconds},
        {"start_hz", QUERY_HZ, .value = &job->note.band.start_hz},
        {"stop_hz", QUERY_HZ, .value = &job->note.band.stop_hz},
        {"channel", QUERY_SWITCH, .value = &job->is_channel},
        {"format", QUERY_CHOICE, &job->container, .choices = iq_capture_container_names},
        {"ticket", QUERY_TEXT, .value = NULL},
        {0},
    };
    return query_read(request, parameters, err) && resolve_times(job, seconds, err) &&
           (job->note.band.start_hz < job->note.band.stop_hz ||
            error_set(err, ERROR_INVALID, "stop_hz must be above start_hz")) &&
           (!job->is_channel || isfinite(job->note.band.stop_hz - job->note.band.start_hz) ||
            error_set(err, ERROR_INVALID, "channel needs start_hz and stop_hz"));
}

bool route_iq(const struct request_context *ctx, struct error *err)
{
    struct downloads *downloads = ctx->daemon_state;
    struct iq_download job = {.receiver = dispatcher_id(ctx->dispatcher),
                              .opencl = app_opencl(ctx->app),
                              .ring = receiver_ring(dispatcher_receiver(ctx->dispatcher)),
                              .range = {.from_s = -INFINITY, .to_s = INFINITY},
                              .note = {0, UINT64_MAX, {-INFINITY, INFINITY}, .label = "selection"}};
    if (!dispatcher_refuse_remote(ctx->dispatcher, "IQ", err) ||
        !read_query(ctx->request, &job, err))
        return false;
    if (dispatcher_params(ctx->dispatcher)->is_sweeping)
        return error_set(err, ERROR_CONFLICT,
                         "this receiver is sweeping, and has no steady samples; set its sweep to "
                         "false first");
    g_autofree char *hardware =
        g_utf8_make_valid(dispatcher_status(ctx->dispatcher)->source.name, -1);
    g_strlcpy(job.hardware, hardware, sizeof job.hardware);
    g_strlcpy(job.state_dir, app_settings(ctx->app)->state_dir, sizeof job.state_dir);
    return download_start(ctx,
                          (struct download_job){open_iq, g_memdup2(&job, sizeof job),
                                                downloads->of_ring, MAX_IQ_DOWNLOADS},
                          err);
}

struct capture_download {
    struct capture_dir *dir;
    bool wants_unwrapped;
    char name[NAME_MAX + 1];
};

static bool open_capture(void *context, struct iq_capture_download *file, struct error *err)
{
    const struct capture_download *job = context;
    return capture_dir_fetch(job->dir, job->name, file, err) &&
           (!job->wants_unwrapped || iq_capture_file_unwrap(file, err));
}

bool route_capture(const struct request_context *ctx, struct error *err)
{
    struct downloads *downloads = ctx->daemon_state;
    enum iq_capture_container stored =
        g_str_has_suffix(ctx->key, ".sigmf") ? IQ_CAPTURE_SIGMF : IQ_CAPTURE_RAW;
    enum iq_capture_container wanted = stored;
    const struct query_parameter parameters[] = {
        {"format", QUERY_CHOICE, &wanted, .choices = iq_capture_container_names},
        {"ticket", QUERY_TEXT, .value = NULL},
        {0},
    };
    if (!dispatcher_refuse_remote(ctx->dispatcher, "captures and recordings", err) ||
        !query_read(ctx->request, parameters, err))
        return false;
    if (g_str_has_suffix(ctx->key, ".opus") && cJSON_HasObjectItem(ctx->request->query, "format"))
        return error_set(err, ERROR_CONFLICT, "format: this capture is sound, and has no samples");
    if (wanted == IQ_CAPTURE_SIGMF && stored == IQ_CAPTURE_RAW)
        return error_set(err, ERROR_CONFLICT,
                         "this capture is raw, as its rule asked, and has no metadata");
    struct capture_download job = {((struct captures *)ctx->receiver_state)->dir,
                                   .wants_unwrapped = wanted != stored};
    g_strlcpy(job.name, ctx->key, sizeof job.name);
    return download_start(ctx,
                          (struct download_job){open_capture, g_memdup2(&job, sizeof job),
                                                downloads->of_captures, MAX_CAPTURE_DOWNLOADS},
                          err);
}

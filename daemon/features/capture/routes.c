/* GET iq and GET captures/NAME. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "features/capture/download.h"
#include "features/capture/iq_range.h"
#include "features/events/internal.h"
#include "http/query.h"

enum {
    MAX_IQ_DOWNLOADS = 4,
    MAX_CAPTURE_DOWNLOADS = 16,
};

/* It has copies of its texts, since the settings may change while it waits. */
struct iq_order {
    const char *receiver;
    struct ring *ring;
    struct iq_range iq_range;
    struct frequency_range box;
    enum iq_capture_container container;
    char hardware[sizeof((struct source_status){0}.name)];
    char state_dir[PATH_MAX];
    struct iq_capture_download *file;
};

static char *name_iq_capture(const struct iq_order *order, const struct iq_capture *iq_capture)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_utc((gint64)iq_capture_segment(iq_capture, 0)->time_s);
    g_autofree char *time = g_date_time_format(start, "%Y%m%dT%H%M%SZ");
    g_autofree char *prefix = g_strjoin("_", order->receiver, time, NULL);
    return iq_capture_file_name(iq_capture, prefix, order->container);
}

/* Takes the descriptor, which may be -1. */
static bool spool_into(int fd, const struct iq_order *order, const struct iq_capture *iq_capture,
                       struct error *err)
{
    if (fd < 0)
        return error_set(err, ERROR_SYSTEM, "cannot copy the samples: %s", g_strerror(errno));
    g_autofree char *name = name_iq_capture(order, iq_capture);
    if (!iq_capture_file_write(iq_capture, order->container, name, fd, err)) {
        close(fd);
        return false;
    }
    *order->file = (struct iq_capture_download){fd, 0, (uint64_t)lseek(fd, 0, SEEK_CUR),
                                                g_steal_pointer(&name)};
    return true;
}

/* The ring moves on while a client reads, so the clip is copied first: to a file without a name,
 * which the kernel can page out, or to memory where the disk refuses. */
static bool spool(void *context, struct iq_capture *iq_capture, struct error *err)
{
    const struct iq_order *order = context;
    if (order->container == IQ_CAPTURE_RAW && !iq_capture_has_one_tuning(iq_capture))
        return error_set(
            err, ERROR_CONFLICT,
            "the tuning changed within that time, which a raw file cannot say; ask for "
            "less, or for format=sigmf");
    iq_capture->hardware = order->hardware;
    if (isfinite(order->box.start_hz) || isfinite(order->box.stop_hz))
        iq_capture->note = (struct iq_capture_note){
            .sample_count = UINT64_MAX, .band = order->box, .label = "selection"};
    return spool_into(open(order->state_dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), order,
                      iq_capture, err) ||
           (err->code == ERROR_SYSTEM &&
            spool_into(memfd_create("iq", MFD_CLOEXEC), order, iq_capture, err));
}

static bool open_iq(void *context, struct iq_capture_download *file, struct error *err)
{
    struct iq_order *order = context;
    order->file = file;
    return iq_range_take(order->ring, &order->iq_range, spool, order, err);
}

/* `seconds` counts from whichever end is given, else back from the newest sample. */
static bool settle_times(struct iq_order *order, double seconds, struct error *err)
{
    struct iq_range *iq_range = &order->iq_range;
    if (isnan(seconds))
        return iq_range->from_s < iq_range->to_s ||
               error_set(err, ERROR_INVALID, "to must be after from");
    if (seconds <= 0)
        return error_set(err, ERROR_INVALID, "seconds must be above 0");
    if (isfinite(iq_range->from_s) && isfinite(iq_range->to_s))
        return error_set(err, ERROR_INVALID, "give at most two of from, to and seconds");
    struct ring_reach reach;
    if (isfinite(iq_range->from_s))
        iq_range->to_s = iq_range->from_s + seconds;
    else if (isinf(iq_range->to_s) && ring_get_reach(order->ring, &reach))
        iq_range->to_s = reach.to_s;
    iq_range->from_s = iq_range->to_s - seconds;
    return true;
}

static bool read_order(const struct http_request *request, struct iq_order *order,
                       struct error *err)
{
    double seconds = NAN;
    const struct query_parameter parameters[] = {
        {"from", QUERY_TIME, .value = &order->iq_range.from_s},
        {"to", QUERY_TIME, .value = &order->iq_range.to_s},
        {"seconds", QUERY_SECONDS, .value = &seconds},
        {"start_hz", QUERY_HZ, .value = &order->box.start_hz},
        {"stop_hz", QUERY_HZ, .value = &order->box.stop_hz},
        {"format", QUERY_CHOICE, &order->container, .choices = iq_capture_container_names},
        {"ticket", QUERY_TEXT, .value = NULL},
        {0},
    };
    return query_read(request, parameters, err) && settle_times(order, seconds, err) &&
           (order->box.start_hz < order->box.stop_hz ||
            error_set(err, ERROR_INVALID, "stop_hz must be above start_hz"));
}

bool route_iq(const struct request_context *ctx, struct error *err)
{
    struct watch *watch = ctx->feature;
    const struct event_pipeline *event_pipeline = watch_event_pipeline_of(ctx);
    struct iq_order order = {.receiver = event_pipeline->id,
                             .ring = receiver_ring(dispatcher_receiver(ctx->dispatcher)),
                             .iq_range = {.from_s = -INFINITY, .to_s = INFINITY},
                             .box = {-INFINITY, INFINITY}};
    if (!read_order(ctx->request, &order, err))
        return false;
    if (event_pipeline_is_sweeping(event_pipeline))
        return error_set(err, ERROR_CONFLICT,
                         "this receiver is sweeping, and has no steady samples; set its sweep to "
                         "false first");
    g_strlcpy(order.hardware, event_pipeline->hardware, sizeof order.hardware);
    g_strlcpy(order.state_dir, receiver_list_settings(event_pipeline->receivers)->state_dir,
              sizeof order.state_dir);
    return download_start(ctx,
                          (struct download_job){open_iq, g_memdup2(&order, sizeof order),
                                                &watch->iq_downloads, MAX_IQ_DOWNLOADS},
                          err);
}

struct capture_order {
    struct capture_dir *capture_dir;
    bool wants_unwrapped;
    char name[NAME_MAX + 1];
};

static bool open_capture(void *context, struct iq_capture_download *file, struct error *err)
{
    const struct capture_order *order = context;
    return capture_dir_fetch(order->capture_dir, order->name, file, err) &&
           (!order->wants_unwrapped || iq_capture_file_unwrap(file, err));
}

bool route_capture(const struct request_context *ctx, struct error *err)
{
    struct watch *watch = ctx->feature;
    enum iq_capture_container stored =
        g_str_has_suffix(ctx->key, ".sigmf") ? IQ_CAPTURE_SIGMF : IQ_CAPTURE_RAW;
    enum iq_capture_container wanted = stored;
    const struct query_parameter parameters[] = {
        {"format", QUERY_CHOICE, &wanted, .choices = iq_capture_container_names},
        {"ticket", QUERY_TEXT, .value = NULL},
        {0},
    };
    if (!query_read(ctx->request, parameters, err))
        return false;
    if (wanted == IQ_CAPTURE_SIGMF && stored == IQ_CAPTURE_RAW)
        return error_set(err, ERROR_CONFLICT,
                         "this capture is raw, as its rule asked, and has no metadata");
    struct capture_order order = {watch_event_pipeline_of(ctx)->capture_dir,
                                  .wants_unwrapped = wanted != stored};
    g_strlcpy(order.name, ctx->key, sizeof order.name);
    return download_start(ctx,
                          (struct download_job){open_capture, g_memdup2(&order, sizeof order),
                                                &watch->capture_downloads, MAX_CAPTURE_DOWNLOADS},
                          err);
}

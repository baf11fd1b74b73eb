#include "features/stream/viewer.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "http/reply.h"

enum {

    /* A client that is this many seconds' worth of messages past the limit is closed. */
    MAX_OVERDRAFT_S = 4,
};

struct viewer {
    struct websocket *socket;
    struct dispatcher *dispatcher;
    struct broadcasts *broadcasts;
    struct view view;
    struct seat traces, density;

    double max_messages_per_s;
    double allowance, allowance_at_s; /* messages that may come at once */
    unsigned refused;                 /* since the allowance was last whole */
};

static enum fft_stream stream_for(const struct viewer *viewer, const struct view *view)
{
    uint32_t half_of_bins = (view->bins + 1) / 2;
    return view->refine ? fft_stream_for_range(dispatcher_params(viewer->dispatcher), view->range,
                                               half_of_bins)
                        : FFT_STREAM_MAIN;
}

static void take_seats(struct viewer *viewer)
{
    const struct view *view = &viewer->view;
    broadcasts_seat(viewer->broadcasts, &viewer->traces, stream_for(viewer, view), view);
    if (view->persistence && !dispatcher_params(viewer->dispatcher)->is_sweeping)
        broadcasts_seat(viewer->broadcasts, &viewer->density, FFT_STREAM_PERSISTENCE, view);
    else
        broadcasts_leave(&viewer->density);
}

struct viewer *viewer_create(struct websocket *socket, struct dispatcher *dispatcher,
                             struct broadcasts *broadcasts, unsigned max_messages_per_s)
{
    struct viewer *viewer = g_new(struct viewer, 1);
    *viewer = (struct viewer){.socket = socket,
                              .dispatcher = dispatcher,
                              .broadcasts = broadcasts,
                              .view = view_default(),
                              .traces.socket = socket,
                              .density.socket = socket,
                              .max_messages_per_s = max_messages_per_s,
                              .allowance = max_messages_per_s};
    take_seats(viewer);
    return viewer;
}

void viewer_catch_up(struct viewer *viewer)
{
    broadcasts_catch_up(&viewer->traces);
}

void viewer_destroy(struct viewer *viewer)
{
    broadcasts_leave(&viewer->traces);
    broadcasts_leave(&viewer->density);
    g_free(viewer);
}

/* Takes the JSON. `request` may be NULL. */
static void answer(struct viewer *viewer, const cJSON *request, cJSON *json)
{
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(request, "id");
    if (cJSON_IsNumber(id))
        cJSON_AddNumberToObject(json, "id", id->valuedouble);
    struct websocket_message *message = reply_message(json);
    websocket_send(viewer->socket, message);
    websocket_message_unref(message);
}

static void answer_view(struct viewer *viewer, const cJSON *request)
{
    struct view view = viewer->view;
    struct spectrum_params params = spectrum_params_for_stream(
        dispatcher_params(viewer->dispatcher), stream_for(viewer, &view));
    struct bins bins = spectrum_params_bins(&params);
    double ffts_per_s = params.tuning.sample_rate_hz / analysis_hop(&params.analysis);
    view.fps = fmin(view.fps, fmin(params.fps, ffts_per_s));
    double burst_s = spectrum_params_shortest_burst_s(&params);
    if (params.is_sweeping) {
        double revisit_s = fmax(dispatcher_status(viewer->dispatcher)->sweep.revisit_s,
                                spectrum_params_frame_s(&params));
        view.fps = fmin(view.fps, 1 / revisit_s);
        burst_s += params.hops.count > 1 ? revisit_s : 0;
    }

    cJSON *json = view_to_json(&view, &bins);
    cJSON_AddNumberToObject(json, "fft_size", params.analysis.fft_size);
    cJSON_AddNumberToObject(json, "fft_bin_hz", bins.bin_hz);
    cJSON_AddNumberToObject(json, "shortest_burst_s", burst_s);
    answer(viewer, request, json);
}

static void answer_error(struct viewer *viewer, const cJSON *request, const struct error *err)
{
    cJSON *detail = cJSON_CreateObject();
    cJSON_AddStringToObject(detail, "code", reply_error_code(err));
    cJSON_AddStringToObject(detail, "message", err->text);
    cJSON *json = cJSON_Duplicate(detail, true);
    cJSON_AddStringToObject(json, "type", "error");
    cJSON_AddItemToObject(json, "error", detail);
    answer(viewer, request, json);
}

static bool is_in_band(const struct viewer *viewer, const struct view *view, struct error *err)
{
    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(viewer->dispatcher), stream_for(viewer, view));
    struct bins bins = spectrum_params_bins(&params);
    return bins_check_range(&bins, view->range, err);
}

static bool change_view(struct viewer *viewer, const cJSON *request, struct error *err)
{
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(request, "type"));
    if (!type || strcmp(type, "view") != 0)
        return error_set(err, ERROR_INVALID, "a message must be an object whose type is \"view\"");

    struct view view = viewer->view;
    if (!view_update(&view, request, err) || !is_in_band(viewer, &view, err) ||
        !broadcasts_can_seat(viewer->broadcasts, &viewer->traces, stream_for(viewer, &view), &view,
                             err))
        return false;
    if (view.persistence && !broadcasts_can_seat(viewer->broadcasts, &viewer->density,
                                                 FFT_STREAM_PERSISTENCE, &view, err))
        return false;
    viewer->view = view;
    take_seats(viewer);
    return true;
}

static bool is_within_rate(struct viewer *viewer)
{
    double now_s = clock_monotonic_s();
    double limit = viewer->max_messages_per_s;
    viewer->allowance = fmin(viewer->allowance + (now_s - viewer->allowance_at_s) * limit, limit);
    viewer->allowance_at_s = now_s;
    if (viewer->allowance == limit)
        viewer->refused = 0;
    if (viewer->allowance < 1)
        return false;
    viewer->allowance--;
    return true;
}

static void refuse_for_rate(struct viewer *viewer)
{
    struct error err;
    error_set(&err, ERROR_LIMIT, "too many messages: max_messages_per_s is %g",
              viewer->max_messages_per_s);
    /* One error for each second's worth, so that a flood is not echoed. */
    if (viewer->refused++ % (unsigned)viewer->max_messages_per_s == 0)
        answer_error(viewer, NULL, &err);
    if (viewer->refused > MAX_OVERDRAFT_S * viewer->max_messages_per_s)
        websocket_close(viewer->socket, HTTP_CLOSE_POLICY, err.text);
}

void viewer_receive(struct viewer *viewer, const char *bytes, size_t size, bool is_text)
{
    if (!is_within_rate(viewer)) {
        refuse_for_rate(viewer);
        return;
    }
    struct error err;
    cJSON *request = is_text ? json_parse(bytes, size, &err) : NULL;
    if (!is_text)
        error_set(&err, ERROR_INVALID, "messages must be JSON text, not binary");
    if (request && change_view(viewer, request, &err))
        answer_view(viewer, request);
    else
        answer_error(viewer, request, &err);
    cJSON_Delete(request);
}

void viewer_follow_settings(struct viewer *viewer)
{
    struct error ignored;
    bool is_outside = !is_in_band(viewer, &viewer->view, &ignored);
    if (is_outside)
        viewer->view.range = view_default().range;
    take_seats(viewer);
    if (is_outside)
        answer_view(viewer, NULL);
}

#include "features/stream/viewer.h"

#include <math.h>

#include "app/json_socket.h"

enum {
    MAX_UNANSWERED = 8
};

/* A message that has been read, and waits for its answer. */
struct request {
    cJSON *id; /* an object that holds only the id; NULL without one */
    struct error refusal;
};

struct viewer {
    struct json_socket socket;
    struct dispatcher *dispatcher;
    struct broadcasts *broadcasts;
    struct view view;
    struct subscription traces, density;
    enum fft_stream failed_zoom; /* FFT_STREAM_MAIN for none */
    GArray *requests;            /* that wait for the viewer's turn */
    struct view requested;       /* as they leave it */
    struct round_task task;
};

static enum fft_stream finest_stream_for(const struct viewer *viewer, const struct view *view)
{
    uint32_t half_of_bins = (view->bins + 1) / 2;
    return view->refine ? fft_stream_for_range(dispatcher_params(viewer->dispatcher), view->range,
                                               half_of_bins)
                        : FFT_STREAM_MAIN;
}

static enum fft_stream stream_for(const struct viewer *viewer, const struct view *view)
{
    enum fft_stream stream = finest_stream_for(viewer, view);
    return stream == viewer->failed_zoom ? FFT_STREAM_MAIN : stream;
}

static void subscribe(struct viewer *viewer)
{
    const struct view *view = &viewer->view;
    if (finest_stream_for(viewer, view) != viewer->failed_zoom)
        viewer->failed_zoom = FFT_STREAM_MAIN; /* so that coming back tries again */
    broadcasts_subscribe(viewer->broadcasts, &viewer->traces, stream_for(viewer, view), view);
    if (view->persistence && !dispatcher_params(viewer->dispatcher)->is_sweeping)
        broadcasts_subscribe(viewer->broadcasts, &viewer->density, FFT_STREAM_PERSISTENCE, view);
    else
        broadcasts_unsubscribe(&viewer->density);
}

static void clear_request(void *request)
{
    cJSON_Delete(((struct request *)request)->id);
}

static void answer_requests(void *context);

struct viewer *viewer_create(const struct app *app, struct websocket *socket, bool is_owner,
                             struct dispatcher *dispatcher, struct broadcasts *broadcasts)
{
    struct viewer *viewer = g_new(struct viewer, 1);
    *viewer = (struct viewer){.socket = {app, .websocket = socket},
                              .dispatcher = dispatcher,
                              .broadcasts = broadcasts,
                              .view = view_default(),
                              .traces = {.socket = socket, .is_owner = is_owner},
                              .density = {.socket = socket, .is_owner = is_owner},
                              .requests = g_array_new(false, false, sizeof(struct request)),
                              .task = {answer_requests, .context = viewer}};
    g_array_set_clear_func(viewer->requests, clear_request);
    subscribe(viewer);
    return viewer;
}

void viewer_send_last_sweep(struct viewer *viewer)
{
    broadcasts_send_last_sweep(&viewer->traces);
}

void viewer_destroy(struct viewer *viewer)
{
    round_robin_cancel(broadcasts_rounds(viewer->broadcasts), &viewer->task);
    g_array_unref(viewer->requests);
    broadcasts_unsubscribe(&viewer->traces);
    broadcasts_unsubscribe(&viewer->density);
    g_free(viewer);
}

static void send_view(struct viewer *viewer, const cJSON *request)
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
    params.is_remote = false;
    struct error limit;
    if (view.refine &&
        fft_stream_for_range(&params, view.range, (viewer->view.bins + 1) / 2) != FFT_STREAM_MAIN &&
        !dispatcher_refuse_remote(viewer->dispatcher, "a finer zoom", &limit))
        cJSON_AddStringToObject(json, "refine_unavailable", limit.text);
    json_socket_send(&viewer->socket, request, json);
}

static bool is_in_band(const struct viewer *viewer, const struct view *view, struct error *err)
{
    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(viewer->dispatcher), stream_for(viewer, view));
    struct bins bins = spectrum_params_bins(&params);
    return bins_check_range(&bins, view->range, err);
}

static bool take_requested_view(struct viewer *viewer, struct error *err)
{
    const struct view *view = &viewer->requested;
    if (!is_in_band(viewer, view, err) ||
        !broadcasts_can_subscribe(viewer->broadcasts, &viewer->traces, stream_for(viewer, view),
                                  view, err))
        return false;
    if (view->persistence && !broadcasts_can_subscribe(viewer->broadcasts, &viewer->density,
                                                       FFT_STREAM_PERSISTENCE, view, err))
        return false;
    viewer->view = *view;
    subscribe(viewer);
    return true;
}

static void answer_requests(void *context)
{
    struct viewer *viewer = context;
    struct error failure = {0};
    bool has_tried = false, is_taken = false;
    for (guint i = 0; i < viewer->requests->len; i++) {
        const struct request *request = &g_array_index(viewer->requests, struct request, i);
        bool is_valid = request->refusal.code == ERROR_NONE;
        if (is_valid && !has_tried)
            is_taken = take_requested_view(viewer, &failure);
        has_tried |= is_valid;
        if (is_valid && is_taken)
            send_view(viewer, request->id);
        else
            json_socket_send_error(&viewer->socket, request->id,
                                   is_valid ? &failure : &request->refusal);
    }
    g_array_set_size(viewer->requests, 0);
}

static bool read_message(struct viewer *viewer, const cJSON *message, struct error *err)
{
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(message, "type"));
    if (g_strcmp0(type, "view") != 0)
        return error_set(err, ERROR_INVALID, "a message must be an object whose type is \"view\"");
    struct view view = viewer->requested;
    if (!view_update(&view, message, err) || !is_in_band(viewer, &view, err) ||
        (view.persistence && !dispatcher_refuse_remote(viewer->dispatcher, "persistence", err)))
        return false;
    viewer->requested = view;
    return true;
}

/* One answer serves a run of good messages without ids, such as a drag sends. A flood loses
 * answers, but the last good message always keeps its own. */
static void add_request(GArray *requests, struct request *request)
{
    guint count = requests->len;
    const struct request *last = count ? &g_array_index(requests, struct request, count - 1) : NULL;
    if (request->refusal.code != ERROR_NONE && count >= MAX_UNANSWERED) {
        clear_request(request);
        return;
    }
    if (count >= MAX_UNANSWERED ||
        (last && !last->id && !last->refusal.code && !request->refusal.code))
        g_array_set_size(requests, count - 1);
    g_array_append_val(requests, *request);
}

void viewer_receive(struct viewer *viewer, const char *bytes, size_t size, bool is_text)
{
    g_autoptr(cJSON) message = json_socket_receive(&viewer->socket, bytes, size, is_text);
    if (!message)
        return;
    if (viewer->requests->len == 0)
        viewer->requested = viewer->view;
    struct request request = {0};
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(message, "id");
    if (cJSON_IsNumber(id))
        cJSON_AddNumberToObject(request.id = cJSON_CreateObject(), "id", id->valuedouble);
    read_message(viewer, message, &request.refusal);
    add_request(viewer->requests, &request);
    if (viewer->traces.is_owner)
        answer_requests(viewer);
    else
        round_robin_run(broadcasts_rounds(viewer->broadcasts), &viewer->task);
}

/* The cause, which may name a path, is in the log. */
static void fall_back(struct viewer *viewer, const char *message)
{
    struct error err;
    error_set(&err, ERROR_DEVICE, "the OpenCL device cannot run the FFT for %s", message);
    json_socket_send_error(&viewer->socket, NULL, &err);
    subscribe(viewer);
    send_view(viewer, NULL);
}

void viewer_leave_failed_stream(struct viewer *viewer, enum fft_stream stream)
{
    if (stream == FFT_STREAM_PERSISTENCE && viewer->density.broadcast) {
        viewer->view.persistence = false;
        fall_back(viewer, "persistence, so that is off");
    } else if (stream == stream_for(viewer, &viewer->view)) {
        viewer->failed_zoom = stream;
        fall_back(viewer, "this zoom, so the view keeps the receiver's own resolution");
    }
}

void viewer_follow_settings(struct viewer *viewer)
{
    struct error ignored;
    bool is_outside = !is_in_band(viewer, &viewer->view, &ignored);
    if (is_outside)
        viewer->view.range = view_default().range;
    subscribe(viewer);
    if (is_outside)
        send_view(viewer, NULL);
}

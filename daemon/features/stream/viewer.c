#include "features/stream/viewer.h"

#include <math.h>
#include <string.h>

#include "app/json_socket.h"

enum {
    MAX_MERGED_FIELDS = 16
};

struct viewer {
    struct json_socket socket;
    struct dispatcher *dispatcher;
    struct broadcasts *broadcasts;
    struct view view;
    struct subscription traces, density;
    cJSON *request; /* waits for its turn, with any later ones merged in */
    struct round_task task;
};

static enum fft_stream stream_for(const struct viewer *viewer, const struct view *view)
{
    uint32_t half_of_bins = (view->bins + 1) / 2;
    return view->refine ? fft_stream_for_range(dispatcher_params(viewer->dispatcher), view->range,
                                               half_of_bins)
                        : FFT_STREAM_MAIN;
}

static void subscribe(struct viewer *viewer)
{
    const struct view *view = &viewer->view;
    broadcasts_subscribe(viewer->broadcasts, &viewer->traces, stream_for(viewer, view), view);
    if (view->persistence && !dispatcher_params(viewer->dispatcher)->is_sweeping)
        broadcasts_subscribe(viewer->broadcasts, &viewer->density, FFT_STREAM_PERSISTENCE, view);
    else
        broadcasts_unsubscribe(&viewer->density);
}

static void answer_request(void *context);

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
                              .task = {answer_request, .context = viewer}};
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
    cJSON_Delete(viewer->request);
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
    json_socket_send(&viewer->socket, request, json);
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
        !broadcasts_can_subscribe(viewer->broadcasts, &viewer->traces, stream_for(viewer, &view),
                                  &view, err))
        return false;
    if (view.persistence && !broadcasts_can_subscribe(viewer->broadcasts, &viewer->density,
                                                      FFT_STREAM_PERSISTENCE, &view, err))
        return false;
    viewer->view = view;
    subscribe(viewer);
    return true;
}

static void answer_request(void *context)
{
    struct viewer *viewer = context;
    g_autoptr(cJSON) request = g_steal_pointer(&viewer->request);
    struct error err;
    if (change_view(viewer, request, &err))
        send_view(viewer, request);
    else
        json_socket_send_error(&viewer->socket, request, &err);
}

/* A view message changes only the fields that it has, so two can be answered as one. */
static void inherit_fields(cJSON *request, cJSON *earlier)
{
    if (!cJSON_IsObject(request) || !cJSON_IsObject(earlier) ||
        cJSON_GetArraySize(earlier) > MAX_MERGED_FIELDS)
        return;
    for (cJSON *field = earlier->child, *next = NULL; field; field = next) {
        next = field->next;
        if (!g_str_equal(field->string, "id") &&
            !cJSON_GetObjectItemCaseSensitive(request, field->string))
            cJSON_AddItemToArray(request, cJSON_DetachItemViaPointer(earlier, field));
    }
}

void viewer_receive(struct viewer *viewer, const char *bytes, size_t size, bool is_text)
{
    cJSON *request = json_socket_receive(&viewer->socket, bytes, size, is_text);
    if (!request)
        return;
    g_autoptr(cJSON) earlier = g_steal_pointer(&viewer->request);
    inherit_fields(request, earlier);
    viewer->request = request;
    if (viewer->traces.is_owner)
        answer_request(viewer);
    else
        round_robin_run(broadcasts_rounds(viewer->broadcasts), &viewer->task);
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

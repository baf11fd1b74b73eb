/* Recordings: keeps the sound of calls and other events on request, and lists it. */
#include "app/describe.h"
#include "features/capture/capture.h"
#include "features/recordings/routes.h"

extern const struct embedded_file recordings_files[];

static const double max_closing_s = 0.5;

static bool open_recordings(void *state, struct app *app, struct dispatcher *dispatcher,
                            struct error *err)
{
    struct recordings *recordings = state;
    const struct captures *captures = feature_state(app, &capture_feature, dispatcher);
    recordings->dispatcher = dispatcher;
    recordings->recorder = call_recorder_start(
        &(struct call_recorder_config){
            dispatcher_id(dispatcher), app_opencl(app),
            receiver_ring(dispatcher_receiver(dispatcher)), captures->dir,
            .has_no_samples = !receiver_has_source(dispatcher_receiver(dispatcher))},
        err);
    return recordings->recorder != NULL;
}

static void close_recordings(void *state)
{
    call_recorder_close(((struct recordings *)state)->recorder, max_closing_s);
}

static void destroy_recordings(void *state)
{
    call_recorder_destroy(((struct recordings *)state)->recorder);
}

static struct call_recorder_status status_of(void *state)
{
    return call_recorder_get_status(((struct recordings *)state)->recorder);
}

static void describe(void *state, bool is_owner, cJSON *status)
{
    if (!is_owner) {
        cJSON_AddNullToObject(status, "recordings");
        return;
    }
    struct call_recorder_status now = status_of(state);
    cJSON *json = cJSON_AddObjectToObject(status, "recordings");
    cJSON_AddNumberToObject(json, "active", now.active);
    cJSON_AddNumberToObject(json, "saved", now.saved);
    cJSON_AddNumberToObject(json, "missed", now.missed);
    cJSON_AddNumberToObject(json, "skipped", now.skipped);
    describe_error(json, "error", &now.error, NULL);
}

static const struct metric metrics[] = {
    {"recordings_missed_total", .help = "Calls that were lost, wholly or in part."},
    {0},
};

static void add_metrics(void *state, struct prometheus *out)
{
    prometheus_add(out, "recordings_missed_total", status_of(state).missed);
}

static const struct route routes[] = {
    {"GET", ROUTE_RECEIVER "recordings", route_recordings, FOR_OWNER, NULL},
    {"GET", ROUTE_RECEIVER "recordings/KEY", route_recording_as_wav, FOR_OWNER_BY_TICKET, NULL},
    {0},
};

const struct feature recordings_feature = {
    .routes = routes,
    .openapi = recordings_files,
    .receiver = {sizeof(struct recordings), .open = open_recordings, .close = close_recordings,
                 .destroy = destroy_recordings, .describe = describe, .metrics = metrics,
                 .add_metrics = add_metrics},
};

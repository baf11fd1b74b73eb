/* Recordings: keeps the sound of voice calls on request, and lists them. */
#include "features/capture/capture.h"
#include "features/recordings/recordings.h"

static const double max_closing_s = 0.5;

static bool open_recordings(void *state, struct app *app, struct dispatcher *dispatcher,
                            struct error *err)
{
    struct recordings *recordings = state;
    const struct captures *captures = feature_state(app, &capture_feature, dispatcher);
    recordings->dispatcher = dispatcher;
    recordings->recorder = call_recorder_start(
        &(struct call_recorder_config){dispatcher_id(dispatcher), app_opencl(app),
                                       receiver_ring(dispatcher_receiver(dispatcher)),
                                       captures->dir},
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

const struct feature recordings_feature = {
    .receiver = {sizeof(struct recordings), .open = open_recordings, .close = close_recordings,
                 .destroy = destroy_recordings},
};

#include "features/recordings/recordings.h"

const char *const recording_mode_names[] = {"am", "nfm", "wfm", "usb", "lsb", "cw", "auto", NULL};

struct call_recorder {
    _Atomic uint64_t missed;
};

struct call_recorder *call_recorder_start(const struct call_recorder_config *config G_GNUC_UNUSED,
                                          struct error *err G_GNUC_UNUSED)
{
    return g_new0(struct call_recorder, 1);
}

void call_recorder_close(struct call_recorder *recorder G_GNUC_UNUSED,
                         double timeout_s G_GNUC_UNUSED)
{
}

void call_recorder_destroy(struct call_recorder *recorder)
{
    g_free(recorder);
}

void call_recorder_add(struct call_recorder *recorder, const struct call_request *request)
{
    recorder->missed += !request->is_ongoing;
}

void call_recorder_expect(struct call_recorder *recorder G_GNUC_UNUSED,
                          uint64_t undecided G_GNUC_UNUSED, uint64_t now G_GNUC_UNUSED)
{
}

void call_recorder_notify(struct call_recorder *recorder G_GNUC_UNUSED,
                          const struct call_place *place G_GNUC_UNUSED, call_callback *on_done,
                          void *context)
{
    on_done(context, false);
}

char *call_recorder_find(struct call_recorder *recorder G_GNUC_UNUSED,
                         const struct call_place *place G_GNUC_UNUSED)
{
    return NULL;
}

struct call_recorder_status call_recorder_get_status(struct call_recorder *recorder)
{
    return (struct call_recorder_status){.missed = recorder->missed};
}

#include "app/dispatcher.h"

#include <string.h>

#include "app/saved_calibration.h"
#include "settings/folders.h"

enum {
    TICK_MS = 1000
};

struct dispatcher {
    struct receiver *receiver;
    const struct receiver_settings *settings;
    char *id, *folder;
    uv_async_t wake;
    uv_timer_t tick;
    struct receiver_status status;
    struct saved_calibration calibration;
    uint64_t announced_dropped;
    double announced_headroom_db;
    bool has_announced_sweep;
    struct frame *latest[FFT_STREAM_COUNT];
    GQueue subscribers[FFT_STREAM_COUNT];
    GList *next_to_call; /* kept valid while callbacks remove subscribers */
};

static struct subscriber *advance(struct dispatcher *dispatcher)
{
    GList *link = dispatcher->next_to_call;
    dispatcher->next_to_call = link ? link->next : NULL;
    return link ? link->data : NULL;
}

static void call_subscribers(struct dispatcher *dispatcher, unsigned changes)
{
    for (enum fft_stream stream = FFT_STREAM_MAIN; changes && stream < FFT_STREAM_COUNT; stream++) {
        dispatcher->next_to_call = dispatcher->subscribers[stream].head;
        for (struct subscriber *subscriber; (subscriber = advance(dispatcher));)
            if (subscriber->on_change)
                subscriber->on_change(subscriber->context, changes);
    }
}

static void announce(struct dispatcher *dispatcher, unsigned changes)
{
    if (changes & CHANGE_STATUS && dispatcher->status.source.state != SOURCE_RUNNING)
        call_subscribers(dispatcher, CHANGE_SILENCE);
    call_subscribers(dispatcher, changes);
}

/* Takes the reference. */
static void distribute(struct dispatcher *dispatcher, enum fft_stream stream, struct frame *frame)
{
    frame_unref(dispatcher->latest[stream]);
    dispatcher->latest[stream] = frame;
    dispatcher->next_to_call = dispatcher->subscribers[stream].head;
    for (struct subscriber *subscriber; (subscriber = advance(dispatcher));)
        if (subscriber->on_frame)
            subscriber->on_frame(subscriber->context, frame);
}

static unsigned refresh_status(struct dispatcher *dispatcher)
{
    struct source_status before = dispatcher->status.source;
    double calibration_db = dispatcher->status.calibration_db;
    double calibration_gain_db = dispatcher->status.calibration.gain_db;
    receiver_get_status(dispatcher->receiver, &dispatcher->status);
    const struct source_status *now = &dispatcher->status.source;

    for (enum fft_stream stream = FFT_STREAM_MAIN + 1; stream < FFT_STREAM_COUNT; stream++)
        if (!dispatcher->status.is_stream_active[stream] && now->state != SOURCE_ENDED)
            g_clear_pointer(&dispatcher->latest[stream], frame_unref);

    bool has_new_state =
        before.state != now->state || strcmp(before.public_error, now->public_error) != 0;
    bool has_new_device = strcmp(before.name, now->name) != 0 ||
                          before.gain_count != now->gain_count ||
                          before.frequency_count != now->frequency_count ||
                          before.frequencies[0].high_hz != now->frequencies[0].high_hz;
    bool has_new_anchor =
        !same_or_unknown(calibration_gain_db, dispatcher->status.calibration.gain_db);
    bool has_new_levels =
        !same_or_unknown(before.levels.gain_db, now->levels.gain_db) ||
        before.levels.is_agc != now->levels.is_agc ||
        !same_or_unknown(before.tuning_uncertainty_hz, now->tuning_uncertainty_hz) ||
        before.levels.verdict != now->levels.verdict ||
        !same_or_unknown(calibration_db, dispatcher->status.calibration_db);
    return (has_new_state ? CHANGE_STATUS : 0) |
           (has_new_device || has_new_anchor ? CHANGE_SETTINGS : 0) |
           (has_new_levels ? CHANGE_LEVELS : 0);
}

static void on_wake(uv_async_t *wake)
{
    struct dispatcher *dispatcher = wake->data;
    for (enum fft_stream stream = FFT_STREAM_MAIN; stream < FFT_STREAM_COUNT; stream++) {
        /* Bounded, so that a fast pipe cannot keep the loop from its sockets. */
        struct frame *frame = NULL;
        for (int taken = 0; taken < SPECTRUM_WORKER_QUEUED_FRAMES &&
                            (frame = receiver_take(dispatcher->receiver, stream));
             taken++)
            distribute(dispatcher, stream, frame);
        if (frame)
            uv_async_send(wake);
    }
    bool has_new_generation = receiver_follow_gain(dispatcher->receiver);
    announce(dispatcher, refresh_status(dispatcher) | (has_new_generation ? CHANGE_SETTINGS : 0));
    if (dispatcher->status.source.state == SOURCE_RUNNING)
        saved_calibration_update(&dispatcher->calibration, wake->loop,
                                 dispatcher->status.calibration);
}

void dispatcher_feed(struct dispatcher *dispatcher, const struct remote_state *state,
                     struct frame *frame)
{
    bool was_sweeping = dispatcher_params(dispatcher)->is_sweeping;
    unsigned changes = receiver_set_remote(dispatcher->receiver, state) ? CHANGE_SETTINGS : 0;
    if (changes && (was_sweeping || dispatcher_params(dispatcher)->is_sweeping))
        changes |= CHANGE_SWEEP;
    if (frame)
        receiver_adopt_frame(dispatcher->receiver, frame);
    announce(dispatcher, changes | refresh_status(dispatcher));
    if (frame)
        distribute(dispatcher, FFT_STREAM_MAIN, frame);
}

bool dispatcher_refuse_remote(const struct dispatcher *dispatcher, const char *what,
                              struct error *err)
{
    const struct remote_state *remote = receiver_remote(dispatcher->receiver);
    return !remote ||
           error_set(err, ERROR_CONFLICT,
                     "this receiver is a remote site, whose samples stay there; for %s, use the "
                     "site's own page%s%s",
                     what, *remote->page_url ? ": " : "", remote->page_url);
}

static void on_tick(uv_timer_t *tick)
{
    struct dispatcher *dispatcher = tick->data;
    unsigned changes = CHANGE_TICK | refresh_status(dispatcher);
    if (dispatcher->status.params.is_sweeping && dispatcher->status.source.state == SOURCE_RUNNING)
        changes |= CHANGE_SWEEP;
    if (dispatcher->status.samples_dropped != dispatcher->announced_dropped)
        changes |= CHANGE_STATUS;
    dispatcher->announced_dropped = dispatcher->status.samples_dropped;
    const struct source_status *source = &dispatcher->status.source;
    const double headroom_step_db = 2;
    if (source->is_radio && !isnan(source->levels.headroom_db) &&
        !(fabs(source->levels.headroom_db - dispatcher->announced_headroom_db) <
          headroom_step_db)) {
        changes |= CHANGE_LEVELS;
        dispatcher->announced_headroom_db = source->levels.headroom_db;
    }
    announce(dispatcher, changes);
}

static void wake_from_any_thread(void *context)
{
    struct dispatcher *dispatcher = context;
    uv_async_send(&dispatcher->wake);
}

struct dispatcher *dispatcher_create(uv_loop_t *loop, const struct receiver_settings *settings,
                                     const char *state_dir, struct error *err)
{
    struct receiver *receiver = receiver_create(settings, err);
    if (!receiver)
        return NULL;
    struct dispatcher *dispatcher = g_new0(struct dispatcher, 1);
    dispatcher->receiver = receiver;
    dispatcher->settings = settings;
    dispatcher->id = g_strdup(settings->id);
    if (receiver_is_archive(receiver))
        dispatcher->folder = folders_find_archive(state_dir, settings->id);
    if (!dispatcher->folder)
        dispatcher->folder = folders_path(state_dir, settings->id, settings->source);
    saved_calibration_load(&dispatcher->calibration, dispatcher->folder);
    receiver_restore_calibration(receiver, dispatcher->calibration.value);
    uv_async_init(loop, &dispatcher->wake, on_wake);
    uv_timer_init(loop, &dispatcher->tick);
    dispatcher->wake.data = dispatcher->tick.data = dispatcher;
    dispatcher->has_announced_sweep = dispatcher_params(dispatcher)->is_sweeping;
    refresh_status(dispatcher);
    return dispatcher;
}

bool dispatcher_start(struct dispatcher *dispatcher, const struct opencl_context *opencl,
                      struct error *err)
{
    uv_timer_start(&dispatcher->tick, on_tick, TICK_MS, TICK_MS);
    return receiver_start(dispatcher->receiver, opencl, wake_from_any_thread, dispatcher, err);
}

void dispatcher_close(struct dispatcher *dispatcher)
{
    uv_close((uv_handle_t *)&dispatcher->wake, NULL);
    uv_close((uv_handle_t *)&dispatcher->tick, NULL);
}

void dispatcher_destroy(struct dispatcher *dispatcher)
{
    receiver_destroy(dispatcher->receiver);
    for (enum fft_stream stream = FFT_STREAM_MAIN; stream < FFT_STREAM_COUNT; stream++)
        frame_unref(dispatcher->latest[stream]);
    g_free(dispatcher->id);
    g_free(dispatcher->folder);
    g_free(dispatcher->calibration.path);
    g_free(dispatcher);
}

double dispatcher_quota_bytes(const struct dispatcher *dispatcher, double quota_mb)
{
    const double unlimited_bytes = 1e18;
    return receiver_is_archive(dispatcher->receiver) ? unlimited_bytes : quota_mb * 1e6;
}

const char *dispatcher_id(const struct dispatcher *dispatcher)
{
    return dispatcher->id;
}

const char *dispatcher_folder(const struct dispatcher *dispatcher)
{
    return dispatcher->folder;
}

const struct receiver_settings *dispatcher_settings(const struct dispatcher *dispatcher)
{
    return dispatcher->settings;
}

void dispatcher_set_settings(struct dispatcher *dispatcher,
                             const struct receiver_settings *settings)
{
    dispatcher->settings = settings;
}

struct receiver *dispatcher_receiver(const struct dispatcher *dispatcher)
{
    return dispatcher->receiver;
}

const struct spectrum_params *dispatcher_params(const struct dispatcher *dispatcher)
{
    return receiver_params(dispatcher->receiver);
}

const struct receiver_status *dispatcher_status(const struct dispatcher *dispatcher)
{
    return &dispatcher->status;
}

struct frame *dispatcher_latest(const struct dispatcher *dispatcher, enum fft_stream stream)
{
    struct frame *frame = dispatcher->latest[stream];
    const struct source_status *source = &dispatcher->status.source;
    if (!frame || source->state == SOURCE_ENDED)
        return frame;
    bool is_cut_off =
        source->state == SOURCE_WAITING || (source->state == SOURCE_STALLED && source->is_radio);
    is_cut_off |= receiver_remote(dispatcher->receiver) && source->state != SOURCE_RUNNING;
    return !is_cut_off && frame->info.generation == dispatcher_params(dispatcher)->tuning.generation
               ? frame
               : NULL;
}

void dispatcher_subscribe(struct dispatcher *dispatcher, enum fft_stream stream,
                          struct subscriber *subscriber)
{
    subscriber->dispatcher = dispatcher;
    subscriber->fft_stream = stream;
    subscriber->link = (GList){.data = subscriber};
    g_queue_push_tail_link(&dispatcher->subscribers[stream], &subscriber->link);
    if (dispatcher->subscribers[stream].length == 1)
        receiver_want_stream(dispatcher->receiver, stream, true);
}

void dispatcher_unsubscribe(struct subscriber *subscriber)
{
    struct dispatcher *dispatcher = g_steal_pointer(&subscriber->dispatcher);
    if (!dispatcher)
        return;
    if (dispatcher->next_to_call == &subscriber->link)
        advance(dispatcher);
    g_queue_unlink(&dispatcher->subscribers[subscriber->fft_stream], &subscriber->link);
    if (dispatcher->subscribers[subscriber->fft_stream].length == 0)
        receiver_want_stream(dispatcher->receiver, subscriber->fft_stream, false);
}

void dispatcher_announce_settings(struct dispatcher *dispatcher)
{
    bool concerns_sweep =
        dispatcher->has_announced_sweep || dispatcher_params(dispatcher)->is_sweeping;
    dispatcher->has_announced_sweep = dispatcher_params(dispatcher)->is_sweeping;
    announce(dispatcher,
             CHANGE_SETTINGS | (concerns_sweep ? CHANGE_SWEEP : 0) | refresh_status(dispatcher));
}

void dispatcher_touch(struct dispatcher *dispatcher, enum fft_stream stream)
{
    receiver_want_stream(dispatcher->receiver, stream, dispatcher->subscribers[stream].length > 0);
}

#include "features/emitters/from_history/from_history.h"

#include <malloc.h>

#include "app/feature.h"
#include "base/clock.h"
#include "base/worker.h"
#include "features/emitters/from_history/history_reader.h"
#include "features/emitters/from_history/steady_watch.h"
#include "features/events/events.h"
#include "features/history/recorder.h"

extern const struct feature history_feature;

/* A sweep is read soon after it begins, then ever less often, and for a small share of the time. */
static const double shortest_pause_s = 5, longest_pause_s = 120, pause_per_work = 50;
static const double save_period_s = 3600;

struct from_history {
    struct dispatcher *dispatcher;
    struct recorder *recorder;
    struct subscriber subscriber;
    struct steady_watch *steady;

    struct worker worker;
    double due_s, pause_s, saved_s; /* monotonic */
    bool has_unread;
    struct history_summary known;
    uint64_t generation;

    /* The worker's, while it is not done. */
    atomic_bool is_done;
    struct history_reader *reader;
    GPtrArray *recent;
    bool is_sweeping, saves, has_read;
    double work_s;
};

static void read_history(void *context)
{
    struct from_history *part = context;
    struct history_source source = {dispatcher_folder(part->dispatcher), part->recent,
                                    &part->worker.is_stopping};
    if (part->saves)
        history_reader_save(part->reader);
    part->has_read = history_reader_run(part->reader, &source, part->is_sweeping, clock_utc_s());
    malloc_trim(0);
    part->work_s = clock_thread_cpu_s();
}

static void run(void *context)
{
    run_low_priority(read_history, context);
    ((struct from_history *)context)->is_done = true;
}

static void start_reading(struct from_history *part, bool is_sweeping)
{
    part->recent = recorder_recent(part->recorder);
    part->is_sweeping = is_sweeping;
    part->saves = clock_monotonic_s() > part->saved_s + save_period_s;
    part->saved_s = part->saves ? clock_monotonic_s() : part->saved_s;
    part->has_unread = is_sweeping; /* its last rows, once it has ended */
    part->is_done = false;
    if (!worker_start(&part->worker, "emitters", run, part, &(struct error){0}))
        part->is_done = true;
}

static void end_reading(struct from_history *part)
{
    worker_join(&part->worker);
    g_clear_pointer(&part->recent, g_ptr_array_unref);
    part->pause_s = fmin(part->pause_s * (part->has_read ? 1.5 : 1.1), longest_pause_s);
    double work_s = part->is_sweeping ? fmin(part->work_s, 20) : 0;
    part->due_s = clock_monotonic_s() + fmax(part->pause_s, pause_per_work * work_s);
}

/* A history that grows while nothing is recorded has had an import. */
static void notice_imports(struct from_history *part)
{
    struct history_summary summary = history_writer_status(part->recorder->writer).summary;
    bool is_recording = part->recorder->is_on;
    if (summary.from_s < part->known.from_s ||
        (!is_recording && (summary.to_s > part->known.to_s || summary.bytes > part->known.bytes))) {
        part->has_unread = true;
        part->due_s = fmin(part->due_s, clock_monotonic_s() + shortest_pause_s);
    }
    part->known = summary;
}

static void on_change(void *context, unsigned changes)
{
    struct from_history *part = context;
    const struct spectrum_params *params = dispatcher_params(part->dispatcher);
    if (!(changes & CHANGE_TICK))
        return;
    if (part->recent && part->is_done)
        end_reading(part);
    notice_imports(part);
    bool is_sweeping = params->is_sweeping && part->recorder->has_frames;
    if (is_sweeping && params->tuning.generation != part->generation) {
        part->generation = params->tuning.generation;
        part->pause_s = shortest_pause_s;
        part->due_s = fmin(part->due_s, clock_monotonic_s() + shortest_pause_s);
    }
    if (!part->recent && (is_sweeping || part->has_unread) && clock_monotonic_s() >= part->due_s)
        start_reading(part, is_sweeping);
}

/* A receiver with neither history nor events writes nothing to disk. */
static void on_frame(void *context, struct frame *frame)
{
    const struct from_history *part = context;
    const struct event_settings *settings =
        receiver_settings_of(dispatcher_settings(part->dispatcher), &event_setting_group);
    if (!dispatcher_params(part->dispatcher)->is_sweeping &&
        (part->recorder->is_on || settings->events))
        steady_watch_add(part->steady, &frame->info, frame->mean);
}

struct from_history *from_history_open(const struct app *app, struct dispatcher *dispatcher,
                                       struct inventory *inventory)
{
    struct from_history *part = g_new(struct from_history, 1);
    *part = (struct from_history){
        .dispatcher = dispatcher,
        .recorder = feature_state(app, &history_feature, dispatcher),
        .subscriber = {on_frame, on_change, part, .dispatcher = NULL},
        .steady = steady_watch_create(inventory, true),
        .pause_s = shortest_pause_s,
        .saved_s = clock_monotonic_s(),
        .known = {NAN, NAN, .bytes = 0},
        .reader = history_reader_create(inventory, dispatcher_folder(dispatcher))};
    /* A site sends its own emitters. */
    if (!receiver_remote(dispatcher_receiver(dispatcher))) {
        dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &part->subscriber);
        start_reading(part, false);
    }
    return part;
}

void from_history_stop(struct from_history *part)
{
    dispatcher_unsubscribe(&part->subscriber);
    end_reading(part);
}

void from_history_close(struct from_history *part)
{
    history_reader_save(part->reader);
    history_reader_destroy(part->reader);
    steady_watch_destroy(part->steady);
    g_free(part);
}

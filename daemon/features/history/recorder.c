#include "features/history/recorder.h"

#include <math.h>

#include "base/clock.h"

static const double min_step_s = 2;
/* A machine without a clock of its own has mostly heard from a time server by then. */
static const double boot_period_s = 600;

/* Counts the time asleep too, so that waking up is no step. */
static double uptime_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Accepts NULL. */
static void write_row(struct recorder *recorder, struct history_row *row)
{
    if (row)
        history_writer_add(recorder->writer, row, clock_monotonic_s() - recorder->row_began_s);
}

static void begin_run(struct recorder *recorder, double forward_s)
{
    struct row_accumulator *accumulator = &recorder->accumulator;
    write_row(recorder, row_accumulator_take(accumulator));
    double before_s = (double)accumulator->step.forward_s;
    accumulator->step =
        (struct clock_step){accumulator->run, llround(forward_s), recorder->follows_boot,
                            fabs(before_s + forward_s) < fabs(before_s) / 2};
    accumulator->run = 1 + ((int64_t)g_random_int() << 30 ^ g_random_int());
    recorder->follows_boot = uptime_s() < boot_period_s;
    recorder->boot_s = clock_utc_s() - uptime_s();
}

/* Frames that were labelled before a step still arrive after it, and seem late or early by as much.
 */
static void follow_clock(struct recorder *recorder, const struct frame_info *info)
{
    double now_s = clock_utc_s(), lag_s = now_s - info->time_s - info->duration_s;
    double step_s = now_s - uptime_s() - recorder->boot_s;
    if (recorder->accumulator.run == 0) {
        begin_run(recorder, 0);
    } else if (info->time_s < recorder->last_frame_s - 0.5) {
        begin_run(recorder, step_s <= -min_step_s ? step_s : 0);
    } else if (fabs(step_s) < min_step_s) {
        recorder->boot_s += step_s;
        recorder->lag_s = lag_s;
    } else if ((lag_s - recorder->lag_s) / step_s < 0.5 &&
               info->time_s > recorder->last_frame_s + step_s / 2) {
        begin_run(recorder, step_s);
    }
    recorder->last_frame_s = info->time_s;
}

static void on_part(void *context, const struct frame *part)
{
    struct recorder *recorder = context;
    row_accumulator_add_part(&recorder->accumulator, part); /* no other thread uses the meter */
}

static void on_frame(void *context, const struct frame *frame)
{
    struct recorder *recorder = context;
    struct row_accumulator *accumulator = &recorder->accumulator;
    bool has_frame = frame && recorder->is_on;
    recorder->has_frames = has_frame;
    pthread_mutex_lock(&recorder->mutex);
    if (has_frame) {
        follow_clock(recorder, &frame->info);
        bool had_row = accumulator->time.observed_s > 0;
        struct history_row *finished = row_accumulator_add(accumulator, frame);
        write_row(recorder, finished);
        if (finished || !had_row)
            recorder->row_began_s = clock_monotonic_s() - frame->info.duration_s;
    }
    if (!has_frame || frame->info.duration_s >= 1)
        write_row(recorder, row_accumulator_take(accumulator));
    pthread_mutex_unlock(&recorder->mutex);
}

bool recorder_open(struct recorder *recorder, struct dispatcher *dispatcher, struct error *err)
{
    recorder->dispatcher = dispatcher;
    recorder->writer =
        history_writer_create(dispatcher_folder(dispatcher), recorder->quota_bytes, err);
    if (recorder->writer)
        receiver_add_frame_sink(dispatcher_receiver(dispatcher),
                                (struct frame_sink){on_frame, recorder, on_part, &recorder->is_on});
    return recorder->writer != NULL;
}

void recorder_close(struct recorder *recorder)
{
    on_frame(recorder, NULL);
    g_clear_pointer(&recorder->writer, history_writer_destroy);
    row_accumulator_free(&recorder->accumulator);
}

GPtrArray *recorder_recent(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->mutex);
    GPtrArray *rows = history_writer_recent(recorder->writer);
    struct history_row *unfinished = row_accumulator_peek(&recorder->accumulator);
    pthread_mutex_unlock(&recorder->mutex);
    if (unfinished)
        g_ptr_array_add(rows, unfinished);
    return rows;
}

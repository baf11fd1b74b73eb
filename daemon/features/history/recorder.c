#include "features/history/recorder.h"

#include "base/clock.h"

/* Accepts NULL. */
static void write_row(struct recorder *recorder, struct history_row *row)
{
    if (row)
        history_writer_add(recorder->writer, row, clock_monotonic_s() - recorder->row_began_s);
}

static void on_frame(void *context, const struct frame *frame)
{
    struct recorder *recorder = context;
    struct row_accumulator *accumulator = &recorder->accumulator;
    bool has_frame = frame && recorder->is_on;
    recorder->has_frames = has_frame;
    pthread_mutex_lock(&recorder->mutex);
    if (has_frame) {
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
                                (struct frame_sink){on_frame, recorder});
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

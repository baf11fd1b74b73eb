#include "features/history/recorder.h"

#include "base/clock.h"
#include "features/history/store/row_accumulator.h"

struct journal {
    struct dispatcher *dispatcher;
    struct subscriber listener;
    struct history_writer *history_writer;
    struct row_accumulator row_accumulator;
    double row_began_s, last_frame_s; /* monotonic */
};

static const struct history_settings *values_of(const struct journal *journal)
{
    return receiver_settings_of(dispatcher_settings(journal->dispatcher), &history_setting_group);
}

const char *journal_id(const struct journal *journal)
{
    return dispatcher_id(journal->dispatcher);
}

const char *journal_folder(const struct journal *journal)
{
    return dispatcher_folder(journal->dispatcher);
}

bool journal_is_on(const struct journal *journal)
{
    return values_of(journal)->history &&
           receiver_has_source(dispatcher_receiver(journal->dispatcher));
}

int64_t journal_quota_bytes(const struct journal *journal)
{
    return (int64_t)(values_of(journal)->history_quota_mb * 1e6);
}

/* Accepts NULL. */
static void hand_over(struct journal *journal, struct history_row *row)
{
    if (row)
        history_writer_add(journal->history_writer, row,
                           clock_monotonic_s() - journal->row_began_s);
}

static void on_frame(void *context, struct frame *frame)
{
    struct journal *journal = context;
    if (!journal_is_on(journal))
        return;
    bool had_row = journal->row_accumulator.time.observed_s > 0;
    struct history_row *finished = row_accumulator_add(&journal->row_accumulator, frame);
    hand_over(journal, finished);
    journal->last_frame_s = clock_monotonic_s();
    if (finished || !had_row)
        journal->row_began_s = journal->last_frame_s - frame->info.duration_s;
    if (frame->info.duration_s >= 1)
        hand_over(journal, row_accumulator_take(&journal->row_accumulator));
}

static void on_change(void *context, unsigned changes)
{
    struct journal *journal = context;
    if (changes & CHANGE_SETTINGS)
        history_writer_set_quota(journal->history_writer, journal_quota_bytes(journal));
    if (clock_monotonic_s() - journal->last_frame_s > 1) /* no frame has come to end the row */
        hand_over(journal, row_accumulator_take(&journal->row_accumulator));
}

struct journal *journal_create(struct dispatcher *dispatcher, struct error *err)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){
        .dispatcher = dispatcher,
        .listener = {.on_frame = on_frame, .on_change = on_change, .context = journal}};
    journal->history_writer =
        history_writer_create(journal_folder(journal), journal_quota_bytes(journal), err);
    if (journal->history_writer)
        dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &journal->listener);
    else
        g_clear_pointer(&journal, journal_destroy);
    return journal;
}

void journal_destroy(struct journal *journal)
{
    dispatcher_unsubscribe(&journal->listener);
    hand_over(journal, row_accumulator_take(&journal->row_accumulator));
    history_writer_destroy(journal->history_writer);
    row_accumulator_free(&journal->row_accumulator);
    g_free(journal);
}

struct history_writer_status journal_status(const struct journal *journal)
{
    return history_writer_status(journal->history_writer);
}

GPtrArray *journal_recent(const struct journal *journal)
{
    GPtrArray *rows = history_writer_recent(journal->history_writer);
    struct history_row *unfinished = row_accumulator_peek(&journal->row_accumulator);
    if (unfinished)
        g_ptr_array_add(rows, unfinished);
    return rows;
}

#include "features/history/recorder.h"

#include "base/clock.h"
#include "features/history/store/row_accumulator.h"
#include "settings/folders.h"

struct journal {
    struct station *station;
    size_t index;
    char *folder;
    struct hub_listener listener;
    struct scribe *scribe;
    struct gatherer gatherer;
    double row_began_s, last_frame_s; /* monotonic */
};

static const struct receiver_settings *settings_of(const struct journal *journal)
{
    return &station_settings(journal->station)->receivers[journal->index];
}

const char *journal_id(const struct journal *journal)
{
    return settings_of(journal)->id;
}

const char *journal_folder(const struct journal *journal)
{
    return journal->folder;
}

bool journal_is_on(const struct journal *journal)
{
    return settings_of(journal)->history &&
           !receiver_is_archive(hub_receiver(station_hub(journal->station, journal->index)));
}

int64_t journal_quota_bytes(const struct journal *journal)
{
    return (int64_t)(settings_of(journal)->history_quota_mb * 1e6);
}

/* Accepts NULL. */
static void hand_over(struct journal *journal, struct history_row *row)
{
    if (row)
        scribe_add(journal->scribe, row, clock_monotonic_s() - journal->row_began_s);
}

static void on_frame(void *context, struct frame *frame)
{
    struct journal *journal = context;
    if (!journal_is_on(journal))
        return;
    bool had_row = journal->gatherer.time.observed_s > 0;
    struct history_row *finished = gatherer_add(&journal->gatherer, frame);
    hand_over(journal, finished);
    journal->last_frame_s = clock_monotonic_s();
    if (finished || !had_row)
        journal->row_began_s = journal->last_frame_s - frame->info.duration_s;
    if (frame->info.duration_s >= 1)
        hand_over(journal, gatherer_take(&journal->gatherer));
}

static void on_news(void *context, unsigned news)
{
    struct journal *journal = context;
    if (news & HUB_SETTINGS)
        scribe_set_quota(journal->scribe, journal_quota_bytes(journal));
    if (clock_monotonic_s() - journal->last_frame_s > 1) /* no frame has come to end the row */
        hand_over(journal, gatherer_take(&journal->gatherer));
}

struct journal *journal_create(struct station *station, size_t index, struct error *err)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){
        .station = station,
        .index = index,
        .listener = {.on_frame = on_frame, .on_news = on_news, .context = journal}};
    journal->folder = folders_path(station_settings(station)->state_dir, journal_id(journal),
                                   settings_of(journal)->source);
    journal->scribe =
        scribe_create(journal_id(journal), journal->folder, journal_quota_bytes(journal), err);
    if (journal->scribe)
        hub_listen(station_hub(station, index), LANE_MAIN, &journal->listener);
    else
        g_clear_pointer(&journal, journal_destroy);
    return journal;
}

void journal_destroy(struct journal *journal)
{
    hub_unlisten(&journal->listener);
    hand_over(journal, gatherer_take(&journal->gatherer));
    scribe_destroy(journal->scribe);
    gatherer_free(&journal->gatherer);
    g_free(journal->folder);
    g_free(journal);
}

struct scribe_status journal_status(const struct journal *journal)
{
    return scribe_status(journal->scribe);
}

GPtrArray *journal_recent(const struct journal *journal)
{
    GPtrArray *rows = scribe_recent(journal->scribe);
    struct history_row *unfinished = gatherer_peek(&journal->gatherer);
    if (unfinished)
        g_ptr_array_add(rows, unfinished);
    return rows;
}

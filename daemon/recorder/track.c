#include "recorder/track.h"

#include "base/clock.h"
#include "history/gatherer.h"
#include "settings/folders.h"

struct track {
    struct station *station;
    size_t index;
    char *folder;
    struct hub_listener listener;
    struct scribe *scribe;
    struct gatherer gatherer;
    double row_began_s, last_frame_s; /* monotonic */
};

static const struct receiver_settings *settings_of(const struct track *track)
{
    return &station_settings(track->station)->receivers[track->index];
}

const char *track_id(const struct track *track)
{
    return settings_of(track)->id;
}

const char *track_folder(const struct track *track)
{
    return track->folder;
}

bool track_is_on(const struct track *track)
{
    return settings_of(track)->history &&
           !receiver_is_archive(hub_receiver(station_hub(track->station, track->index)));
}

int64_t track_quota_bytes(const struct track *track)
{
    return (int64_t)(settings_of(track)->history_quota_mb * 1e6);
}

/* Accepts NULL. */
static void hand_over(struct track *track, struct history_row *row)
{
    if (row)
        scribe_add(track->scribe, row, clock_monotonic_s() - track->row_began_s);
}

static void on_frame(void *context, struct frame *frame)
{
    struct track *track = context;
    if (!track_is_on(track))
        return;
    bool had_row = track->gatherer.time.observed_s > 0;
    struct history_row *finished = gatherer_add(&track->gatherer, frame);
    hand_over(track, finished);
    track->last_frame_s = clock_monotonic_s();
    if (finished || !had_row)
        track->row_began_s = track->last_frame_s - frame->info.duration_s;
    if (frame->info.duration_s >= 1)
        hand_over(track, gatherer_take(&track->gatherer));
}

static void on_news(void *context, unsigned news)
{
    struct track *track = context;
    if (news & HUB_SETTINGS)
        scribe_set_quota(track->scribe, track_quota_bytes(track));
    if (clock_monotonic_s() - track->last_frame_s > 1) /* no frame has come to end the row */
        hand_over(track, gatherer_take(&track->gatherer));
}

struct track *track_create(struct station *station, size_t index, struct error *err)
{
    struct track *track = g_new(struct track, 1);
    *track =
        (struct track){.station = station,
                       .index = index,
                       .listener = {.on_frame = on_frame, .on_news = on_news, .context = track}};
    track->folder = folders_path(station_settings(station)->state_dir, track_id(track),
                                 settings_of(track)->source);
    track->scribe = scribe_create(track_id(track), track->folder, track_quota_bytes(track), err);
    if (track->scribe)
        hub_listen(station_hub(station, index), LANE_MAIN, &track->listener);
    else
        g_clear_pointer(&track, track_destroy);
    return track;
}

void track_destroy(struct track *track)
{
    hub_unlisten(&track->listener);
    hand_over(track, gatherer_take(&track->gatherer));
    scribe_destroy(track->scribe);
    gatherer_free(&track->gatherer);
    g_free(track->folder);
    g_free(track);
}

struct scribe_status track_status(const struct track *track)
{
    return scribe_status(track->scribe);
}

GPtrArray *track_recent(const struct track *track)
{
    GPtrArray *rows = scribe_recent(track->scribe);
    struct history_row *unfinished = gatherer_peek(&track->gatherer);
    if (unfinished)
        g_ptr_array_add(rows, unfinished);
    return rows;
}

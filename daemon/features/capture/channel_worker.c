#include "features/capture/channel_worker.h"

#include "base/clock.h"
#include "base/worker.h"
#include "features/capture/channel_plan.h"
#include "features/capture/channel_writer.h"

enum {
    /* Of one channel, before the next has its turn. */
    TURN_SAMPLES = 1 << 19
};

/* Writing begins when an event's band is well measured, or the ring allows no more waiting. */
static const double max_age_share = 0.6, wake_share = 0.05;
static const double stalled_after_s = 2, max_closing_s = 0.5;
/* Channels that are still being written may take this much of the quota, and a tar header holds a
 * size under 8 GiB. */
static const double max_quota_share = 0.5, max_bytes = 7e9;

struct channel_worker {
    struct channel_worker_config config;
    struct worker thread;

    /* The thread's own. */
    struct ring_cursor cursor; /* only to be woken by */
    struct channel_cutter *cutter;

    pthread_mutex_t mutex; /* also makes each change of the plan one with the ring's hold */
    struct channel_plan plan;
    uint64_t settled_sample;
    bool is_started, is_closed;
};

static uint64_t share_of_ring(const struct channel_worker *worker, double share)
{
    return (uint64_t)(share * (double)ring_capacity(worker->config.ring));
}

/* A pipe can outrun any disk, so it is held back. Call with the mutex held. */
static void hold_samples(struct channel_worker *worker)
{
    uint64_t first = RING_NO_HOLD;
    for (const GList *link = worker->plan.channels.head; link; link = link->next) {
        const struct planned_capture *capture = &((struct planned_channel *)link->data)->capture;
        first = MIN(first, MAX(capture->first_sample, capture->written_sample));
    }
    ring_hold(worker->config.ring, worker, first);
}

/* Whether no more can join it, or the ring allows no more waiting for that. */
static bool is_complete(const struct channel_worker *worker, const struct planned_capture *capture,
                        const struct ring_extent *extent)
{
    if (worker_is_stopping(&worker->thread) ||
        (extent->has_ended && worker->settled_sample == UINT64_MAX))
        return true;
    if (planned_capture_is_growing(capture))
        return false;
    if (!extent->has_ended && clock_monotonic_s() >= extent->written_s + stalled_after_s)
        return true;
    return extent->next_sample >= capture->end_sample &&
           (worker->settled_sample >= capture->end_sample + capture->wait_samples ||
            extent->next_sample >= capture->end_sample + share_of_ring(worker, max_age_share));
}

static bool is_due(const struct channel_worker *worker, const struct planned_channel *channel,
                   const struct ring_extent *extent)
{
    const struct planned_capture *capture = &channel->capture;
    if (capture->is_closed)
        return true;
    if (capture->written_sample)
        return capture->written_sample < MIN(capture->end_sample, extent->next_sample);
    return planned_channel_is_measured(channel) ||
           extent->next_sample >= capture->first_sample + share_of_ring(worker, max_age_share);
}

static bool open_writer(struct channel_worker *worker, struct planned_channel *channel,
                        const struct planned_channel *plan, double rate_hz, struct error *err)
{
    const struct channel_worker_config *config = &worker->config;
    if (!worker->cutter && !(worker->cutter = channel_cutter_create(config->opencl, err)))
        return false;
    struct ring_cut_request request = {plan->capture.first_sample, plan->events_start,
                                       plan->centre_hz, plan->bandwidth_hz, rate_hz};
    channel->writer = channel_writer_open(worker->cutter, config->ring, config->dir, &request, err);
    return channel->writer ||
           error_set(err, err->code,
                     "an event's samples were overwritten before they could be saved; raise "
                     "rewind_s");
}

/* The capture is closed, so only its waiters change. */
static bool save(struct channel_worker *worker, const struct planned_channel *channel,
                 uint64_t end_sample, struct error *err)
{
    const struct planned_capture *capture = &channel->capture;
    g_autofree struct iq_capture_note *notes = planned_capture_notes(capture);
    g_autofree char *hardware = NULL, *description = NULL;
    worker->config.describe(worker->config.context, capture->number, &hardware, &description);
    struct iq_capture about = {
        .notes = notes, .note_count = capture->members->len, hardware, description};
    return channel_writer_finish(channel->writer, end_sample, capture->number, &about, err);
}

static void remove_channel(struct channel_worker *worker, struct planned_channel *channel,
                           bool is_saved)
{
    channel_writer_destroy(channel->writer);
    pthread_mutex_lock(&worker->mutex);
    GArray *waiters = channel->capture.waiters;
    channel_plan_remove(&worker->plan, channel);
    hold_samples(worker);
    pthread_mutex_unlock(&worker->mutex);
    capture_waiters_call(waiters, is_saved);
}

static bool is_out_of_room(const struct channel_worker *worker)
{
    struct capture_dir_status dir = capture_dir_get_status(worker->config.dir);
    return (double)dir.unfinished_bytes >= fmin(dir.quota_bytes * max_quota_share, max_bytes);
}

/* Writes a piece of it, or saves it. Returns whether there was anything to do. */
static bool serve(struct channel_worker *worker, struct planned_channel *channel,
                  const struct ring_extent *extent)
{
    struct planned_capture *capture = &channel->capture;
    pthread_mutex_lock(&worker->mutex);
    capture->is_closed = capture->is_closed || is_complete(worker, capture, extent);
    bool has_work = is_due(worker, channel, extent);
    if (has_work)
        capture->written_sample = MAX(MAX(capture->written_sample, capture->first_sample), 1);
    struct planned_channel plan = *channel;
    double rate_hz = planned_channel_rate_hz(channel);
    pthread_mutex_unlock(&worker->mutex);
    if (!has_work)
        return false;

    struct error err;
    uint64_t end = MIN(plan.capture.end_sample, extent->next_sample);
    uint64_t next = MIN(end, plan.capture.written_sample + TURN_SAMPLES);
    bool ok = (channel->writer || open_writer(worker, channel, &plan, rate_hz, &err)) &&
              channel_writer_advance(channel->writer, next, plan.events_end, &err);
    bool is_over = !ok || channel_writer_get_info(channel->writer)->has_ended ||
                   (plan.capture.is_closed && next == end);

    pthread_mutex_lock(&worker->mutex);
    capture->written_sample = MAX(capture->written_sample, next);
    /* The next request of an event under way tells it that it is cut short. */
    is_over = is_over || (planned_capture_is_growing(capture) && is_out_of_room(worker));
    capture->is_closed |= is_over;
    hold_samples(worker);
    pthread_mutex_unlock(&worker->mutex);
    if (is_over) {
        ok = ok && save(worker, channel, next, &err);
        worker->config.on_result(worker->config.context, ok ? NULL : &err);
        remove_channel(worker, channel, ok);
    }
    return true;
}

/* Gives each channel a turn, else waits until one may have work. Returns whether there were any. */
static bool step(struct channel_worker *worker)
{
    struct ring *ring = worker->config.ring;
    ring_seek(ring, &worker->cursor, 0);
    struct ring_extent extent = {0};
    ring_get_extent(ring, &extent);
    pthread_mutex_lock(&worker->mutex);
    g_autoptr(GList) channels = g_list_copy(worker->plan.channels.head);
    pthread_mutex_unlock(&worker->mutex);

    bool has_worked = false;
    for (const GList *link = channels; link; link = link->next)
        has_worked |= serve(worker, link->data, &extent);
    if (has_worked)
        return true;
    double stalled_at_s = extent.written_s + stalled_after_s;
    if (channels && !extent.has_ended)
        ring_request_wake(ring, &worker->cursor, share_of_ring(worker, wake_share));
    worker_wait(&worker->thread,
                channels && stalled_at_s > clock_monotonic_s() ? stalled_at_s : INFINITY);
    return channels != NULL;
}

static void run(void *context)
{
    struct channel_worker *worker = context;
    ring_attach(worker->config.ring, &worker->cursor);
    while (!worker_is_stopping(&worker->thread))
        step(worker);
    double deadline_s = clock_monotonic_s() + max_closing_s;
    while (clock_monotonic_s() < deadline_s && step(worker)) {
    }
    ring_detach(worker->config.ring, &worker->cursor);
}

struct channel_worker *channel_worker_create(const struct channel_worker_config *config)
{
    struct channel_worker *worker = g_new(struct channel_worker, 1);
    *worker = (struct channel_worker){.config = *config,
                                      .cursor = {.wake = worker_wake, .context = &worker->thread}};
    return worker;
}

void channel_worker_close(struct channel_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->is_closed = true;
    pthread_mutex_unlock(&worker->mutex);
    worker_join(&worker->thread);
}

void channel_worker_destroy(struct channel_worker *worker)
{
    channel_worker_close(worker);
    while (worker->plan.channels.length > 0)
        remove_channel(worker, g_queue_peek_head(&worker->plan.channels), false);
    channel_cutter_destroy(worker->cutter);
    g_free(worker);
}

bool channel_worker_has(struct channel_worker *worker, uint64_t number)
{
    pthread_mutex_lock(&worker->mutex);
    bool has = channel_plan_find(&worker->plan, number) != NULL;
    pthread_mutex_unlock(&worker->mutex);
    return has;
}

uint64_t channel_worker_add(struct channel_worker *worker, const struct capture_request *request,
                            uint64_t oldest_sample, bool *is_truncated)
{
    struct error ignored;
    pthread_mutex_lock(&worker->mutex);
    if (!worker->is_started && !worker->is_closed)
        worker->is_started = worker_start(&worker->thread, "channels", run, worker, &ignored);
    worker->plan.oldest_sample = oldest_sample;
    *is_truncated = false;
    uint64_t number =
        worker->is_started ? channel_plan_add(&worker->plan, request, is_truncated) : 0;
    hold_samples(worker);
    pthread_mutex_unlock(&worker->mutex);
    worker_wake(&worker->thread);
    return number;
}

void channel_worker_settle(struct channel_worker *worker, uint64_t settled)
{
    pthread_mutex_lock(&worker->mutex);
    worker->settled_sample = settled;
    if (worker->plan.channels.length > 0)
        worker_wake(&worker->thread);
    pthread_mutex_unlock(&worker->mutex);
}

bool channel_worker_notify(struct channel_worker *worker, uint64_t number,
                           struct capture_waiter waiter)
{
    pthread_mutex_lock(&worker->mutex);
    struct planned_channel *channel = channel_plan_find(&worker->plan, number);
    if (channel)
        planned_capture_add_waiter(&channel->capture, waiter);
    pthread_mutex_unlock(&worker->mutex);
    return channel != NULL;
}

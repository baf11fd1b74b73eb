/* The reader thread: runs a backend's stream, and labels what it delivers. */
#include <glib.h>
#include <math.h>

#include "base/clock.h"
#include "base/thread.h"
#include "source/arrivals.h"
#include "source/supervisor.h"

#define INTERRUPT_PERIOD_S 0.02

static void *run_reader(void *context)
{
    struct feed *feed = context;
    struct source *source = feed->source;
    struct error err = {0};
    bool ok = source->backend->stream(source->device, &feed->config, feed, &err);

    pthread_mutex_lock(&source->lock);
    feed->has_returned = true;
    feed->has_failed = !ok;
    feed->failure = err;
    pthread_cond_broadcast(&source->changed);
    pthread_mutex_unlock(&source->lock);
    return NULL;
}

bool feed_start(struct feed *feed, struct source *source, const struct source_config *config,
                uint64_t generation, struct error *err)
{
    if (source->backend->prepare)
        source->backend->prepare(source->device);
    *feed = (struct feed){
        .source = source,
        .config = *config,
        .tuning = {generation, config->format, config->frequency_hz, config->sample_rate_hz},
        .tuned_s = source->backend->tune ? clock_monotonic_s() : -INFINITY,
        .starts_run = true,
    };
    return thread_start(&feed->thread, "reader", run_reader, feed, err);
}

void feed_stop(struct feed *feed)
{
    struct source *source = feed->source;
    pthread_mutex_lock(&source->lock);
    feed->should_stop = true;
    pthread_cond_broadcast(&source->changed);
    while (!feed->has_returned) {
        /* librtlsdr forgets a cancellation that comes before it has started to stream. */
        if (source->backend->interrupt)
            source->backend->interrupt(source->device);
        clock_wait_until(&source->changed, &source->lock, clock_monotonic_s() + INTERRUPT_PERIOD_S);
    }
    pthread_mutex_unlock(&source->lock);
    pthread_join(feed->thread, NULL);
}

bool feed_wait_until(struct feed *feed, double deadline_s)
{
    struct source *source = feed->source;
    pthread_mutex_lock(&source->lock);
    while (!feed->should_stop && clock_wait_until(&source->changed, &source->lock, deadline_s)) {
    }
    bool goes_on = !feed->should_stop;
    pthread_mutex_unlock(&source->lock);
    return goes_on;
}

bool feed_should_stop(struct feed *feed)
{
    pthread_mutex_lock(&feed->source->lock);
    bool should_stop = feed->should_stop;
    pthread_mutex_unlock(&feed->source->lock);
    return should_stop;
}

bool feed_has_finished_hop(const struct feed *feed)
{
    return backend_is_hopping(&feed->config) && feed->hop_samples == feed->config.hops.samples;
}

/* Under the lock. A hop is only a few blocks long, so it starts and ends within a block. Its losses
 * are found late in any case, and wait for the next hop so as not to cut this one. */
static bool label_hop(struct feed *feed, const struct delivery *delivery, struct iq_block *block)
{
    double unsettled = ceil((feed->tuned_s - delivery->settled_s) * feed->tuning.sample_rate_hz);
    if (feed_has_finished_hop(feed) || !(unsettled < (double)delivery->count))
        return false;

    size_t first = (size_t)fmax(unsettled, 0);
    *block = (struct iq_block){
        .samples = (const char *)delivery->samples + first * iq_sample_bytes(feed->tuning.format),
        .count = MIN(delivery->count - first, feed->config.hops.samples - feed->hop_samples),
        .tuning = feed->tuning,
        .lost_before = feed->hop_samples == 0 ? feed->lost : 0,
        .starts_run = feed->hop_samples == 0,
    };
    feed->lost -= block->lost_before;
    feed->hop_samples += block->count;
    feed->has_delivered = true;
    if (feed_has_finished_hop(feed))
        pthread_cond_broadcast(&feed->source->changed);
    return true;
}

/* Under the lock. Returns false for samples that may be from before a retune. */
static bool label(struct feed *feed, const struct delivery *delivery, struct iq_block *block)
{
    struct source *source = feed->source;
    double now_s = clock_monotonic_s();
    if (source->had_outage && source->last_delivery_s > 0)
        feed->lost += (uint64_t)((now_s - source->last_delivery_s) * feed->tuning.sample_rate_hz);
    source->had_outage = false;
    source->last_delivery_s = now_s;
    feed->lost += delivery->lost_before;
    feed->silent_s = 0;
    if (backend_is_hopping(&feed->config))
        return delivery->count > 0 && label_hop(feed, delivery, block);
    if (delivery->settled_s < feed->tuned_s)
        return false;

    *block = (struct iq_block){
        .samples = delivery->samples,
        .count = delivery->count,
        .tuning = feed->tuning,
        .lost_before = feed->lost,
        .starts_run = feed->starts_run || feed->lost > 0,
    };
    feed->lost = 0;
    feed->starts_run = false;
    feed->has_delivered = true;
    return true;
}

void feed_deliver(struct feed *feed, const struct delivery *delivery)
{
    struct source *source = feed->source;
    struct iq_block block;
    pthread_mutex_lock(&source->lock);
    bool is_sound = label(feed, delivery, &block);
    bool was_running = source->state == SOURCE_RUNNING;
    feed->is_in_sink = is_sound;
    pthread_mutex_unlock(&source->lock);
    if (!is_sound)
        return;

    if (!was_running)
        source_set_state(source, SOURCE_RUNNING, "");
    pthread_mutex_lock(&source->sink_lock);
    if (source->sink.on_block)
        source->sink.on_block(source->sink.context, &block, source->backend->is_pipe);
    pthread_mutex_unlock(&source->sink_lock);

    pthread_mutex_lock(&source->lock);
    feed->is_in_sink = false;
    pthread_mutex_unlock(&source->lock);
}

void feed_deliver_timed(struct feed *feed, struct arrivals *arrivals, const void *samples,
                        size_t count, double settling_s)
{
    if (count == 0)
        return;
    struct sample_timing timing = arrivals_observe(arrivals, count, clock_monotonic_s());
    feed_deliver(feed,
                 &(struct delivery){samples, count, timing.lost, timing.taken_s - settling_s});
}

/* The reader thread: runs a backend's stream, and labels what it delivers. */
#include "base/clock.h"
#include "source/arrival_clock.h"
#include "source/supervisor.h"

#define INTERRUPT_PERIOD_S 0.004

static void run_reader(void *context)
{
    struct reader *reader = context;
    struct source *source = reader->source;
    reader->has_failed =
        !source->backend->stream(source->device, &reader->config, reader, &reader->failure);
    reader->has_returned = true;
    worker_wake(&source->supervisor);
}

void reader_set_tuning(struct reader *reader, const struct source_config *config,
                       uint64_t generation)
{
    bool has_gain = reader->source->capabilities.status.gain_count > 0;
    reader->tuning = (struct iq_tuning){generation,
                                        config->format,
                                        config->frequency_hz,
                                        config->sample_rate_hz,
                                        has_gain ? config->gain_db : NAN,
                                        NAN};
}

bool reader_start(struct reader *reader, struct source *source, const struct source_config *config,
                  uint64_t generation, struct error *err)
{
    if (source->backend->prepare)
        source->backend->prepare(source->device);
    *reader = (struct reader){
        .source = source,
        .config = *config,
        .tuned_s = source->backend->tune ? clock_monotonic_s() : -INFINITY,
        .starts_run = true,
    };
    reader_set_tuning(reader, config, generation);
    return worker_start(&reader->worker, "reader", run_reader, reader, err);
}

void reader_stop(struct reader *reader)
{
    struct source *source = reader->source;
    worker_stop(&reader->worker);
    /* librtlsdr forgets a cancellation that comes before it has started to stream. */
    while (source->backend->interrupt && !reader->has_returned) {
        source->backend->interrupt(source->device);
        clock_sleep_s(INTERRUPT_PERIOD_S);
    }
    worker_join(&reader->worker);
}

bool reader_wait_until(struct reader *reader, double deadline_s)
{
    return worker_sleep(&reader->worker, deadline_s);
}

bool reader_should_stop(struct reader *reader)
{
    return worker_is_stopping(&reader->worker);
}

bool reader_has_finished_hop(const struct reader *reader)
{
    return backend_is_hopping(&reader->config) &&
           reader->hop_samples == reader->config.hops.samples;
}

/* Under the lock. A hop is only a few blocks long, so it starts and ends within a block. Losses are
 * detected late in any case, so they are reported with the next hop and do not split this one. */
static bool label_hop(struct reader *reader, const struct delivery *delivery,
                      struct iq_block *block)
{
    double unsettled =
        ceil((reader->tuned_s - delivery->settled_s) * reader->tuning.sample_rate_hz);
    if (reader_has_finished_hop(reader) || !(unsettled < (double)delivery->count))
        return false;

    size_t first = (size_t)fmax(unsettled, 0);
    *block = (struct iq_block){
        .samples = (const char *)delivery->samples + first * iq_sample_bytes(reader->tuning.format),
        .count = MIN(delivery->count - first, reader->config.hops.samples - reader->hop_samples),
        .tuning = reader->tuning,
        .lost_before = reader->hop_samples == 0 ? reader->lost : 0,
        .starts_run = reader->hop_samples == 0,
    };
    reader->lost -= block->lost_before;
    reader->hop_samples += block->count;
    reader->has_delivered = true;
    if (reader_has_finished_hop(reader))
        worker_wake(&reader->source->supervisor);
    return true;
}

/* Under the lock. Returns false for samples that may be from before a retune. */
static bool label(struct reader *reader, const struct delivery *delivery, struct iq_block *block)
{
    struct source *source = reader->source;
    double now_s = clock_monotonic_s();
    if (source->had_outage && source->last_delivery_s > 0)
        reader->lost +=
            (uint64_t)((now_s - source->last_delivery_s) * reader->tuning.sample_rate_hz);
    source->had_outage = false;
    source->last_delivery_s = now_s;
    reader->lost += delivery->lost_before;
    reader->silent_s = 0;
    if (backend_is_hopping(&reader->config))
        return delivery->count > 0 && label_hop(reader, delivery, block);
    if (delivery->settled_s < reader->tuned_s)
        return false;

    *block = (struct iq_block){
        .samples = delivery->samples,
        .count = delivery->count,
        .tuning = reader->tuning,
        .lost_before = reader->lost,
        .starts_run = reader->starts_run || reader->lost > 0,
    };
    reader->lost = 0;
    reader->starts_run = false;
    reader->has_delivered = true;
    return true;
}

void reader_deliver(struct reader *reader, const struct delivery *delivery)
{
    struct source *source = reader->source;
    struct iq_block block;
    pthread_mutex_lock(&source->lock);
    bool is_valid = label(reader, delivery, &block);
    bool was_running = source->state == SOURCE_RUNNING;
    reader->is_in_sink = is_valid;
    pthread_mutex_unlock(&source->lock);
    if (!is_valid)
        return;

    if (!was_running)
        source_set_state(source, SOURCE_RUNNING, "");
    pthread_mutex_lock(&source->sink_lock);
    if (source->sink.on_block)
        source->sink.on_block(source->sink.context, &block, source->backend->is_pipe);
    pthread_mutex_unlock(&source->sink_lock);
    reader->is_in_sink = false;
}

void reader_deliver_timed(struct reader *reader, struct arrival_clock *clock, const void *samples,
                          size_t count, double settling_s)
{
    if (count == 0)
        return;
    struct sample_timing timing = arrival_clock_observe(clock, count, clock_monotonic_s());
    reader_deliver(reader,
                   &(struct delivery){samples, count, timing.lost, timing.taken_s - settling_s});
}

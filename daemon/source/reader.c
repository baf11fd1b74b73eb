/* The reader thread: runs a backend's stream, and labels what it delivers. */
#include <string.h>

#include "base/clock.h"
#include "base/iq_convert.h"
#include "base/level.h"
#include "source/arrival_clock.h"
#include "source/supervisor.h"

#define INTERRUPT_PERIOD_S 0.004
/* Less than a stall, and than a listener's patience. */
#define MAX_HELD_S 0.6

enum {
    PIECE_SAMPLES = 16384,
    MAX_HELD_BYTES = 32 << 20,
};

/* Its samples follow it. */
struct held_block {
    struct delivery delivery;
    double arrival_s;
};

static bool release_held(struct reader *reader, const struct sample_timing *timing);

static void run_reader(void *context)
{
    struct reader *reader = context;
    struct source *source = reader->source;
    reader->has_failed =
        !source->backend->stream(source->device, &reader->config, reader, &reader->failure);
    release_held(reader, &(struct sample_timing){0});
    reader->has_returned = true;
    worker_wake(&source->supervisor);
}

void reader_set_tuning(struct supervisor *supervisor)
{
    struct reader *reader = &supervisor->reader;
    const struct source_config *config = &supervisor->config;
    bool is_agc = config->gain_db == GAIN_AGC;
    reader->tuning = (struct iq_tuning){.generation = supervisor->generation,
                                        .format = config->format,
                                        .frequency_hz = config->frequency_hz,
                                        .sample_rate_hz = config->sample_rate_hz,
                                        .gain_db = is_agc ? NAN : config->gain_db,
                                        .calibration_db = NAN,
                                        .is_agc = is_agc,
                                        .hop_place = supervisor->hopping.place};
    reader->hop = supervisor->hopping.hop;
    reader->block_s = config->block_s;
    reader->is_probing = supervisor->automatic.needs_search;
    reader->starts_run |= reader->is_probing;
    if (backend_is_hopping(config))
        supervisor->hopping.place = HOP_WITHIN_SWEEP;
    supervisor->source->levels =
        (struct source_levels){.gain_db = reader->is_probing ? NAN : reader->tuning.gain_db,
                               .is_agc = is_agc,
                               .is_choosing_gain = reader->is_probing};
}

bool reader_start(struct supervisor *supervisor)
{
    struct source *source = supervisor->source;
    struct reader *reader = &supervisor->reader;
    if (source->backend->prepare)
        source->backend->prepare(source->device);
    *reader = (struct reader){
        .source = source,
        .config = supervisor->config,
        .tuned_s = source->backend->tune ? clock_raw_s() : -INFINITY,
        .starts_run = true,
    };
    pthread_mutex_lock(&source->lock);
    reader_set_tuning(supervisor);
    pthread_mutex_unlock(&source->lock);
    return worker_start(&reader->worker, "reader", run_reader, reader, &supervisor->err);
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

double reader_block_s(struct reader *reader)
{
    return reader->block_s;
}

bool reader_has_old_settings(struct reader *reader)
{
    pthread_mutex_lock(&reader->source->lock);
    bool is_old = reader->tuning.generation != reader->source->requested_generation;
    pthread_mutex_unlock(&reader->source->lock);
    return is_old;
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

/* Under the lock. Counts the time away, and drops what may be from before a retune. */
static struct iq_block take_settled(struct reader *reader, const struct delivery *delivery)
{
    struct source *source = reader->source;
    double now_s = clock_raw_s() - delivery->held_s, rate_hz = reader->tuning.sample_rate_hz;
    if (source->had_outage && source->last_delivery_s > 0)
        reader->lost += (uint64_t)fmax(
            (now_s - source->last_delivery_s) * rate_hz - (double)delivery->count, 1);
    source->had_outage = false;
    source->last_delivery_s = now_s;
    reader->lost += delivery->lost_before;
    reader->lost_within = MAX(reader->lost_within, delivery->lost_within);
    reader->silent_s = 0;

    double unsettled = ceil((reader->tuned_s - delivery->settled_s) * rate_hz);
    if (!(unsettled < (double)delivery->count) || delivery->count == 0)
        return (struct iq_block){0};
    size_t first = (size_t)fmax(unsettled, 0);
    reader->has_delivered = true;
    return (struct iq_block){.samples = (const char *)delivery->samples +
                                        first * iq_sample_bytes(reader->tuning.format),
                             .count = delivery->count - first,
                             .tuning = reader->tuning,
                             .held_s = delivery->held_s};
}

static const void *sample_at(const struct iq_block *block, size_t index)
{
    return (const char *)block->samples + index * iq_sample_bytes(block->tuning.format);
}

/* Under the lock. */
static void add_to_probe(struct reader *reader, const struct iq_block *block)
{
    struct probe *probe = &reader->probe;
    for (size_t done = 0; done < block->count && probe->samples_left > 0;) {
        const void *samples = sample_at(block, done);
        size_t count = MIN(block->count - done, PIECE_SAMPLES);
        double peak = iq_peak(block->tuning.format, samples, count);
        probe->peaks_dbfs[probe->pieces] = level_dbfs(peak * peak);
        probe->noises_dbfs[probe->pieces++] =
            gain_measure_noise_dbfs(block->tuning.format, samples, count);
        done += count;
        probe->samples_left -= probe->pieces < PROBE_MAX_PIECES ? MIN(count, probe->samples_left)
                                                                : probe->samples_left;
        if (probe->samples_left == 0)
            worker_wake(&reader->source->supervisor);
    }
}

/* Under the lock. A hop is only a few blocks long, so it ends within one. A loss is reported with
 * the next hop, and does not split this one. */
static void label(struct reader *reader, struct iq_block *block)
{
    bool is_hopping = backend_is_hopping(&reader->config);
    if (is_hopping)
        block->count = MIN(block->count, reader->config.hops.samples - reader->hop_samples);
    if (block->count == 0)
        return;
    if (!is_hopping || reader->starts_run) {
        block->lost_before = reader->lost;
        block->lost_within = reader->lost_within;
        block->starts_run = reader->starts_run || reader->lost > 0;
        reader->lost = reader->lost_within = 0;
    }
    reader->starts_run = false;
    reader->hop_samples += block->count;
    if (reader_has_finished_hop(reader))
        worker_wake(&reader->source->supervisor);
}

/* Finds the block's clipping, piece by piece so that it stays local, and tells the monitor. */
static void measure(struct reader *reader, struct iq_block *block, uint32_t hop)
{
    struct source *source = reader->source;
    const struct iq_tuning *tuning = &block->tuning;
    double now_s = clock_raw_s();
    bool wants_noise = false;
    for (size_t done = 0; done < block->count; done += PIECE_SAMPLES) {
        size_t count = MIN(block->count - done, PIECE_SAMPLES);
        float peak = iq_peak(tuning->format, sample_at(block, done), count);
        if (peak >= 1 && block->clipped_until == 0)
            block->clipped_from = done;
        if (peak >= 1)
            block->clipped_until = done + count;
        pthread_mutex_lock(&source->lock);
        /* The monitor may have been restarted for other hops since. */
        if (hop < source->monitor.hop_count && tuning->generation == source->requested_generation) {
            gain_monitor_add(&source->monitor, hop, peak, (double)count / tuning->sample_rate_hz,
                             now_s);
            wants_noise =
                !isnan(tuning->gain_db) && gain_monitor_wants_noise(&source->monitor, now_s);
        }
        pthread_mutex_unlock(&source->lock);
    }
    if (!wants_noise)
        return;
    double noise_dbfs = gain_measure_noise_dbfs(tuning->format, block->samples, block->count);
    pthread_mutex_lock(&source->lock);
    if (tuning->generation == source->requested_generation)
        gain_monitor_add_noise(&source->monitor, noise_dbfs, now_s);
    pthread_mutex_unlock(&source->lock);
}

void reader_deliver(struct reader *reader, const struct delivery *delivery)
{
    struct source *source = reader->source;
    pthread_mutex_lock(&source->lock);
    struct iq_block block = take_settled(reader, delivery);
    if (reader->is_probing)
        add_to_probe(reader, &block);
    else
        label(reader, &block);
    bool is_valid = block.count > 0 && !reader->is_probing;
    bool was_running = source->state == SOURCE_RUNNING;
    uint32_t hop = reader->hop;
    reader->is_in_sink = is_valid;
    pthread_mutex_unlock(&source->lock);
    if (!is_valid)
        return;

    measure(reader, &block, hop);
    if (!was_running)
        source_set_state(source, SOURCE_RUNNING, "");
    pthread_mutex_lock(&source->sink_lock);
    if (source->sink.on_block)
        source->sink.on_block(source->sink.context, &block, source->backend->is_pipe);
    pthread_mutex_unlock(&source->sink_lock);
    reader->is_in_sink = false;
}

/* `timing` is of the block that follows them. Returns whether its loss has been placed. */
static bool release_held(struct reader *reader, const struct sample_timing *timing)
{
    uint64_t ago = reader->held_bytes / iq_sample_bytes(reader->config.format);
    bool is_placed = false;
    for (struct held_block *held; (held = g_queue_pop_head(&reader->held)); g_free(held)) {
        held->delivery.held_s = clock_raw_s() - held->arrival_s;
        if (timing->lost > 0 && !is_placed && ago <= timing->lost_until_ago) {
            held->delivery.lost_before = timing->lost;
            held->delivery.lost_within = timing->lost_from_ago - ago;
            is_placed = true;
        }
        ago -= held->delivery.count;
        reader_deliver(reader, &held->delivery);
    }
    reader->held_bytes = 0;
    return is_placed;
}

void reader_deliver_timed(struct reader *reader, struct arrival_clock *clock, const void *samples,
                          size_t count, double settling_s)
{
    if (count == 0)
        return;
    double now_s = clock_raw_s();
    struct sample_timing timing = arrival_clock_observe(clock, count, now_s);
    struct delivery delivery = {
        .samples = samples, .count = count, .settled_s = timing.taken_s - settling_s};
    size_t bytes = count * iq_sample_bytes(reader->config.format);
    const struct held_block *oldest = g_queue_peek_head(&reader->held);
    bool is_full =
        oldest && (now_s - oldest->arrival_s > MAX_HELD_S || reader->held_bytes > MAX_HELD_BYTES);
    reader->has_given_up = timing.may_follow_loss && (reader->has_given_up || is_full);
    if (timing.may_follow_loss && !reader->has_given_up && !backend_is_hopping(&reader->config)) {
        struct held_block *held = g_malloc(sizeof *held + bytes);
        *held = (struct held_block){delivery, now_s};
        held->delivery.samples = memcpy(held + 1, samples, bytes);
        g_queue_push_tail(&reader->held, held);
        reader->held_bytes += bytes;
        return;
    }
    if (!release_held(reader, &timing)) {
        delivery.lost_before = timing.lost;
        delivery.lost_within = timing.lost_from_ago;
    }
    reader_deliver(reader, &delivery);
}

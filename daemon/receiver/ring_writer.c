#include "receiver/ring_writer.h"

#include "base/clock.h"
#include "receiver/pace_meter.h"
#include "receiver/sample_clock.h"

enum {
    /* How many changes of settings a slow tuner may be behind. */
    KEPT_GENERATIONS = 64
};

struct generation {
    struct spectrum_params params;
    double converter_offset_hz;
};

struct ring_writer {
    struct ring *ring;

    /* The source thread's own. */
    struct sample_clock clock;
    struct pace_meter pace;
    bool has_waited; /* for room for the last block */
    struct generation current;
    uint64_t next_sample, run, loss_sample;

    pthread_mutex_t mutex;
    struct generation generations[KEPT_GENERATIONS];
    struct ring_writer_counts counts;
    uint64_t calibrated_generation;
};

struct ring_writer *ring_writer_create(struct ring *ring)
{
    struct ring_writer *writer = g_new0(struct ring_writer, 1);
    writer->ring = ring;
    return writer;
}

void ring_writer_add_generation(struct ring_writer *writer, const struct spectrum_params *params,
                                double converter_offset_hz)
{
    pthread_mutex_lock(&writer->mutex);
    writer->generations[params->tuning.generation % KEPT_GENERATIONS] =
        (struct generation){*params, converter_offset_hz};
    pthread_mutex_unlock(&writer->mutex);
}

double calibration_at(struct level_calibration calibration, double gain_db, bool is_agc)
{
    if (is_agc)
        return NAN;
    return calibration.offset_db + (isnan(gain_db) ? 0 : calibration.gain_db - gain_db);
}

void ring_writer_calibrate(struct ring_writer *writer, struct level_calibration calibration,
                           uint64_t generation)
{
    pthread_mutex_lock(&writer->mutex);
    writer->counts.calibration = calibration;
    writer->calibrated_generation = generation;
    pthread_mutex_unlock(&writer->mutex);
}

/* Counts the block, and returns false if its settings are no longer known. */
static bool count_block(struct ring_writer *writer, const struct iq_block *block,
                        double *calibration_db)
{
    uint64_t number = block->tuning.generation;
    pthread_mutex_lock(&writer->mutex);
    const struct generation *known = &writer->generations[number % KEPT_GENERATIONS];
    if (known->params.tuning.generation == number)
        writer->current = *known;
    bool is_known = writer->current.params.tuning.generation == number;
    writer->counts.samples_in += block->count;
    writer->counts.next_sample = writer->next_sample;
    writer->counts.samples_lost += block->lost_before + (is_known ? 0 : block->count);
    struct level_calibration *calibration = &writer->counts.calibration;
    if (!isnan(calibration->offset_db) && isnan(calibration->gain_db) &&
        number >= writer->calibrated_generation)
        calibration->gain_db = block->tuning.gain_db;
    *calibration_db = calibration_at(*calibration, block->tuning.gain_db, block->tuning.is_agc);
    pthread_mutex_unlock(&writer->mutex);
    return is_known;
}

/* The clipped part of a block is a span of its own, so that the flag stays near the clipping.
 * Returns whether it had to wait. */
static bool write_parts(struct ring *ring, const struct ring_span *whole,
                        const struct iq_block *block, bool may_wait)
{
    const size_t edges[] = {0, block->clipped_from, block->clipped_until, block->count};
    bool has_waited = false;
    for (size_t i = 0; i < 3; i++) {
        struct ring_span part = *whole;
        part.first_sample += edges[i];
        part.time_s += (double)edges[i] / block->tuning.sample_rate_hz;
        part.count = edges[i + 1] - edges[i];
        part.is_clipped = i == 1;
        has_waited |= ring_write(ring, &part,
                                 (const char *)block->samples +
                                     edges[i] * iq_sample_bytes(block->tuning.format),
                                 may_wait);
    }
    return has_waited;
}

void ring_writer_block(struct ring_writer *writer, const struct iq_block *block, bool may_wait)
{
    double now_s = clock_raw_s();
    double age_s =
        now_s - sample_clock_stamp(&writer->clock, block, !may_wait, now_s - block->held_s);
    double time_s = clock_utc_s() - age_s;
    pace_meter_add(&writer->pace, (double)block->count / block->tuning.sample_rate_hz, now_s,
                   writer->has_waited);
    if (block->starts_run)
        writer->loss_sample =
            block->lost_within
                ? writer->next_sample - MIN(block->lost_within, writer->next_sample - 1)
                : 0;
    uint64_t first_sample = writer->next_sample + block->lost_before;
    writer->next_sample = first_sample + block->count;
    double calibration_db;
    bool is_known = count_block(writer, block, &calibration_db);
    writer->run += block->starts_run || block->lost_before > 0 || !is_known;
    if (!is_known)
        return;

    struct ring_span span = {.params = writer->current.params,
                             .first_sample = first_sample,
                             .loss_sample = writer->loss_sample,
                             .time_s = time_s,
                             .run = writer->run,
                             .is_paced = !may_wait,
                             .is_real_time = !may_wait || writer->pace.is_real_time};
    /* The source's word on the tuning counts, since hardware may differ from what was asked. */
    span.params.tuning = block->tuning;
    span.params.tuning.frequency_hz += writer->current.converter_offset_hz;
    span.params.tuning.calibration_db = calibration_db;
    writer->has_waited = write_parts(writer->ring, &span, block, may_wait);
}

struct ring_writer_counts ring_writer_get_counts(struct ring_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    struct ring_writer_counts counts = writer->counts;
    pthread_mutex_unlock(&writer->mutex);
    return counts;
}

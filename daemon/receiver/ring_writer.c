#include "receiver/ring_writer.h"

#include "base/clock.h"
#include "base/iq_convert.h"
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
    _Atomic double calibration_db;

    /* The source thread's own. */
    struct sample_clock clock;
    struct generation current;
    uint64_t next_sample, run;

    pthread_mutex_t mutex;
    struct generation generations[KEPT_GENERATIONS];
    struct ring_writer_counts counts;
};

struct ring_writer *ring_writer_create(struct ring *ring)
{
    struct ring_writer *writer = g_new0(struct ring_writer, 1);
    writer->ring = ring;
    writer->calibration_db = NAN;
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

void ring_writer_calibrate(struct ring_writer *writer, double calibration_db)
{
    writer->calibration_db = calibration_db;
}

/* Counts the block, and returns false if its settings are no longer known. */
static bool count_block(struct ring_writer *writer, const struct iq_block *block)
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
    pthread_mutex_unlock(&writer->mutex);
    return is_known;
}

void ring_writer_block(struct ring_writer *writer, const struct iq_block *block, bool may_wait)
{
    double arrival_s = clock_monotonic_s();
    double age_s = arrival_s - sample_clock_stamp(&writer->clock, block, !may_wait, arrival_s);
    double time_s = clock_utc_s() - age_s;
    uint64_t first_sample = writer->next_sample + block->lost_before;
    writer->next_sample = first_sample + block->count;
    bool is_known = count_block(writer, block);
    writer->run += block->starts_run || block->lost_before > 0 || !is_known;
    if (!is_known)
        return;

    struct ring_span span = {.params = writer->current.params,
                             .first_sample = first_sample,
                             .count = block->count,
                             .time_s = time_s,
                             .run = writer->run,
                             .is_paced = !may_wait,
                             .is_clipped =
                                 iq_is_clipped(block->tuning.format, block->samples, block->count)};
    /* The source's word on the tuning counts, since hardware may differ from what was asked. */
    span.params.tuning = block->tuning;
    span.params.tuning.frequency_hz += writer->current.converter_offset_hz;
    span.params.tuning.calibration_db = writer->calibration_db;
    ring_write(writer->ring, &span, block->samples, may_wait);
}

struct ring_writer_counts ring_writer_get_counts(struct ring_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    struct ring_writer_counts counts = writer->counts;
    pthread_mutex_unlock(&writer->mutex);
    return counts;
}

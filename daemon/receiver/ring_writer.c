#include "receiver/ring_writer.h"

#include "base/clock.h"
#include "base/iq_convert.h"
#include "receiver/sample_clock.h"

enum {
    /* How many changes of settings a slow tuner may be behind. */
    EXPECTED_GENERATIONS = 64
};

struct expectation {
    struct spectrum_params params;
    double converter_offset_hz;
};

struct ring_writer {
    struct ring *ring;

    /* The source thread's own. */
    struct sample_clock clock;
    struct expectation current;
    uint64_t next_sample, run;

    pthread_mutex_t mutex;
    struct expectation expected[EXPECTED_GENERATIONS];
    struct ring_writer_counts counts;
};

struct ring_writer *ring_writer_create(struct ring *ring)
{
    struct ring_writer *ring_writer = g_new0(struct ring_writer, 1);
    ring_writer->ring = ring;
    pthread_mutex_init(&ring_writer->mutex, NULL);
    return ring_writer;
}

void ring_writer_destroy(struct ring_writer *ring_writer)
{
    if (ring_writer)
        pthread_mutex_destroy(&ring_writer->mutex);
    g_free(ring_writer);
}

void ring_writer_expect(struct ring_writer *ring_writer, const struct spectrum_params *params,
                        double converter_offset_hz)
{
    pthread_mutex_lock(&ring_writer->mutex);
    ring_writer->expected[params->tuning.generation % EXPECTED_GENERATIONS] =
        (struct expectation){*params, converter_offset_hz};
    pthread_mutex_unlock(&ring_writer->mutex);
}

/* Counts the block, and returns false if its settings are no longer known. */
static bool admit(struct ring_writer *ring_writer, const struct iq_block *block)
{
    uint64_t generation = block->tuning.generation;
    pthread_mutex_lock(&ring_writer->mutex);
    const struct expectation *expected = &ring_writer->expected[generation % EXPECTED_GENERATIONS];
    if (expected->params.tuning.generation == generation)
        ring_writer->current = *expected;
    bool is_known = ring_writer->current.params.tuning.generation == generation;
    ring_writer->counts.samples_in += block->count;
    ring_writer->counts.next_sample = ring_writer->next_sample;
    ring_writer->counts.samples_lost += block->lost_before + (is_known ? 0 : block->count);
    pthread_mutex_unlock(&ring_writer->mutex);
    return is_known;
}

void ring_writer_block(struct ring_writer *ring_writer, const struct iq_block *block, bool may_wait)
{
    double arrival_s = clock_monotonic_s();
    double age_s = arrival_s - sample_clock_stamp(&ring_writer->clock, block, !may_wait, arrival_s);
    double time_s = clock_utc_s() - age_s;
    uint64_t first_sample = ring_writer->next_sample + block->lost_before;
    ring_writer->next_sample = first_sample + block->count;
    bool is_known = admit(ring_writer, block);
    ring_writer->run += block->starts_run || block->lost_before > 0 || !is_known;
    if (!is_known)
        return;

    struct ring_span span = {.params = ring_writer->current.params,
                             .first_sample = first_sample,
                             .count = block->count,
                             .time_s = time_s,
                             .run = ring_writer->run,
                             .is_paced = !may_wait,
                             .is_clipped =
                                 iq_is_clipped(block->tuning.format, block->samples, block->count)};
    /* The source's word on the tuning counts, since hardware may differ from what was asked. */
    span.params.tuning = block->tuning;
    span.params.tuning.frequency_hz += ring_writer->current.converter_offset_hz;
    ring_write(ring_writer->ring, &span, block->samples, may_wait);
}

struct ring_writer_counts ring_writer_get_counts(struct ring_writer *ring_writer)
{
    pthread_mutex_lock(&ring_writer->mutex);
    struct ring_writer_counts counts = ring_writer->counts;
    pthread_mutex_unlock(&ring_writer->mutex);
    return counts;
}

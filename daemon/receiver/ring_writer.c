#include "receiver/ring_writer.h"

#include "base/clock.h"
#include "receiver/clipping.h"
#include "receiver/sample_clock.h"

enum {
    /* How many changes of settings a slow tuner may be behind. */
    EXPECTED_GENERATIONS = 64
};

struct expectation {
    struct recipe recipe;
    double converter_offset_hz;
};

struct intake {
    struct ring *ring;

    /* The source thread's own. */
    struct sample_clock clock;
    struct expectation current;
    uint64_t next_sample, run;

    pthread_mutex_t mutex;
    struct expectation expected[EXPECTED_GENERATIONS];
    struct intake_counts counts;
};

struct intake *intake_create(struct ring *ring)
{
    struct intake *intake = g_new0(struct intake, 1);
    intake->ring = ring;
    pthread_mutex_init(&intake->mutex, NULL);
    return intake;
}

void intake_destroy(struct intake *intake)
{
    if (intake)
        pthread_mutex_destroy(&intake->mutex);
    g_free(intake);
}

void intake_expect(struct intake *intake, const struct recipe *recipe, double converter_offset_hz)
{
    pthread_mutex_lock(&intake->mutex);
    intake->expected[recipe->tuning.generation % EXPECTED_GENERATIONS] =
        (struct expectation){*recipe, converter_offset_hz};
    pthread_mutex_unlock(&intake->mutex);
}

/* Counts the block, and returns false if its settings are no longer known. */
static bool admit(struct intake *intake, const struct iq_block *block)
{
    uint64_t generation = block->tuning.generation;
    pthread_mutex_lock(&intake->mutex);
    const struct expectation *expected = &intake->expected[generation % EXPECTED_GENERATIONS];
    if (expected->recipe.tuning.generation == generation)
        intake->current = *expected;
    bool is_known = intake->current.recipe.tuning.generation == generation;
    intake->counts.samples_in += block->count;
    intake->counts.next_sample = intake->next_sample;
    intake->counts.samples_lost += block->lost_before + (is_known ? 0 : block->count);
    pthread_mutex_unlock(&intake->mutex);
    return is_known;
}

void intake_block(struct intake *intake, const struct iq_block *block, bool may_wait)
{
    double arrival_s = clock_monotonic_s();
    double age_s = arrival_s - sample_clock_stamp(&intake->clock, block, !may_wait, arrival_s);
    double time_s = clock_utc_s() - age_s;
    uint64_t first_sample = intake->next_sample + block->lost_before;
    intake->next_sample = first_sample + block->count;
    bool is_known = admit(intake, block);
    intake->run += block->starts_run || block->lost_before > 0 || !is_known;
    if (!is_known)
        return;

    struct ring_span span = {.recipe = intake->current.recipe,
                             .first_sample = first_sample,
                             .count = block->count,
                             .time_s = time_s,
                             .run = intake->run,
                             .is_paced = !may_wait,
                             .is_clipped = clipping_in_block(block)};
    /* The source's word on the tuning counts, since hardware may differ from what was asked. */
    span.recipe.tuning = block->tuning;
    span.recipe.tuning.frequency_hz += intake->current.converter_offset_hz;
    ring_write(intake->ring, &span, block->samples, may_wait);
}

struct intake_counts intake_get_counts(struct intake *intake)
{
    pthread_mutex_lock(&intake->mutex);
    struct intake_counts counts = intake->counts;
    pthread_mutex_unlock(&intake->mutex);
    return counts;
}

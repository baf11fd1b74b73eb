#include "receiver/ring.h"

#include <pthread.h>

#include "support/unit.h"

enum {
    CAPACITY = 1 << 17,
    MAX_BLOCK = 5000,
};

/* Each cs16 sample holds its own index. */
static void write_counting(struct ring *ring, uint64_t first_sample, size_t count, uint64_t run,
                           bool may_wait)
{
    uint32_t samples[MAX_BLOCK];
    for (size_t i = 0; i < count; i++)
        samples[i] = (uint32_t)(first_sample + i);
    struct ring_span span = {.params.tuning = {.generation = 1, .sample_rate_hz = 1000},
                             .first_sample = first_sample,
                             .count = count,
                             .time_s = (double)first_sample / 1000,
                             .run = run};
    ring_write(ring, &span, samples, may_wait);
}

/* Reads a span, checks that it is what its label says, and returns its length; 0 if there is none.
 */
static size_t read_checked(struct ring *ring, struct ring_cursor *cursor, double timeout_s,
                           uint64_t *skipped)
{
    struct ring_span span;
    uint64_t skipped_now = 0;
    enum ring_result result = ring_peek(ring, cursor, timeout_s, &span, &skipped_now);
    *skipped += skipped_now;
    if (result != RING_SAMPLES)
        return 0;
    g_autofree uint32_t *samples = g_new(uint32_t, span.count);
    assert_true(ring_read(ring, cursor, samples, span.count));
    assert_near(span.time_s, (double)span.first_sample / 1000, 1e-6);
    for (size_t i = 0; i < span.count; i++)
        assert_int_equal(samples[i], span.first_sample + i);
    return span.count;
}

static void every_sample_is_read_or_counted_as_skipped(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    struct ring_cursor quick, slow;
    ring_attach(ring, &quick, 0, false);
    ring_attach(ring, &slow, 0, false);

    uint64_t next = 0, run = 0, written = 0, quick_skipped = 0, slow_read = 0, slow_skipped = 0;
    for (int block = 0; block < 8000; block++) {
        /* The second half runs out of segments, not of bytes. */
        bool is_choppy = block >= 4000;
        if (is_choppy || g_rand_int_range(random, 0, 20) == 0) {
            next += 77;
            run++;
        }
        size_t count = (size_t)g_rand_int_range(random, 1, is_choppy ? 4 : MAX_BLOCK);
        write_counting(ring, next, count, run, false);
        next += count;
        written += count;
        while (read_checked(ring, &quick, 0, &quick_skipped)) {
        }
        if (g_rand_int_range(random, 0, 10) == 0)
            slow_read += read_checked(ring, &slow, 0, &slow_skipped);
    }
    for (size_t count; (count = read_checked(ring, &slow, 0, &slow_skipped));)
        slow_read += count;

    assert_int_equal(quick_skipped, 0);
    assert_true(slow_skipped > 0);
    assert_int_equal(slow_read + slow_skipped, written);
    ring_destroy(ring);
}

static void samples_overwritten_after_a_peek_are_refused(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    struct ring_cursor cursor;
    ring_attach(ring, &cursor, 0, false);
    write_counting(ring, 0, 10, 0, false);
    struct ring_span span;
    uint64_t skipped = 0;
    assert_int_equal(ring_peek(ring, &cursor, 0, &span, &skipped), RING_SAMPLES);
    for (uint64_t next = 10; next <= CAPACITY; next += MAX_BLOCK)
        write_counting(ring, next, MAX_BLOCK, 0, false);
    assert_false(ring_read(ring, &cursor, NULL, span.count));
    ring_destroy(ring);
}

static void a_new_reader_looks_back_no_further_than_the_last_gap(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    write_counting(ring, 0, 100, 0, false);
    write_counting(ring, 500, 100, 1, false);
    const size_t backs[] = {30, 150}, firsts[] = {570, 500};
    for (size_t i = 0; i < G_N_ELEMENTS(backs); i++) {
        struct ring_cursor cursor;
        struct ring_span span;
        uint64_t skipped = 0;
        ring_attach(ring, &cursor, backs[i], false);
        assert_int_equal(ring_peek(ring, &cursor, 0, &span, &skipped), RING_SAMPLES);
        assert_int_equal(span.first_sample, firsts[i]);
        ring_detach(ring, &cursor);
    }
    ring_destroy(ring);
}

static void *write_many_rings(void *ring)
{
    for (uint64_t block = 0; block < 400; block++)
        write_counting(ring, block * MAX_BLOCK, MAX_BLOCK, 0, true);
    ring_end(ring);
    return NULL;
}

static void a_writer_that_may_wait_loses_nothing(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    struct ring_cursor cursor, idle;
    ring_attach(ring, &cursor, 0, true);
    ring_attach(ring, &idle, 0, false); /* must not hold the writer back */
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many_rings, ring), 0);
    uint64_t read = 0, skipped = 0;
    for (size_t count; (count = read_checked(ring, &cursor, 60, &skipped));)
        read += count;
    pthread_join(writer, NULL);
    assert_int_equal(skipped, 0);
    assert_int_equal(read, 400 * MAX_BLOCK);
    ring_destroy(ring);
}

static void a_writer_that_may_wait_leaves_each_pacer_its_past(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    struct ring_cursor slow, quick;
    ring_attach(ring, &slow, 0, true);
    ring_attach(ring, &quick, 0, true);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many_rings, ring), 0);
    uint64_t skipped = 0;
    do {
        while (read_checked(ring, &quick, 0, &skipped)) {
        }
        uint32_t sample;
        uint64_t past = slow.position - MIN(slow.position, CAPACITY / 2 - MAX_BLOCK);
        assert_true(slow.position == 0 || (ring_copy(ring, past, &sample, 1) && sample == past));
    } while (read_checked(ring, &slow, 60, &skipped));
    pthread_join(writer, NULL);
    assert_int_equal(skipped, 0);
    assert_int_equal(slow.position, 400 * MAX_BLOCK);
    ring_destroy(ring);
}

static void a_survey_lists_exactly_what_can_be_copied(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    struct ring_reach reach;
    assert_false(ring_get_reach(ring, &reach));
    for (uint64_t block = 0; block < 40; block++)
        write_counting(ring, block * MAX_BLOCK, MAX_BLOCK, 0, false);
    const uint64_t end = 40 * MAX_BLOCK, oldest = end - CAPACITY;
    assert_true(ring_get_reach(ring, &reach));
    assert_near(reach.from_s, (double)oldest / 1000, 1e-6);
    assert_near(reach.to_s, (double)end / 1000, 1e-6);
    assert_int_equal(reach.next_sample, end);

    g_autoptr(GArray) pieces = ring_survey(ring, 100);
    uint64_t next = oldest + 100;
    for (guint i = 0; i < pieces->len; i++) {
        const struct ring_piece *piece = &g_array_index(pieces, struct ring_piece, i);
        assert_int_equal(piece->position, next);
        assert_int_equal(piece->span.first_sample, next);
        next += piece->span.count;
    }
    assert_int_equal(next, end);

    g_autofree uint32_t *samples = g_new(uint32_t, CAPACITY);
    assert_false(ring_copy(ring, oldest - 1, samples, 10));
    assert_true(ring_copy(ring, oldest, samples, CAPACITY));
    for (size_t i = 0; i < CAPACITY; i++)
        assert_int_equal(samples[i], oldest + i);
    ring_destroy(ring);
}

static void a_writer_that_may_wait_spares_a_held_sample(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    ring_hold(ring, 0);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many_rings, ring), 0);
    for (uint64_t held = 0; held < CAPACITY; held += CAPACITY / 3) {
        ring_hold(ring, held);
        struct ring_reach reach;
        while (!ring_get_reach(ring, &reach) || reach.next_sample + MAX_BLOCK < held + CAPACITY)
            g_usleep(1000);
        uint32_t sample;
        assert_true(ring_copy(ring, held, &sample, 1));
        assert_int_equal(sample, held);
    }
    ring_hold(ring, RING_NO_HOLD);
    pthread_join(writer, NULL);
    ring_destroy(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_is_read_or_counted_as_skipped),
        cmocka_unit_test(samples_overwritten_after_a_peek_are_refused),
        cmocka_unit_test(a_new_reader_looks_back_no_further_than_the_last_gap),
        cmocka_unit_test(a_writer_that_may_wait_loses_nothing),
        cmocka_unit_test(a_writer_that_may_wait_leaves_each_pacer_its_past),
        cmocka_unit_test(a_survey_lists_exactly_what_can_be_copied),
        cmocka_unit_test(a_writer_that_may_wait_spares_a_held_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

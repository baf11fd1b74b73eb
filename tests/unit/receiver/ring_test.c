#include "receiver/ring.h"

#include <pthread.h>

#include "support/unit.h"

enum {
    CAPACITY = 1 << 17,
    MAX_BLOCK = 5000,
};

static void count_wake(void *context)
{
    if (context)
        ++*(unsigned *)context;
}

static void attach(struct ring *ring, struct ring_cursor *cursor, bool sets_pace)
{
    *cursor = (struct ring_cursor){.sets_pace = sets_pace, .wake = count_wake};
    ring_attach(ring, cursor);
}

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
static size_t read_checked(struct ring *ring, struct ring_cursor *cursor, bool waits,
                           uint64_t *skipped)
{
    struct ring_span span;
    uint64_t skipped_now = 0;
    enum ring_result result;
    while ((result = ring_peek(ring, cursor, &span, &skipped_now)) == RING_EMPTY && waits)
        g_usleep(100);
    *skipped += skipped_now;
    if (result != RING_SAMPLES)
        return 0;
    g_autofree uint32_t *samples = g_new(uint32_t, span.count);
    assert_true(ring_read(ring, cursor, &span, samples));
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
    attach(ring, &quick, false);
    attach(ring, &slow, false);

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
        while (read_checked(ring, &quick, false, &quick_skipped)) {
        }
        if (g_rand_int_range(random, 0, 10) == 0)
            slow_read += read_checked(ring, &slow, false, &slow_skipped);
    }
    for (size_t count; (count = read_checked(ring, &slow, false, &slow_skipped));)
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
    attach(ring, &cursor, false);
    write_counting(ring, 0, 10, 0, false);
    struct ring_span span;
    uint64_t skipped = 0;
    assert_int_equal(ring_peek(ring, &cursor, &span, &skipped), RING_SAMPLES);
    for (uint64_t next = 10; next <= CAPACITY; next += MAX_BLOCK)
        write_counting(ring, next, MAX_BLOCK, 0, false);
    assert_false(ring_read(ring, &cursor, &span, NULL));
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
        attach(ring, &cursor, false);
        ring_seek(ring, &cursor, backs[i]);
        assert_int_equal(ring_peek(ring, &cursor, &span, &skipped), RING_SAMPLES);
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
    attach(ring, &cursor, true);
    attach(ring, &idle, false); /* must not hold the writer back */
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many_rings, ring), 0);
    uint64_t read = 0, skipped = 0;
    for (size_t count; (count = read_checked(ring, &cursor, true, &skipped));)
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
    attach(ring, &slow, true);
    attach(ring, &quick, true);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many_rings, ring), 0);
    uint64_t skipped = 0;
    do {
        while (read_checked(ring, &quick, false, &skipped)) {
        }
        uint32_t sample;
        uint64_t past = slow.position - MIN(slow.position, CAPACITY / 2 - MAX_BLOCK);
        assert_true(slow.position == 0 || (ring_copy(ring, past, &sample, 1) && sample == past));
    } while (read_checked(ring, &slow, true, &skipped));
    pthread_join(writer, NULL);
    assert_int_equal(skipped, 0);
    assert_int_equal(slow.position, 400 * MAX_BLOCK);
    ring_destroy(ring);
}

static void it_lists_exactly_what_can_be_copied(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    struct ring_extent extent;
    assert_false(ring_get_extent(ring, &extent));
    for (uint64_t block = 0; block < 40; block++)
        write_counting(ring, block * MAX_BLOCK, MAX_BLOCK, 0, false);
    const uint64_t end = 40 * MAX_BLOCK, oldest = end - CAPACITY;
    assert_true(ring_get_extent(ring, &extent));
    assert_near(extent.from_s, (double)oldest / 1000, 1e-6);
    assert_near(extent.to_s, (double)end / 1000, 1e-6);
    assert_int_equal(extent.next_sample, end);

    g_autoptr(GArray) spans = ring_list_spans(ring, 100);
    uint64_t next = oldest + 100;
    for (guint i = 0; i < spans->len; i++) {
        const struct ring_span *span = &g_array_index(spans, struct ring_span, i);
        assert_int_equal(span->position, next);
        assert_int_equal(span->first_sample, next);
        next += span->count;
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
    const char first = 0, second = 0;
    ring_hold(ring, &first, 0);
    ring_hold(ring, &second, 0);
    ring_hold(ring, &second, RING_NO_HOLD);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_many_rings, ring), 0);
    for (uint64_t held = 0; held < CAPACITY; held += CAPACITY / 3) {
        ring_hold(ring, &first, held);
        struct ring_extent extent;
        while (!ring_get_extent(ring, &extent) || extent.next_sample + MAX_BLOCK < held + CAPACITY)
            g_usleep(1000);
        uint32_t sample;
        assert_true(ring_copy(ring, held, &sample, 1));
        assert_int_equal(sample, held);
    }
    ring_hold(ring, &first, RING_NO_HOLD);
    pthread_join(writer, NULL);
    ring_destroy(ring);
}

static void a_cursor_is_woken_once_for_each_request(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CS16, CAPACITY);
    unsigned wakes = 0;
    struct ring_cursor cursor = {.wake = count_wake, .context = &wakes};
    ring_attach(ring, &cursor);
    ring_request_wake(ring, &cursor, 150);
    for (unsigned block = 0; block < 3; block++) {
        write_counting(ring, 100 * (uint64_t)block, 100, 0, false);
        assert_int_equal(wakes, block > 0);
    }
    ring_request_wake(ring, &cursor, 300);
    assert_int_equal(wakes, 2);
    ring_request_wake(ring, &cursor, 301);
    ring_end(ring);
    assert_int_equal(wakes, 3);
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
        cmocka_unit_test(it_lists_exactly_what_can_be_copied),
        cmocka_unit_test(a_writer_that_may_wait_spares_a_held_sample),
        cmocka_unit_test(a_cursor_is_woken_once_for_each_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

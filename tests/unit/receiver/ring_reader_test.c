#include "receiver/ring_reader.h"

#include "base/clock.h"
#include "support/unit.h"

enum {
    CAPACITY = 1 << 17,
    BLOCK = 1000,
};

/* Writes what it is given as text: "0+2000 gap 5000+1000 end". */
struct fixture {
    struct ring *ring;
    struct ring_reader *reader;
    GString *seen;
    uint64_t first, count; /* of the samples since the last break */
    _Atomic unsigned failures_to_make;
    _Atomic bool is_held, is_holding;
};

static void note_samples(struct fixture *fixture)
{
    if (fixture->count > 0)
        g_string_append_printf(fixture->seen, "%u+%u ", (unsigned)fixture->first,
                               (unsigned)fixture->count);
    fixture->count = 0;
}

static bool wants(void *context G_GNUC_UNUSED, const struct ring_span *span)
{
    return !span->params.is_sweeping;
}

static bool on_samples(void *context, const struct ring_span *span, const void *samples,
                       struct error *err)
{
    struct fixture *fixture = context;
    while (fixture->is_held) {
        fixture->is_holding = true;
        clock_sleep_s(0.001);
    }
    if (fixture->failures_to_make > 0) {
        fixture->failures_to_make--;
        return error_set(err, ERROR_DEVICE, "planted");
    }
    ring_reader_succeed(fixture->reader);
    for (size_t i = 0; i < span->count; i++)
        g_assert_cmpuint(((const uint32_t *)samples)[i], ==, span->first_sample + i);
    if (fixture->count == 0)
        fixture->first = span->first_sample;
    fixture->count += span->count;
    return true;
}

static bool on_break(void *context, enum ring_break reason, struct error *err G_GNUC_UNUSED)
{
    static const char *const names[] = {"gap ", "overrun ", "outage ", "end"};
    struct fixture *fixture = context;
    note_samples(fixture);
    g_string_append(fixture->seen, names[reason]);
    return true;
}

static uint64_t on_failure(void *context, const struct error *err G_GNUC_UNUSED,
                           unsigned failures_in_a_row)
{
    g_string_append_printf(((struct fixture *)context)->seen, "failure%u ", failures_in_a_row);
    return 0;
}

static const struct ring_consumer consumer = {
    .wants = wants, .on_samples = on_samples, .on_break = on_break, .on_failure = on_failure};

static void start(struct fixture *fixture, bool sets_pace)
{
    *fixture = (struct fixture){.ring = ring_create(IQ_CS16, CAPACITY), .seen = g_string_new(NULL)};
    fixture->reader = ring_reader_create(
        &(struct ring_reader_config){"test", fixture->ring, &consumer, fixture, "as planned",
                                     .sets_pace = sets_pace, .retries_at_once = true});
    assert_true(ring_reader_resume(fixture->reader, 0, &(struct error){0}));
}

static void write_blocks(struct fixture *fixture, uint64_t first, unsigned blocks, bool is_sweeping)
{
    uint32_t samples[BLOCK];
    for (uint64_t next = first; next < first + (uint64_t)blocks * BLOCK; next += BLOCK) {
        for (size_t i = 0; i < BLOCK; i++)
            samples[i] = (uint32_t)(next + i);
        struct ring_span span = {
            .params = {.tuning = {1, IQ_CS16, 0, 1000, UNKNOWN_GAIN}, .is_sweeping = is_sweeping},
            .first_sample = next,
            .count = BLOCK,
            .time_s = (double)next / 1000,
            .run = first};
        ring_write(fixture->ring, &span, samples, true);
    }
}

#define wait_until(condition)                                                                      \
    for (double deadline_s = clock_monotonic_s() + 90; !(condition); clock_sleep_s(0.001))         \
    assert_true(clock_monotonic_s() < deadline_s)

/* `expected` may hold the wildcard *. */
static struct ring_reader_status finish(struct fixture *fixture, const char *expected)
{
    ring_end(fixture->ring);
    wait_until(ring_reader_get_status(fixture->reader).has_finished);
    struct ring_reader_status status = ring_reader_get_status(fixture->reader);
    ring_reader_destroy(fixture->reader);
    ring_destroy(fixture->ring);
    if (!g_pattern_match_simple(expected, fixture->seen->str))
        fail_msg("saw \"%s\"", fixture->seen->str);
    g_string_free(fixture->seen, true);
    return status;
}

static void gives_every_wanted_sample_and_each_break(void **state G_GNUC_UNUSED)
{
    struct fixture fixture;
    start(&fixture, true);
    write_blocks(&fixture, 0, 500, false);
    write_blocks(&fixture, 600000, 2, false);
    write_blocks(&fixture, 700000, 3, true);
    write_blocks(&fixture, 800000, 1, false);
    struct ring_reader_status status =
        finish(&fixture, "0+500000 gap 600000+2000 gap 800000+1000 end");
    assert_int_equal(status.samples_read, 503000);
    assert_int_equal(status.samples_skipped, 0);
}

static void counts_what_an_overrun_costs(void **state G_GNUC_UNUSED)
{
    struct fixture fixture;
    start(&fixture, false);
    fixture.is_held = true;
    write_blocks(&fixture, 0, 1, false);
    wait_until(fixture.is_holding);
    write_blocks(&fixture, BLOCK, 499, false);
    fixture.is_held = false;
    struct ring_reader_status status = finish(&fixture, "0+1000 overrun *end");
    assert_true(status.samples_skipped >= 499 * BLOCK - CAPACITY);
    assert_int_equal(status.samples_read + status.samples_skipped, 500 * BLOCK);
}

static void goes_on_after_a_failure_and_clears_its_error(void **state G_GNUC_UNUSED)
{
    struct fixture fixture;
    start(&fixture, true);
    fixture.failures_to_make = 1;
    write_blocks(&fixture, 0, 1, false);
    wait_until(ring_reader_get_status(fixture.reader).error.code == ERROR_DEVICE);
    write_blocks(&fixture, BLOCK, 2, false);
    assert_int_equal(finish(&fixture, "failure1 1000+2000 end").error.code, ERROR_NONE);
}

static void reads_nothing_while_paused(void **state G_GNUC_UNUSED)
{
    struct fixture fixture;
    start(&fixture, false);
    ring_reader_pause(fixture.reader);
    wait_until(!ring_reader_get_status(fixture.reader).is_active);
    write_blocks(&fixture, 0, 5, false);
    assert_true(ring_reader_resume(fixture.reader, 1500, &(struct error){0}));
    assert_int_equal(finish(&fixture, "3500+1500 end").samples_skipped, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_every_wanted_sample_and_each_break),
        cmocka_unit_test(counts_what_an_overrun_costs),
        cmocka_unit_test(goes_on_after_a_failure_and_clears_its_error),
        cmocka_unit_test(reads_nothing_while_paused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

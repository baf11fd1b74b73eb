/* The lookout on a ring that the test writes, as stdin would. */
#include "support/unit.h"

#include "base/clock.h"
#include "features/events/detector_worker.h"

enum {
    RATE_HZ = 250000,
    BLOCK_SAMPLES = RATE_HZ / 100,
    RING_SAMPLES_HELD = RATE_HZ,
    MAX_EVENTS = 16,
};

static const double first_time_s = 1.7e9, burst_offset_hz = 40e3, patience_s = 90;

struct bench {
    struct ring *ring;
    struct detector_worker *detector_worker;
    GRand *random;
    struct ring_span span; /* of the next block */
    struct event events[MAX_EVENTS];
    size_t event_count;
    _Atomic bool holds_events;
};

static void keep_event(void *context, const struct event *event)
{
    struct bench *bench = context;
    while (bench->holds_events)
        clock_sleep_s(0.005);
    if (bench->event_count < MAX_EVENTS)
        bench->events[bench->event_count++] = *event;
}

static void start(struct bench *bench, const struct opencl_context *opencl, bool is_on)
{
    struct iq_tuning tuning = {1, IQ_CF32, 100e6, RATE_HZ};
    *bench = (struct bench){.ring = ring_create(IQ_CF32, RING_SAMPLES_HELD),
                            .random = g_rand_new_with_seed(1),
                            .span = {.params.tuning = tuning, .count = BLOCK_SAMPLES}};
    struct error err;
    bench->detector_worker = detector_worker_start(
        opencl, bench->ring, (struct detector_worker_settings){.is_on = is_on}, keep_event, bench,
        &err);
    assert_non_null(bench->detector_worker);
}

/* Blocks of 10 ms: noise, and a tone. */
static void write_blocks(struct bench *bench, int blocks, double noise, double tone)
{
    float samples[2 * BLOCK_SAMPLES];
    for (int block = 0; block < blocks; block++) {
        for (size_t i = 0; i < BLOCK_SAMPLES; i++) {
            double angle = 2 * G_PI * burst_offset_hz / RATE_HZ * (double)i;
            samples[2 * i] = tone * cos(angle) + g_rand_double_range(bench->random, -noise, noise);
            samples[2 * i + 1] =
                tone * sin(angle) + g_rand_double_range(bench->random, -noise, noise);
        }
        bench->span.time_s = first_time_s + (double)bench->span.first_sample / RATE_HZ;
        ring_write(bench->ring, &bench->span, samples, true);
        bench->span.first_sample += BLOCK_SAMPLES;
    }
}

/* 0.5 s, with a burst from 0.3 to 0.32 s. */
static void write_burst(struct bench *bench, double noise)
{
    write_blocks(bench, 30, noise, 0);
    write_blocks(bench, 2, noise, noise);
    write_blocks(bench, 18, noise, 0);
}

#define wait_until(condition)                                                                      \
    for (double deadline_s = clock_monotonic_s() + patience_s; !(condition); clock_sleep_s(0.005)) \
    assert_true(clock_monotonic_s() < deadline_s)

static struct detector_worker_status finish(struct bench *bench)
{
    ring_end(bench->ring);
    wait_until(detector_worker_get_status(bench->detector_worker).has_finished);
    struct detector_worker_status status = detector_worker_get_status(bench->detector_worker);
    detector_worker_destroy(bench->detector_worker);
    ring_destroy(bench->ring);
    g_rand_free(bench->random);
    assert_int_equal(status.events, bench->event_count);
    return status;
}

static void assert_event(const struct event *event, double start_s, double tuned_hz)
{
    assert_near(event->time_s, first_time_s + start_s, 0.001);
    assert_near((double)event->first_sample, start_s * RATE_HZ, 0.001 * RATE_HZ);
    assert_near(event->duration_s, 0.02, 0.002);
    assert_near((double)event->sample_count, event->duration_s * RATE_HZ, 1);
    assert_near(event->frequency_hz, tuned_hz + burst_offset_hz, 500);
}

static void misses_nothing_of_more_than_a_ring(void **state)
{
    struct bench bench;
    start(&bench, *state, true);
    for (int i = 0; i < 5; i++)
        write_burst(&bench, 0.01);
    struct detector_worker_status status = finish(&bench);
    assert_int_equal(status.samples_examined, bench.span.first_sample);
    assert_int_equal(status.samples_skipped, 0);
    assert_int_equal(bench.event_count, 5);
    for (int i = 0; i < 5; i++)
        assert_event(&bench.events[i], 0.3 + 0.5 * i, 100e6);
}

static void a_retune_cuts_its_event_and_brings_no_other(void **state)
{
    struct bench bench;
    start(&bench, *state, true);
    write_blocks(&bench, 48, 0.01, 0);
    write_blocks(&bench, 2, 0.01, 0.01);
    bench.span.params.tuning.generation++;
    bench.span.params.tuning.frequency_hz = 200e6;
    write_blocks(&bench, 50, 0.1, 0.5);
    bench.span.params.tuning.generation++;
    write_burst(&bench, 0.001);
    finish(&bench);
    assert_int_equal(bench.event_count, 2);
    assert_event(&bench.events[0], 0.48, 100e6);
    assert_event(&bench.events[1], 1.3, 200e6);
    assert_true(bench.events[0].is_truncated && !bench.events[1].is_truncated);
}

static void events_after_a_gap_keep_their_time(void **state)
{
    struct bench bench;
    start(&bench, *state, true);
    write_blocks(&bench, 50, 0.01, 0);
    bench.span.run++;
    bench.span.first_sample += RATE_HZ;
    write_burst(&bench, 0.01);
    finish(&bench);
    assert_int_equal(bench.event_count, 1);
    assert_event(&bench.events[0], 1.8, 100e6);
}

static void rests_during_a_sweep(void **state)
{
    struct bench bench;
    start(&bench, *state, true);
    bench.span.params.is_sweeping = true;
    write_burst(&bench, 0.01);
    bench.span.params.is_sweeping = false;
    bench.span.params.tuning.generation++;
    write_burst(&bench, 0.01);
    struct detector_worker_status status = finish(&bench);
    assert_int_equal(status.samples_examined, RATE_HZ / 2);
    assert_int_equal(status.samples_skipped, 0);
    assert_int_equal(bench.event_count, 1);
    assert_event(&bench.events[0], 0.8, 100e6);
}

static void holds_no_writer_back_while_off_and_reports_in_a_pause(void **state)
{
    struct bench bench;
    start(&bench, *state, false);
    write_burst(&bench, 0.01);
    write_blocks(&bench, 150, 0.01, 0);
    assert_false(detector_worker_get_status(bench.detector_worker).is_ready);
    detector_worker_apply(bench.detector_worker, (struct detector_worker_settings){.is_on = true});
    /* How much is still unread varies, so a new run fixes where the detector starts. */
    bench.span.run++;
    bench.span.params.tuning.generation++;
    write_blocks(&bench, 30, 0.01, 0);
    write_blocks(&bench, 2, 0.01, 0.01);
    write_blocks(&bench, 3, 0.01, 0);
    wait_until(detector_worker_get_status(bench.detector_worker).events > 0);
    assert_true(detector_worker_get_status(bench.detector_worker).is_ready);
    finish(&bench);
    assert_int_equal(bench.event_count, 1);
    assert_event(&bench.events[0], 2.3, 100e6);
}

static void says_for_how_long_it_is_stuck(void **state)
{
    struct bench bench;
    start(&bench, *state, true);
    write_burst(&bench, 0.01);
    wait_until(detector_worker_get_status(bench.detector_worker).events == 1);
    bench.holds_events = true;
    write_burst(&bench, 0.01);
    wait_until(detector_worker_get_status(bench.detector_worker).stuck_s > 0.6);
    bench.holds_events = false;
    wait_until(detector_worker_get_status(bench.detector_worker).stuck_s < 0.3);
    assert_true(finish(&bench).stuck_s == 0);
}

static int open_device(void **state)
{
    struct error err;
    *state = opencl_open("auto", &err);
    return *state ? 0 : -1;
}

static int close_device(void **state)
{
    opencl_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misses_nothing_of_more_than_a_ring),
        cmocka_unit_test(a_retune_cuts_its_event_and_brings_no_other),
        cmocka_unit_test(events_after_a_gap_keep_their_time),
        cmocka_unit_test(rests_during_a_sweep),
        cmocka_unit_test(holds_no_writer_back_while_off_and_reports_in_a_pause),
        cmocka_unit_test(says_for_how_long_it_is_stuck),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}

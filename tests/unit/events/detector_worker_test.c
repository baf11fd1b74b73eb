/* The detector worker on a ring that the test writes, as stdin would. */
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

struct fixture {
    struct ring *ring;
    struct detector_worker *worker;
    struct event_sink client;
    GRand *random;
    struct ring_span span; /* of the next block */
    struct event events[MAX_EVENTS];
    size_t event_count;
    _Atomic bool holds_events;
};

static void keep_event(void *context, const struct event *event)
{
    struct fixture *fixture = context;
    while (fixture->holds_events)
        clock_sleep_s(0.005);
    if (fixture->event_count < MAX_EVENTS)
        fixture->events[fixture->event_count++] = *event;
}

static void start(struct fixture *fixture, const struct opencl_context *opencl, bool is_on)
{
    struct iq_tuning tuning = {1, IQ_CF32, 100e6, RATE_HZ, UNKNOWN_GAIN};
    *fixture = (struct fixture){.ring = ring_create(IQ_CF32, RING_SAMPLES_HELD),
                                .random = g_rand_new_with_seed(1),
                                .span = {.params.tuning = tuning, .count = BLOCK_SAMPLES}};
    fixture->client = (struct event_sink){keep_event, .context = fixture};
    struct error err;
    fixture->worker = detector_worker_create(opencl, fixture->ring, &fixture->client);
    fixture->worker->is_on = is_on;
    assert_true(ring_reader_resume(fixture->worker->reader, SIZE_MAX, &err));
}

/* Blocks of 10 ms: noise, and a tone. */
static void write_blocks(struct fixture *fixture, int blocks, double noise, double tone)
{
    float samples[2 * BLOCK_SAMPLES];
    for (int block = 0; block < blocks; block++) {
        for (size_t i = 0; i < BLOCK_SAMPLES; i++) {
            double angle = 2 * G_PI * burst_offset_hz / RATE_HZ * (double)i;
            samples[2 * i] =
                tone * cos(angle) + g_rand_double_range(fixture->random, -noise, noise);
            samples[2 * i + 1] =
                tone * sin(angle) + g_rand_double_range(fixture->random, -noise, noise);
        }
        fixture->span.time_s = first_time_s + (double)fixture->span.first_sample / RATE_HZ;
        ring_write(fixture->ring, &fixture->span, samples, true);
        fixture->span.first_sample += BLOCK_SAMPLES;
    }
}

/* 0.5 s, with a burst from 0.3 to 0.32 s. */
static void write_burst(struct fixture *fixture, double noise)
{
    write_blocks(fixture, 30, noise, 0);
    write_blocks(fixture, 2, noise, noise);
    write_blocks(fixture, 18, noise, 0);
}

#define wait_until(condition)                                                                      \
    for (double deadline_s = clock_monotonic_s() + patience_s; !(condition); clock_sleep_s(0.005)) \
    assert_true(clock_monotonic_s() < deadline_s)

static struct ring_reader_status finish(struct fixture *fixture)
{
    ring_end(fixture->ring);
    wait_until(ring_reader_get_status(fixture->worker->reader).has_finished);
    struct ring_reader_status status = ring_reader_get_status(fixture->worker->reader);
    assert_int_equal(fixture->worker->events, fixture->event_count);
    detector_worker_destroy(fixture->worker);
    ring_destroy(fixture->ring);
    g_rand_free(fixture->random);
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
    struct fixture fixture;
    start(&fixture, *state, true);
    for (int i = 0; i < 5; i++)
        write_burst(&fixture, 0.01);
    struct ring_reader_status status = finish(&fixture);
    assert_int_equal(status.samples_read, fixture.span.first_sample);
    assert_int_equal(status.samples_skipped, 0);
    assert_int_equal(fixture.event_count, 5);
    for (int i = 0; i < 5; i++)
        assert_event(&fixture.events[i], 0.3 + 0.5 * i, 100e6);
}

static void a_retune_cuts_its_event_and_brings_no_other(void **state)
{
    struct fixture fixture;
    start(&fixture, *state, true);
    write_blocks(&fixture, 48, 0.01, 0);
    write_blocks(&fixture, 2, 0.01, 0.01);
    fixture.span.params.tuning.generation++;
    fixture.span.params.tuning.frequency_hz = 200e6;
    write_blocks(&fixture, 50, 0.1, 0.5);
    fixture.span.run++;
    fixture.span.params.tuning.generation++;
    write_burst(&fixture, 0.001);
    finish(&fixture);
    assert_int_equal(fixture.event_count, 2);
    assert_event(&fixture.events[0], 0.48, 100e6);
    assert_event(&fixture.events[1], 1.3, 200e6);
    assert_true(fixture.events[0].is_truncated && !fixture.events[1].is_truncated);
}

static void events_after_a_gap_keep_their_time(void **state)
{
    struct fixture fixture;
    start(&fixture, *state, true);
    write_blocks(&fixture, 50, 0.01, 0);
    fixture.span.run++;
    fixture.span.first_sample += RATE_HZ;
    write_burst(&fixture, 0.01);
    finish(&fixture);
    assert_int_equal(fixture.event_count, 1);
    assert_event(&fixture.events[0], 1.8, 100e6);
}

static void a_long_event_outlasts_a_loss_and_a_new_frame_rate_but_not_a_new_gain(void **state)
{
    struct fixture fixture;
    start(&fixture, *state, true);
    struct iq_tuning *tuning = &fixture.span.params.tuning;
    tuning->gain_db = 20;
    write_blocks(&fixture, 30, 0.01, 0);
    write_blocks(&fixture, 100, 0.01, 0.01);
    tuning->generation++;
    write_blocks(&fixture, 450, 0.01, 0.01);
    fixture.span.run++;
    fixture.span.first_sample += RATE_HZ / 10;
    write_blocks(&fixture, 40, 0.01, 0.01);
    tuning->generation++;
    tuning->gain_db = 40;
    write_blocks(&fixture, 100, 0.1, 0.1);
    write_blocks(&fixture, 10, 0.1, 0);
    finish(&fixture);
    assert_int_equal(fixture.event_count, 2);
    for (int i = 0; i < 2; i++) {
        const struct event *event = &fixture.events[i];
        assert_near(event->time_s, first_time_s + (i ? 6.3 : 0.3), 0.002);
        assert_near(event->duration_s, i ? 1 : 6, 0.003);
        assert_true(event->is_truncated && event->tuning.gain_db == (i ? 40 : 20));
    }
}

static void rests_during_a_sweep(void **state)
{
    struct fixture fixture;
    start(&fixture, *state, true);
    fixture.span.params.is_sweeping = true;
    write_burst(&fixture, 0.01);
    fixture.span.params.is_sweeping = false;
    fixture.span.params.tuning.generation++;
    write_burst(&fixture, 0.01);
    struct ring_reader_status status = finish(&fixture);
    assert_int_equal(status.samples_read, RATE_HZ / 2);
    assert_int_equal(status.samples_skipped, 0);
    assert_int_equal(fixture.event_count, 1);
    assert_event(&fixture.events[0], 0.8, 100e6);
}

static void holds_no_writer_back_while_off_and_reports_in_a_pause(void **state)
{
    struct fixture fixture;
    start(&fixture, *state, false);
    write_burst(&fixture, 0.01);
    write_blocks(&fixture, 150, 0.01, 0);
    assert_false(fixture.worker->is_ready);
    fixture.worker->is_on = true;
    /* How much is still unread varies, so a new run fixes where the detector starts. */
    fixture.span.run++;
    fixture.span.params.tuning.generation++;
    write_blocks(&fixture, 30, 0.01, 0);
    write_blocks(&fixture, 2, 0.01, 0.01);
    write_blocks(&fixture, 3, 0.01, 0);
    wait_until(fixture.worker->events > 0);
    assert_true(fixture.worker->is_ready);
    finish(&fixture);
    assert_int_equal(fixture.event_count, 1);
    assert_event(&fixture.events[0], 2.3, 100e6);
}

static void says_for_how_long_it_is_stuck(void **state)
{
    struct fixture fixture;
    start(&fixture, *state, true);
    write_burst(&fixture, 0.01);
    wait_until(fixture.worker->events == 1);
    fixture.holds_events = true;
    write_burst(&fixture, 0.01);
    wait_until(ring_reader_get_status(fixture.worker->reader).stuck_s > 0.6);
    fixture.holds_events = false;
    wait_until(ring_reader_get_status(fixture.worker->reader).stuck_s < 0.3);
    ring_end(fixture.ring);
    wait_until(ring_reader_get_status(fixture.worker->reader).stuck_s == 0);
    finish(&fixture);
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
        cmocka_unit_test(a_long_event_outlasts_a_loss_and_a_new_frame_rate_but_not_a_new_gain),
        cmocka_unit_test(rests_during_a_sweep),
        cmocka_unit_test(holds_no_writer_back_while_off_and_reports_in_a_pause),
        cmocka_unit_test(says_for_how_long_it_is_stuck),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}

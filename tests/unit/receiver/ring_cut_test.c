#include "receiver/ring_cut.h"
#include "unit/dsp/device.h"
#include "unit/dsp/signals.h"

enum {
    CAPACITY = 400000,
    RATE_HZ = 1000000,
};

static const double tuned_hz = 100e6;
static struct channel_cutter *cutter;

static int setup(void **state)
{
    struct error err;
    return open_device(state) == 0 && (cutter = channel_cutter_create(*state, &err)) ? 0 : -1;
}

static int teardown(void **state)
{
    channel_cutter_destroy(cutter);
    return close_device(state);
}

/* A carrier of amplitude `level` on a DC offset, stored with I and Q swapped. */
static void fill(struct ring *ring, uint64_t run, uint64_t first, size_t count, double offset_hz,
                 double level)
{
    g_autofree float complex *samples = g_new(float complex, count);
    for (size_t i = 0; i < count; i++)
        samples[i] = (float complex)(
            0.03 - 0.02 * I + I * conj(level * phasor(offset_hz * (double)(first + i) / RATE_HZ)));
    struct ring_span span = {
        .params = {.tuning = {.format = IQ_CF32, tuned_hz, RATE_HZ, UNKNOWN_GAIN},
                   .analysis = {.swap_iq = true, .remove_dc = true}},
        .first_sample = first,
        .count = count,
        .time_s = 1000 + (double)first / RATE_HZ,
        .run = run};
    ring_write(ring, &span, samples, false);
}

static float complex at(const GArray *samples, size_t index)
{
    return g_array_index(samples, float complex, index);
}

static void the_dc_offset_goes_and_a_burst_at_the_centre_stays(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CF32, CAPACITY);
    fill(ring, 1, 0, 150000, 0, 0);
    fill(ring, 1, 150000, 100000, 0, 0.01);
    fill(ring, 1, 250000, 50000, 0, 0);
    struct ring_cut_info info;
    struct error err;
    g_autoptr(GArray) cut =
        ring_cut_take(cutter, ring, &(struct ring_cut_request){140000, 150000, tuned_hz, 0, 100e3},
                      260000, &info, &err);
    assert_int_equal(cut->len, 12000);
    assert_true(fabs(info.time_s - 1000.14) < 1e-9);
    assert_true(cabsf(at(cut, 0)) < 1e-5 && cabsf(at(cut, 11999)) < 1e-5);
    assert_true(fabsf(cabsf(at(cut, 10000)) - 0.01F) < 1e-5);
    /* Half of the level, at the very sample of each edge. */
    assert_true(fabsf(cabsf(at(cut, 1000)) - 0.005F) < 6e-4);
    assert_true(fabsf(cabsf(at(cut, 11000)) - 0.005F) < 6e-4);
    ring_destroy(ring);
}

static void a_cut_stays_in_the_run_of_its_anchor(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CF32, CAPACITY);
    fill(ring, 1, 0, 50000, 2e5, 1);
    fill(ring, 2, 60000, 40000, 2e5, 0.5);
    fill(ring, 3, 100000, 50000, 2e5, 1);
    struct ring_cut_request request = {40000, 70000, tuned_hz + 2e5, 0, 100e3};
    struct ring_cut_info info;
    struct error err;
    g_autoptr(GArray) cut = ring_cut_take(cutter, ring, &request, 120000, &info, &err);
    assert_int_equal(info.first_sample, 60000);
    assert_int_equal(cut->len, 4000);
    assert_true(info.has_ended && !info.is_overrun);
    assert_true(fabsf(cabsf(at(cut, 2000)) - 0.5F) < 1e-3);

    request.anchor_sample = 55000;
    assert_null(ring_cut_take(cutter, ring, &request, 120000, &info, &err));
    assert_int_equal(err.code, ERROR_NOT_FOUND);
    ring_destroy(ring);
}

static void a_cut_outlasts_the_ring_until_it_falls_behind(void **state G_GNUC_UNUSED)
{
    struct ring *ring = ring_create(IQ_CF32, CAPACITY);
    fill(ring, 1, 0, 100000, 123456, 1);
    struct error err;
    struct ring_cut *cut = ring_cut_open(
        cutter, ring, &(struct ring_cut_request){0, 0, tuned_hz + 123456, 0, 50e3}, &err);
    g_autoptr(GArray) output = g_array_new(false, false, sizeof(float complex));
    for (uint64_t first = 100000; first < 1000000; first += 100000) {
        fill(ring, 1, first, 100000, 123456, 1);
        assert_true(ring_cut_advance(cut, UINT64_MAX, output, &err));
    }
    fill(ring, 1, 1000000, CAPACITY + 1, 123456, 1);
    assert_true(ring_cut_finish(cut, UINT64_MAX, output, &err));
    assert_true(ring_cut_get_info(cut)->is_overrun);
    assert_int_equal(output->len, 50000);
    for (size_t i = 100; i < 49900; i++)
        assert_true(cabsf(at(output, i) - 1) < 1e-3);
    ring_cut_destroy(cut);
    ring_destroy(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dc_offset_goes_and_a_burst_at_the_centre_stays),
        cmocka_unit_test(a_cut_stays_in_the_run_of_its_anchor),
        cmocka_unit_test(a_cut_outlasts_the_ring_until_it_falls_behind),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}

#include "features/capture/iq_range.h"

#include "support/unit.h"

enum {
    CAPACITY = 1 << 16,
    RATE_HZ = 1000,
    BLOCK = 100,
};

static const double epoch_s = 1798227000;

/* Each sample holds its own index, and is stamped with a little jitter. */
static void write_run(struct ring *ring, uint64_t first, size_t count, double frequency_hz,
                      bool is_sweeping)
{
    for (uint64_t start = first; start < first + count; start += BLOCK) {
        uint32_t samples[BLOCK];
        for (uint32_t i = 0; i < BLOCK; i++)
            samples[i] = (uint32_t)start + i;
        struct ring_span span = {
            .params = {.tuning = {first, IQ_CS16, frequency_hz, RATE_HZ, UNKNOWN_GAIN},
                       .is_sweeping = is_sweeping},
            .first_sample = start,
            .count = BLOCK,
            .time_s = epoch_s + (double)start / RATE_HZ + (start % 300 ? 0 : 2e-4),
            .run = first};
        ring_write(ring, &span, samples, false);
    }
}

/* A run, a gap, the same tuning again, a retune, a sweep, and the first tuning. */
static int make_ring(void **state)
{
    struct ring *ring = *state = ring_create(IQ_CS16, CAPACITY);
    write_run(ring, 0, 1000, 100e6, false);
    write_run(ring, 1500, 1000, 100e6, false);
    write_run(ring, 2500, 1000, 200e6, false);
    write_run(ring, 3500, 500, 300e6, true);
    write_run(ring, 4000, 1000, 100e6, false);
    return 0;
}

static int free_ring(void **state)
{
    ring_destroy(*state);
    return 0;
}

static bool append(void *samples, const void *bytes, size_t size)
{
    g_array_append_vals(samples, bytes, (guint)(size / sizeof(uint32_t)));
    return true;
}

/* Checks the samples, and lists the segments as first+count@MHz. */
static bool spell(void *text, struct iq_capture *capture, struct error *err)
{
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        g_autoptr(GArray) samples = g_array_new(false, false, sizeof(uint32_t));
        if (!iq_capture_copy(capture, i, i + 1, append, samples, err))
            return false;
        assert_int_equal(samples->len, segment->count);
        for (guint k = 0; k < samples->len; k++)
            assert_int_equal(g_array_index(samples, uint32_t, k), segment->first_sample + k);
        assert_near(segment->time_s, epoch_s + (double)segment->first_sample / RATE_HZ, 3e-4);
        g_string_append_printf(text, "%u+%u@%g ", (unsigned)segment->first_sample, samples->len,
                               segment->tuning.frequency_hz / 1e6);
    }
    return true;
}

static void assert_iq_range(struct ring *ring, struct iq_range range, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct error err;
    if (!iq_range_take(ring, &range, spell, text, &err))
        assert_int_equal(err.code, ERROR_NOT_FOUND);
    assert_string_equal(text->str, expected);
}

static struct iq_range between(double from_s, double to_s)
{
    return (struct iq_range){.from_s = epoch_s + from_s, .to_s = epoch_s + to_s};
}

static void a_stretch_of_time_keeps_its_gaps_and_retunes(void **state)
{
    assert_iq_range(*state, between(-INFINITY, INFINITY),
                    "0+1000@100 1500+1000@100 2500+1000@200 4000+1000@100 ");
    assert_iq_range(*state, between(0.25, 0.777), "250+527@100 ");
    assert_iq_range(*state, between(1.2, 2.6), "1500+1000@100 2500+100@200 ");
    assert_iq_range(*state, between(1.1, 1.4), "");
    assert_iq_range(*state, between(3.6, 3.9), "");
    assert_iq_range(*state, between(5.1, 9), "");
}

static void a_capture_has_only_its_own_tuning_and_gain(void **state)
{
    struct iq_tuning tuning = {0, IQ_CS16, 100e6, RATE_HZ, UNKNOWN_GAIN};
    struct iq_range around = {.tuning = &tuning, .first_sample = 900, .end_sample = 3900};
    assert_iq_range(*state, around, "900+100@100 1500+1000@100 ");
    tuning.frequency_hz = 200e6;
    assert_iq_range(*state, around, "2500+1000@200 ");
    tuning.gain_db = 20;
    assert_iq_range(*state, around, "");
}

struct race {
    struct ring *ring;
    GString *text;
    int attempts;
};

static bool spell_too_late(void *context, struct iq_capture *capture, struct error *err)
{
    struct race *race = context;
    write_run(race->ring, 100000 + (uint64_t)race->attempts++ * BLOCK, BLOCK, 100e6, false);
    return spell(race->text, capture, err);
}

static void samples_overwritten_meanwhile_are_left_out(void **state)
{
    write_run(*state, 5000, 95000, 100e6, false);
    g_autoptr(GString) text = g_string_new(NULL);
    struct race race = {*state, text, 0};
    struct iq_range all = between(-INFINITY, 100);
    struct error err;
    assert_true(iq_range_take(*state, &all, spell_too_late, &race, &err));
    assert_int_equal(race.attempts, 2);
    assert_string_equal(text->str, "35588+64412@100 ");
}

static bool check_annotations(void *context G_GNUC_UNUSED, struct iq_capture *capture,
                              struct error *err G_GNUC_UNUSED)
{
    capture->note_count = 1;
    capture->notes = &(struct iq_capture_note){900, 2000, .band = {100e6 - 100, 101e6}};
    g_autoptr(cJSON) meta = iq_capture_meta(capture, 0, capture->segments->len);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const cJSON *note = cJSON_GetObjectItem(meta, "annotations")->child; note;
         note = note->next)
        for (const cJSON *value = note->child; cJSON_IsNumber(value); value = value->next)
            g_string_append_printf(text, "%.0f ", value->valuedouble);
    assert_string_equal(text->str, "400 100 99999900 100000500 500 1000 99999900 100000500 ");
    return true;
}

static void an_annotation_counts_the_samples_in_the_file(void **state)
{
    struct iq_range range = between(0.5, 3);
    struct error err;
    assert_true(iq_range_take(*state, &range, check_annotations, NULL, &err));
}

#define WITH_A_RING(test) cmocka_unit_test_setup_teardown(test, make_ring, free_ring)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_A_RING(a_stretch_of_time_keeps_its_gaps_and_retunes),
        WITH_A_RING(a_capture_has_only_its_own_tuning_and_gain),
        WITH_A_RING(samples_overwritten_meanwhile_are_left_out),
        WITH_A_RING(an_annotation_counts_the_samples_in_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

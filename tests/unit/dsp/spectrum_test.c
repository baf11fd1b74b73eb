#include <complex.h>
#include <glib.h>

#include "dsp/spectrum.h"
#include "unit/dsp/device.h"

enum {
    SIZE = 64,
    HOP = 16,
    LEVELS = 8,
    MAX_FRAMES = 64,
};

struct frame {
    uint64_t first_sample, ffts;
    float mean[SIZE], peak[SIZE];
    uint64_t counted[SIZE]; /* over all levels of the histogram */
};

struct rig {
    struct spectrum *spectrum;
    struct frame frames[MAX_FRAMES];
    size_t frame_count;
    float complex *samples;
};

static void keep_frame(void *context, const struct spectrum_result *result)
{
    struct rig *rig = context;
    assert_in_range(rig->frame_count, 0, MAX_FRAMES - 1);
    struct frame *frame = &rig->frames[rig->frame_count++];
    *frame = (struct frame){.first_sample = result->first_sample, .ffts = result->ffts};
    memcpy(frame->mean, result->mean, sizeof frame->mean);
    memcpy(frame->peak, result->peak, sizeof frame->peak);
    for (size_t i = 0; result->counts && i < (size_t)SIZE * LEVELS; i++)
        frame->counted[i / LEVELS] += result->counts[i];
}

static size_t span(size_t ffts)
{
    return (ffts - 1) * HOP + SIZE;
}

/* Takes ffts_per_frame, remove_dc and the histogram from `config`. The samples are noise. */
static struct rig *rig_create(void **state, struct spectrum_config config, size_t samples)
{
    struct rig *rig = g_new0(struct rig, 1);
    config.analysis.fft_size = SIZE;
    config.analysis.overlap = 1 - (double)HOP / SIZE;
    config.format = IQ_CF32;
    config.sample_rate_hz = 2.4e6;
    config.on_result = keep_frame;
    config.context = rig;
    struct error err;
    rig->spectrum = spectrum_create(*state, &config, &err);
    if (!rig->spectrum)
        fail_msg("%s", err.text);

    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    rig->samples = g_new(float complex, samples);
    for (size_t i = 0; i < 2 * samples; i++)
        ((float *)rig->samples)[i] = (float)g_rand_double_range(random, -0.1, 0.1);
    return rig;
}

static void rig_destroy(struct rig *rig)
{
    spectrum_destroy(rig->spectrum);
    g_free(rig->samples);
    g_free(rig);
}

static void push(struct rig *rig, size_t first, size_t count)
{
    assert_true(spectrum_push(rig->spectrum, rig->samples + first, count, &(struct error){0}));
}

static void flush(struct rig *rig)
{
    assert_true(spectrum_flush(rig->spectrum, &(struct error){0}));
}

/* Compares a few bins with a direct DFT. */
static void assert_frame(const struct rig *rig, size_t index, size_t first_sample, size_t ffts)
{
    assert_in_range(index + 1, 1, rig->frame_count);
    const struct frame *frame = &rig->frames[index];
    assert_int_equal(frame->first_sample, first_sample);
    assert_int_equal(frame->ffts, ffts);
    for (int bin = 0; bin < SIZE; bin += 21) {
        double complex taps[SIZE];
        for (int n = 0; n < SIZE; n++)
            taps[n] = (1 - cos(2 * G_PI * n / SIZE)) / SIZE *
                      cexp(-2 * G_PI * I * n * (bin - SIZE / 2.0) / SIZE);
        double mean = 0, peak = 0;
        for (size_t fft = 0; fft < ffts; fft++) {
            double complex sum = 0;
            for (size_t n = 0; n < SIZE; n++)
                sum += taps[n] * rig->samples[first_sample + fft * HOP + n];
            double power = creal(sum * conj(sum));
            mean += power / (double)ffts;
            peak = fmax(peak, power);
        }
        assert_near(frame->mean[bin], mean, 1e-4 * mean + 1e-10);
        assert_near(frame->peak[bin], peak, 1e-4 * peak + 1e-10);
    }
}

static void pushes_may_be_split_anywhere(void **state)
{
    size_t ffts = 5, samples = span(3 * ffts + 2) + HOP - 1;
    struct rig *rig = rig_create(state, (struct spectrum_config){.ffts_per_frame = ffts}, samples);
    for (size_t piece = 1, given = 0; piece <= samples; piece++, given += samples) {
        rig->frame_count = 0;
        for (size_t at = 0; at < samples; at += piece)
            push(rig, at, MIN(piece, samples - at));
        flush(rig);
        assert_int_equal(rig->frame_count, 4);
        for (size_t i = 0; i < 4; i++) {
            rig->frames[i].first_sample -= given;
            assert_frame(rig, i, i * ffts * HOP, i < 3 ? ffts : 2);
        }
    }
    rig_destroy(rig);
}

static void a_frame_is_ready_at_its_last_sample(void **state)
{
    struct rig *rig = rig_create(state, (struct spectrum_config){.ffts_per_frame = 1}, span(9));
    for (size_t given = 1; given <= span(9); given++) {
        push(rig, given - 1, 1);
        assert_true(spectrum_wait(rig->spectrum, &(struct error){0}));
        assert_int_equal(rig->frame_count, given < SIZE ? 0 : (given - SIZE) / HOP + 1);
    }
    assert_frame(rig, 8, (size_t)8 * HOP, 1);
    rig_destroy(rig);
}

static void no_window_spans_a_flush(void **state)
{
    struct rig *rig = rig_create(state, (struct spectrum_config){.ffts_per_frame = 4}, 1000);
    flush(rig);
    push(rig, 0, SIZE - 1);
    flush(rig);
    assert_int_equal(rig->frame_count, 0);

    push(rig, SIZE - 1, span(4));
    flush(rig);
    flush(rig);
    push(rig, SIZE - 1 + span(4), SIZE);
    flush(rig);
    assert_int_equal(rig->frame_count, 2);
    assert_frame(rig, 0, SIZE - 1, 4);
    assert_frame(rig, 1, SIZE - 1 + span(4), 1);
    rig_destroy(rig);
}

/* The flush comes when the second frame's FFTs have all been collected, so nothing is left to run.
 */
static void long_frames_span_batches_and_parts(void **state)
{
    size_t ffts = 40000, rest = 16384, samples = span(ffts + rest);
    struct spectrum_config config = {.ffts_per_frame = ffts, .histogram = {LEVELS, -60, 5}};
    struct rig *rig = rig_create(state, config, samples);
    push(rig, 0, samples);
    flush(rig);
    assert_int_equal(rig->frame_count, 2);
    assert_frame(rig, 0, 0, ffts);
    assert_frame(rig, 1, ffts * HOP, rest);
    for (size_t bin = 0; bin < SIZE; bin++) {
        assert_int_equal(rig->frames[0].counted[bin], ffts);
        assert_int_equal(rig->frames[1].counted[bin], rest);
    }
    rig_destroy(rig);
}

static void non_finite_samples_do_not_stick(void **state)
{
    size_t ffts = 500, samples = span(3 * ffts);
    struct spectrum_config config = {.analysis.remove_dc = true, .ffts_per_frame = ffts};
    struct rig *rig = rig_create(state, config, samples);
    rig->samples[0] = NAN;
    rig->samples[100] = INFINITY;
    rig->samples[200] = -3e38F;
    push(rig, 0, samples);
    flush(rig);
    for (size_t bin = 0; bin < SIZE; bin++) {
        assert_true(isfinite(rig->frames[0].mean[bin]) && isfinite(rig->frames[0].peak[bin]));
        assert_near(10 * log10f(rig->frames[1].mean[bin]), -38.06, 1.5);
    }
    assert_frame(rig, 2, 2 * ffts * HOP, ffts);
    rig_destroy(rig);
}

static void dc_goes_from_the_first_frame_of_each_run(void **state)
{
    size_t ffts = 4000, run = span(2 * ffts);
    struct spectrum_config config = {.analysis.remove_dc = true, .ffts_per_frame = ffts};
    struct rig *rig = rig_create(state, config, 2 * run);
    for (size_t i = 0; i < 2 * run; i++)
        rig->samples[i] += i < run ? 0.3F - 0.1F * I : -0.2F + 0.4F * I;
    for (size_t i = 0; i < 2; i++) {
        push(rig, i * run, run);
        flush(rig);
    }
    assert_int_equal(rig->frame_count, 4);
    for (size_t i = 0; i < 4; i++)
        for (size_t bin = SIZE / 2 - 1; bin <= SIZE / 2 + 1; bin++)
            assert_near(10 * log10f(rig->frames[i].mean[bin]), -38.06, 0.4);
    rig_destroy(rig);
}

static void destroying_delivers_nothing(void **state)
{
    struct rig *rig = rig_create(state, (struct spectrum_config){.ffts_per_frame = 1}, SIZE);
    push(rig, 0, SIZE);
    g_clear_pointer(&rig->spectrum, spectrum_destroy);
    assert_int_equal(rig->frame_count, 0);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pushes_may_be_split_anywhere),
        cmocka_unit_test(a_frame_is_ready_at_its_last_sample),
        cmocka_unit_test(no_window_spans_a_flush),
        cmocka_unit_test(long_frames_span_batches_and_parts),
        cmocka_unit_test(non_finite_samples_do_not_stick),
        cmocka_unit_test(dc_goes_from_the_first_frame_of_each_run),
        cmocka_unit_test(destroying_delivers_nothing),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}

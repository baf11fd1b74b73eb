/* The AGC, the squelch and the resampler, each alone. */
#include "features/audio/demod/agc.h"
#include "features/audio/demod/resampler.h"
#include "features/audio/demod/squelch.h"
#include "unit/dsp/signals.h"

enum {
    BLOCK = SOUND_USUAL_SAMPLES
};

/* Runs a carrier for whole chunks, and returns the last output's level. Nothing may overshoot. */
static double agc_level_db(struct agc *agc, enum agc_speed speed, double input_db, int duration_ms)
{
    float complex chunk[AGC_CHUNK_SAMPLES];
    for (int ms = 0; ms < duration_ms; ms += 2) {
        for (int i = 0; i < AGC_CHUNK_SAMPLES; i++)
            chunk[i] = (float complex)(sqrt(from_db(input_db)) * phasor(i / 32.0));
        agc_apply(agc, &(struct tuning){.agc = speed}, chunk, AGC_CHUNK_SAMPLES);
        for (int i = 0; i < AGC_CHUNK_SAMPLES; i++)
            assert_true(cabsf(chunk[i]) < 1.001F);
    }
    return 2 * to_db(cabsf(chunk[AGC_CHUNK_SAMPLES - 1]));
}

static void the_agc_gives_up_to_70_db_and_never_overshoots(void **state G_GNUC_UNUSED)
{
    struct agc agc = {0};
    assert_near(agc_level_db(&agc, AGC_SLOW, -93, 106), -23, 0.05);
    assert_near(agc_level_db(&agc, AGC_SLOW, -57, 106), 0, 0.01);
    assert_near(agc_level_db(&agc, AGC_SLOW, 3, 4), 0, 0.01);
}

static void the_agc_hangs_and_then_recovers_at_its_stated_speed(void **state G_GNUC_UNUSED)
{
    const struct {
        enum agc_speed speed;
        int hang_ms;
        double db_per_s;
    } cases[] = {{AGC_SLOW, 500, 20}, {AGC_FAST, 50, 100}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct agc agc = {0};
        agc_level_db(&agc, cases[i].speed, -7, 200);
        assert_near(agc_level_db(&agc, cases[i].speed, -47, cases[i].hang_ms), -40, 0.3);
        assert_near(agc_level_db(&agc, cases[i].speed, -47, 300), -40 + 0.3 * cases[i].db_per_s,
                    0.5);
    }
}

static void the_agc_forgets_an_impulse(void **state G_GNUC_UNUSED)
{
    struct agc agc = {0};
    agc_level_db(&agc, AGC_SLOW, -47, 206);
    agc_level_db(&agc, AGC_SLOW, -7, 6);
    assert_near(agc_level_db(&agc, AGC_SLOW, -47, 130), 0, 0.01);
}

/* One block, whose carrier lasts for `carrier_samples`, and whose audio is full scale. */
static bool squelch_block(struct squelch *squelch, enum mode mode, double level_dbfs,
                          size_t carrier_samples, struct sound *sound)
{
    float complex samples[BLOCK] = {0};
    float audio[BLOCK];
    for (size_t i = 0; i < BLOCK; i++) {
        samples[i] = i < carrier_samples
                         ? (float complex)(sqrt(from_db(level_dbfs)) * phasor(0.013 * (double)i))
                         : 0;
        audio[i] = 3;
    }
    struct tuning tuning = {.mode = mode, .squelch_dbfs = -43.3};
    assert_near(squelch_update(squelch, &tuning, samples, BLOCK, false),
                level_dbfs + to_db((double)carrier_samples / BLOCK), 0.01);
    sound->count = BLOCK;
    squelch_apply(squelch, audio, sound);
    return squelch->is_open;
}

static void the_squelch_closes_3_db_below_where_it_opens(void **state G_GNUC_UNUSED)
{
    struct squelch squelch = {0};
    struct sound sound;
    assert_false(squelch_block(&squelch, MODE_AM, -43.4, BLOCK, &sound));
    assert_true(squelch_block(&squelch, MODE_AM, -43.2, BLOCK, &sound));
    assert_true(squelch_block(&squelch, MODE_AM, -46.2, BLOCK, &sound));
    assert_false(squelch_block(&squelch, MODE_AM, -46.4, BLOCK, &sound));
    assert_true(squelch_is_closed(&squelch));
}

static void the_squelch_hangs_for_half_a_second_in_ssb(void **state G_GNUC_UNUSED)
{
    struct squelch squelch = {0};
    struct sound sound;
    int blocks = 0;
    squelch_block(&squelch, MODE_USB, -20, BLOCK, &sound);
    while (blocks < 100 && squelch_block(&squelch, MODE_USB, -80, BLOCK, &sound))
        blocks++;
    assert_near(blocks * 0.04, 0.5, 0.03);
}

static void fm_fades_in_and_out_with_its_carrier_and_clips(void **state G_GNUC_UNUSED)
{
    struct squelch squelch = {0};
    struct sound sound;
    squelch_block(&squelch, MODE_NFM, -20, 700, &sound);
    assert_int_equal(sound.samples[690], INT16_MAX);
    assert_int_equal(sound.samples[1000], 0);
    for (size_t i = 0; i < BLOCK; i++)
        assert_in_range(abs(sound.samples[i] - (i ? sound.samples[i - 1] : 0)), 0, INT16_MAX / 150);
}

static const struct lowpass lowpass = {5.5e3, 48, 128};
static const double input_rate_hz = 47854.1;

/* Resamples a tone of amplitude 1, in pieces of uneven lengths. */
static struct tone_fit resample(double tone_hz)
{
    g_autofree float *design = resampler_design(&lowpass, input_rate_hz);
    struct resampler resampler = resampler_create(&lowpass, design, input_rate_hz);
    struct resampler skipping = resampler_create(&lowpass, design, input_rate_hz);
    float input[200], output[21000];
    size_t read = 0, written = 0;
    for (size_t count = 1; count <= G_N_ELEMENTS(input); count++) {
        for (size_t i = 0; i < count; i++)
            input[i] = (float)creal(phasor(tone_hz / input_rate_hz * (double)read++));
        size_t made = resampler_run(&resampler, input, count, output + written);
        assert_int_equal(resampler_skip(&skipping, count), made);
        written += made;
    }
    assert_near((double)written, (double)read / input_rate_hz * SOUND_RATE_HZ, 1);
    resampler_clear(&resampler);
    resampler_clear(&skipping);
    return fit_tone(output + 100, written - 100, tone_hz / SOUND_RATE_HZ);
}

static void the_resampler_keeps_time_pitch_and_level_and_filters(void **state G_GNUC_UNUSED)
{
    struct tone_fit passed = resample(1234.5);
    assert_near(passed.level_db, 0, 0.01);
    assert_true(passed.sinad_db > 65);
    assert_near(resample(lowpass.cutoff_hz).level_db, -6, 0.1);
    assert_true(resample(8765).level_db < -70);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_agc_gives_up_to_70_db_and_never_overshoots),
        cmocka_unit_test(the_agc_hangs_and_then_recovers_at_its_stated_speed),
        cmocka_unit_test(the_agc_forgets_an_impulse),
        cmocka_unit_test(the_squelch_closes_3_db_below_where_it_opens),
        cmocka_unit_test(the_squelch_hangs_for_half_a_second_in_ssb),
        cmocka_unit_test(fm_fades_in_and_out_with_its_carrier_and_clips),
        cmocka_unit_test(the_resampler_keeps_time_pitch_and_level_and_filters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

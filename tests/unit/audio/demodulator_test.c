/* From IQ to audio, through the channelizer and each demodulator. */
#include "base/json.h"
#include "features/audio/demod/demodulator_bank.h"
#include "unit/dsp/device.h"
#include "unit/dsp/signals.h"

enum {
    AUDIO_SAMPLES = SOUND_RATE_HZ * 6 / 10,
    /* The part that is measured: after the filters have settled, and before the end. */
    FIRST_SAMPLE = SOUND_RATE_HZ * 3 / 10,
    MEASURED_SAMPLES = SOUND_RATE_HZ / 5,
};

/* The second gives channels whose rate is not the audio's. */
static const double rates_hz[] = {250000, 251234};
static const double centre_hz = 100e6, offset_hz = 11111.1, tone_hz = 1013;

/* A carrier of amplitude 0.1, modulated by one tone. */
struct signal {
    double shift_hz; /* from the tuned frequency */
    double tone_hz, am_depth, deviation_hz;
    bool is_central; /* the channel is at the centre of the band, and DC is removed */
    double dc;
};

struct audio {
    size_t count;
    float level_dbfs;
    float samples[AUDIO_SAMPLES + SOUND_MAX_SAMPLES];
};

static void keep_audio(void *context, const struct sound *sound)
{
    struct audio *audio = context;
    assert_in_range(audio->count, 0, AUDIO_SAMPLES);
    if (audio->count < FIRST_SAMPLE)
        audio->level_dbfs = sound->level_dbfs;
    for (size_t i = 0; i < sound->count; i++)
        audio->samples[audio->count++] = (float)sound->samples[i] / INT16_MAX;
}

static float complex *modulate(struct signal signal, double rate_hz, size_t count)
{
    float complex *samples = g_new(float complex, count);
    for (size_t i = 0; i < count; i++) {
        double time_s = (double)i / rate_hz, tone = sin(2 * G_PI * signal.tone_hz * time_s);
        double turns = ((signal.is_central ? 0 : offset_hz) + signal.shift_hz) * time_s;
        if (signal.deviation_hz > 0)
            turns += signal.deviation_hz / signal.tone_hz / (2 * G_PI) * tone;
        samples[i] =
            (float complex)(0.1 * (1 + signal.am_depth * tone) * phasor(turns + 0.1) + signal.dc);
    }
    return samples;
}

/* `fields` are members of the API's tuning object. */
static struct audio *demodulate(void **state, double rate_hz, const char *fields,
                                struct signal signal)
{
    g_autofree char *text = g_strdup_printf(
        "{\"frequency_hz\": %.1f, %s}", centre_hz + (signal.is_central ? 0 : offset_hz), fields);
    g_autoptr(cJSON) json = cJSON_Parse(g_strdelimit(text, "'", '"'));
    struct error err;
    struct tuning tuning;
    assert_true(tuning_read(&tuning, json, tuning_keys, &err));
    struct demodulator_bank *bank = demodulator_bank_create(*state, rate_hz, &tuning.mode, &err);
    if (!bank)
        fail_msg("%s", err.text);

    struct audio *audio = g_new0(struct audio, 1);
    size_t count = (size_t)(rate_hz * AUDIO_SAMPLES / SOUND_RATE_HZ);
    g_autofree float complex *samples = modulate(signal, rate_hz, count);
    struct baseband_labels labels = {
        .format = IQ_CF32, .frequency_hz = centre_hz, .remove_dc = signal.is_central};
    demodulator_bank_add(bank, &tuning, keep_audio, audio);
    assert_true(demodulator_bank_push(bank, &labels, samples, count, &err));
    assert_true(demodulator_bank_flush(bank, &err));
    demodulator_bank_destroy(bank);
    assert_near((double)audio->count, AUDIO_SAMPLES, 1);
    return audio;
}

static struct tone_fit measure(const struct audio *audio, double hz)
{
    return fit_tone(audio->samples + FIRST_SAMPLE, MEASURED_SAMPLES, hz / SOUND_RATE_HZ);
}

static double level_db(void **state, const char *fields, struct signal signal, double hz)
{
    g_autofree struct audio *audio = demodulate(state, rates_hz[0], fields, signal);
    return measure(audio, hz).level_db;
}

static void each_mode_gives_a_clean_tone_at_its_stated_level(void **state)
{
    const struct {
        const char *fields;
        struct signal signal;
        double audio_hz, amplitude, channel_power;
    } cases[] = {
        /* The AGC brings the envelope's peak to 0.9. Both carriers are mistuned. */
        {"'mode': 'am'", {222, tone_hz, .am_depth = 0.5}, tone_hz, 0.3, 0.01125},
        {"'mode': 'nfm'", {222, tone_hz, .deviation_hz = 2500}, tone_hz, 0.35, 0.01},
        {"'mode': 'wfm'", {0, tone_hz, .deviation_hz = 75e3}, tone_hz, 0.7, 0.01},
        {"'mode': 'usb'", {.shift_hz = tone_hz}, tone_hz, 0.5, 0.01},
        {"'mode': 'lsb'", {.shift_hz = -tone_hz}, tone_hz, 0.5, 0.01},
        {"'mode': 'cw'", {.shift_hz = 33}, 733, 0.5, 0.01},
    };
    for (size_t rate = 0; rate < G_N_ELEMENTS(rates_hz); rate++)
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            g_autofree struct audio *audio =
                demodulate(state, rates_hz[rate], cases[i].fields, cases[i].signal);
            struct tone_fit fit = measure(audio, cases[i].audio_hz);
            if (!(fit.sinad_db > 65))
                fail_msg("%s at %g S/s: SINAD is %g dB", cases[i].fields, rates_hz[rate],
                         fit.sinad_db);
            assert_near(fit.level_db, 2 * to_db(cases[i].amplitude), 0.1);
            assert_near(audio->level_dbfs, to_db(cases[i].channel_power), 0.1);
        }
}

static void dc_removal_spares_a_carrier_at_the_centre(void **state)
{
    const struct {
        const char *fields;
        struct signal signal;
        double amplitude;
    } cases[] = {
        {"'mode': 'am'", {0, tone_hz, .am_depth = 0.5}, 0.3},
        {"'mode': 'am'", {0.4, tone_hz, .am_depth = 0.2}, 0.15},
        {"'mode': 'nfm'", {0, tone_hz, .deviation_hz = 1000}, 0.14},
        {"'mode': 'nfm'", {0, tone_hz, .deviation_hz = 3500}, 0.49},
        {"'mode': 'wfm'", {0, tone_hz, .deviation_hz = 20e3}, 0.7 * 20 / 75},
        /* Beside a real offset, which must go even where it is the stronger. */
        {"'mode': 'am'", {222, tone_hz, .am_depth = 0.5, .dc = 0.2}, 0.3},
        {"'mode': 'nfm'", {222, tone_hz, .deviation_hz = 2500, .dc = 0.2}, 0.35},
        {"'mode': 'nfm'", {222, tone_hz, .deviation_hz = 2500, .dc = 0.01}, 0.35},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct signal signal = cases[i].signal;
        signal.is_central = true;
        g_autofree struct audio *audio = demodulate(state, rates_hz[0], cases[i].fields, signal);
        struct tone_fit fit = measure(audio, tone_hz);
        if (!(fit.sinad_db > 50))
            fail_msg("case %zu: SINAD is %g dB", i, fit.sinad_db);
        assert_near(fit.level_db, 2 * to_db(cases[i].amplitude), 0.1);
    }
}

static void the_other_sideband_is_100_db_down(void **state)
{
    const char *const modes[] = {"'mode': 'usb', 'agc': 'off', 'gain_db': 60",
                                 "'mode': 'lsb', 'agc': 'off', 'gain_db': 60"};
    const double wanted_db = 2 * to_db(0.1 * 0.5) + 60;
    for (int i = 0; i < 2; i++) {
        struct signal other = {.shift_hz = i == 0 ? -tone_hz : tone_hz};
        assert_true(level_db(state, modes[i], other, tone_hz) < wanted_db - 100);
    }
}

static void a_fixed_gain_is_exact(void **state)
{
    assert_near(level_db(state, "'mode': 'usb', 'agc': 'off', 'gain_db': 7.5",
                         (struct signal){.shift_hz = tone_hz}, tone_hz),
                2 * to_db(0.1 * 0.5) + 7.5, 0.05);
}

static void broadcast_fm_is_deemphasised_and_loses_its_pilot(void **state)
{
    struct signal high = {.tone_hz = 9876, .deviation_hz = 7500};
    double corner_hz = 1 / (2 * G_PI * 75e-6);
    double loss_db = 2 * to_db(hypot(corner_hz, high.tone_hz) / hypot(corner_hz, 1000));
    assert_near(level_db(state, "'mode': 'wfm', 'deemphasis_us': 75", high, high.tone_hz),
                2 * to_db(0.07) - loss_db, 0.1);
    struct signal pilot = {.tone_hz = 19e3, .deviation_hz = 7500};
    assert_true(level_db(state, "'mode': 'wfm', 'deemphasis_us': 0", pilot, 19e3) <
                2 * to_db(0.07) - 60);
}

static void narrow_fm_is_flat_for_decoders(void **state)
{
    const double tones_hz[] = {67, 3900};
    for (size_t i = 0; i < G_N_ELEMENTS(tones_hz); i++) {
        struct signal signal = {.tone_hz = tones_hz[i], .deviation_hz = 500};
        assert_near(level_db(state, "'mode': 'nfm'", signal, tones_hz[i]), 2 * to_db(0.07), 0.5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mode_gives_a_clean_tone_at_its_stated_level),
        cmocka_unit_test(dc_removal_spares_a_carrier_at_the_centre),
        cmocka_unit_test(the_other_sideband_is_100_db_down),
        cmocka_unit_test(a_fixed_gain_is_exact),
        cmocka_unit_test(broadcast_fm_is_deemphasised_and_loses_its_pilot),
        cmocka_unit_test(narrow_fm_is_flat_for_decoders),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}

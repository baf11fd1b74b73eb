#include "features/events/identify/analog.h"

#include "features/events/identify/numeric.h"

/* A carrier that moves less than this only drifts. */
#define MIN_SWEEP_HZ 3000.0
/* Anything shorter holds no syllable. */
#define MIN_SPEECH_S 0.04

enum {
    CHIRP_POINTS = 160,
    MAX_POINTS = 8192,
};

/* The second difference of the phase, which a steady frequency leaves at zero. */
static double phase_bend(const struct baseband *baseband, size_t at, size_t lag)
{
    const double *phase = baseband->phase + at;
    return phase[lag] - 2 * phase[0] + *(phase - lag);
}

bool analog_is_chirp(const struct baseband *baseband, const struct occupied_band *band)
{
    if (band->core_hz < 0.8 * MIN_SWEEP_HZ)
        return false;
    /* A flat spectrum is a mark of its own. */
    double needed = band->width_hz < 1.5 * band->core_hz ? 0.42 : 0.5;
    /* A sweep bends the phase one way. Other modulations bend it both ways alike. */
    for (size_t lag = 2; lag * 8 < baseband->count; lag += (lag + 2) / 3) {
        double room = (double)(baseband->count - 2 * lag);
        float complex sum = 0;
        for (size_t i = 0; i < CHIRP_POINTS; i++)
            sum += phasor(
                phase_bend(baseband, lag + (size_t)(room * uneven_place(i, CHIRP_POINTS)), lag));
        double slope = fabsf(cargf(sum)) / square((double)lag);
        if (fabsf(cimagf(sum)) > needed * CHIRP_POINTS &&
            baseband_hz(baseband, slope * (double)baseband->count) > 0.7 * band->core_hz)
            return true;
    }
    return false;
}

struct amplitude_moments {
    double mean, variance; /* the variance is over the square of the mean */
    double low_share;      /* of the time, under 0.4 of the mean */
};

static struct amplitude_moments measure_amplitude(const struct baseband *baseband)
{
    size_t step = baseband->count / MAX_POINTS + 1;
    double sum = 1e-20, squares = 0, count = 0, lows = 0;
    for (size_t i = 0; i < baseband->count; i += step) {
        count++;
        sum += baseband->amplitude[i];
        squares += square(baseband->amplitude[i]);
    }
    for (size_t i = 0; i < baseband->count; i += step)
        lows += baseband->amplitude[i] < 0.4 * sum / count;
    return (struct amplitude_moments){sum / count, squares * count / square(sum) - 1, lows / count};
}

/* The variances of the second differences of amplitude and phase, scaled so that noise gives each
 * half its power. Fading and drift are too slow to count. */
struct swing {
    double amplitude, phase;
};

static struct swing measure_swing(const struct baseband *baseband, double mean, size_t lag)
{
    size_t step = baseband->count / MAX_POINTS + 1;
    double amplitudes = 0, bends = 0, bend_squares = 0, count = 0;
    for (size_t i = lag; i + lag < baseband->count; i += step) {
        count++;
        const float *at = baseband->amplitude + i;
        double bend = phase_bend(baseband, i, lag);
        bend -= 2 * G_PI * rint(bend / (2 * G_PI));
        /* In the troughs of AM the phase is mostly noise. */
        bend *= MIN(MIN(at[0], MIN(at[lag], *(at - lag))) / (0.8 * mean), 1);
        amplitudes += square((at[lag] - 2 * at[0] + *(at - lag)) / mean);
        bends += bend;
        bend_squares += bend * bend;
    }
    return (struct swing){amplitudes / count / 6,
                          (bend_squares / count - square(bends / count)) / 6};
}

bool analog_is_noise(const struct baseband *baseband)
{
    /* Rayleigh's distribution has 0.27 and 0.12. */
    struct amplitude_moments amplitude = measure_amplitude(baseband);
    if (baseband->count < 48 || baseband->noise > 0.1 || amplitude.variance < 0.19 ||
        amplitude.low_share < 0.07)
        return false;
    /* Deep AM and weak keying scatter as much, but keep their phase from one sample to the next. */
    struct swing swing = measure_swing(baseband, amplitude.mean, MIN(12, baseband->count / 8));
    return swing.phase > 0.1 + 0.3 * baseband->noise;
}

/* The demodulated frequency, in radians for each step. */
struct sound {
    size_t count;
    double rate_hz;
    float values[MAX_POINTS];
};

/* Whether it is much louder at some times than at others. */
static bool has_syllables(const struct sound *sound)
{
    size_t block = (size_t)(0.025 * sound->rate_hz) + 1, blocks = sound->count / block;
    double sum = 1e-30, squares = 0;
    for (size_t k = 0; k < blocks; k++) {
        double power = 0;
        for (size_t i = k * block; i < (k + 1) * block; i++)
            power += square(sound->values[i]);
        sum += power;
        squares += square(power);
    }
    return blocks >= 4 && squares * (double)blocks / square(sum) > 1.2;
}

/* Whether it has higher peaks than keying has, which noise does not explain. */
static bool has_peaks(const struct sound *sound, double noise)
{
    double squares = 1e-30, fourths = 0, count = (double)sound->count;
    for (size_t i = 0; i < sound->count; i++) {
        squares += square(sound->values[i]);
        fourths += square(square(sound->values[i]));
    }
    return noise < 0.06 && squares / count > 10 * noise && fourths * count / square(squares) > 2.2;
}

/* Shares of the power towards its end. */
struct sound_spectrum {
    double in_lines;
    double in_modem; /* between the tones of a telephone modem */
};

static struct sound_spectrum measure_spectrum(const struct sound *sound)
{
    enum {
        SIZE = 512,
        LINE_BINS = 8
    };
    float complex values[SIZE] = {0};
    size_t count = MIN(sound->count, SIZE);
    for (size_t i = 0; i < count; i++)
        values[i] = sound->values[sound->count - count + i];
    small_fft(values, SIZE);
    float power[SIZE / 2];
    double total = 1e-30;
    for (size_t i = 0; i < SIZE / 2; i++)
        total += power[i] = power_of(values[i]);
    float high = quantile_of(power, SIZE / 2, 1 - 2.0 * LINE_BINS / (double)MAX(count, 64));
    struct sound_spectrum shares = {0};
    for (size_t i = 0; i < SIZE / 2; i++) {
        double hz = (double)i * sound->rate_hz / SIZE;
        shares.in_lines += power[i] >= high ? power[i] / total : 0;
        shares.in_modem += hz > 850 && hz < 2550 ? power[i] / total : 0;
    }
    return shares;
}

/* The caller frees the result. */
static struct sound *demodulate(const struct baseband *baseband, const struct occupied_band *band)
{
    double wanted_hz = CLAMP(band->core_hz, 6000, 16000);
    size_t step = (size_t)CLAMP(baseband->rate_hz / wanted_hz, 1, (double)baseband->count / 8);
    struct sound *sound = g_new(struct sound, 1);
    sound->count = MIN((baseband->count - 1) / step, MAX_POINTS);
    sound->rate_hz = baseband->rate_hz / (double)step;
    const double *phase = baseband->phase + (baseband->count - 1 - sound->count * step);
    double mean = (phase[sound->count * step] - phase[0]) / (double)sound->count;
    for (size_t i = 0; i < sound->count; i++)
        sound->values[i] = (float)(phase[(i + 1) * step] - phase[i * step] - mean);
    return sound;
}

static bool is_modem(struct sound_spectrum shares)
{
    return shares.in_modem > 0.85 && shares.in_lines < 0.6;
}

bool analog_is_modem(const struct baseband *baseband, const struct occupied_band *band)
{
    if ((double)baseband->count / baseband->rate_hz < 2 * MIN_SPEECH_S || band->core_hz > 16e3)
        return false;
    g_autofree struct sound *sound = demodulate(baseband, band);
    return is_modem(measure_spectrum(sound));
}

/* Keying that was not recognised has none of the marks of sound. */
static bool is_like_sound(const struct baseband *baseband, const struct occupied_band *band)
{
    g_autofree struct sound *sound = demodulate(baseband, band);
    struct sound_spectrum shares = measure_spectrum(sound);
    return has_syllables(sound) || has_peaks(sound, baseband->noise) || shares.in_lines > 0.6 ||
           is_modem(shares);
}

enum modulation_kind analog_classify(const struct baseband *baseband,
                                     const struct occupied_band *band, bool is_tone)
{
    /* Between them, these lags answer to all that is audible. */
    static const double lags_s[] = {0.27e-3, 0.7e-3, 1.7e-3};
    if (baseband->count < 16)
        return MODULATION_UNKNOWN;
    struct amplitude_moments amplitude = measure_amplitude(baseband);
    double noise = baseband->noise / square(amplitude.mean) / 2;
    double chance = 1.04 + 12 / sqrt((double)MIN(baseband->count, MAX_POINTS));
    double in_amplitude = 0, in_phase = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lags_s); i++) {
        size_t lag =
            (size_t)CLAMP(round(lags_s[i] * baseband->rate_hz), 1, (double)baseband->count / 6);
        struct swing swing = measure_swing(baseband, amplitude.mean, lag);
        in_amplitude = MAX(in_amplitude, swing.amplitude - chance * swing.phase);
        in_phase = MAX(in_phase, swing.phase - chance * swing.amplitude);
    }
    bool is_long = (double)baseband->count / baseband->rate_hz >= MIN_SPEECH_S;
    bool is_steady = amplitude.variance < 0.02 + 1.3 * noise;
    if (in_amplitude > (is_long ? 0.001 + 0.06 * noise : 0.01) && in_amplitude > in_phase)
        return is_long && (is_tone || amplitude.low_share < 0.13) ? MODULATION_AM
                                                                  : MODULATION_UNKNOWN;
    if (in_phase > 0.01) {
        double fast =
            measure_swing(baseband, amplitude.mean, MIN(6, baseband->count / 6)).amplitude;
        return is_long && fast < 0.016 + 1.5 * noise && is_like_sound(baseband, band)
                   ? MODULATION_FM
                   : MODULATION_UNKNOWN;
    }
    return is_steady && in_phase < 0.005 ? MODULATION_CARRIER : MODULATION_UNKNOWN;
}

double analog_carrier_hz(const struct baseband *baseband)
{
    /* Weighted by the amplitude, since noise can slip the phase by a turn where that is low. */
    float complex sum = 0;
    for (size_t i = 1; i < baseband->count; i++)
        sum += times(baseband->samples[i], conjf(baseband->samples[i - 1]));
    double step = cargf(sum);
    /* Longer lags refine it, for as long as the signal stays coherent over them. */
    for (size_t lag = 4; lag * 4 < baseband->count && lag <= 256; lag *= 4) {
        float complex far = 0;
        float power = 0;
        for (size_t i = lag; i < baseband->count; i += baseband->count / MAX_POINTS + 1) {
            far += times(baseband->samples[i], conjf(baseband->samples[i - lag]));
            power += power_of(baseband->samples[i]);
        }
        if (cabsf(far) < 0.7F * power)
            break;
        step += remainder(cargf(far) - step * (double)lag, 2 * G_PI) / (double)lag;
    }
    return baseband->center_hz + baseband_hz(baseband, step);
}

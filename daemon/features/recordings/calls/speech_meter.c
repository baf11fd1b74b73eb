#include "features/recordings/calls/speech_meter.h"

#include <glib.h>
#include <math.h>

enum {
    STRIDE = 4, /* leaves 12 kS/s */
    MAX_SAMPLES = SOUND_MAX_SAMPLES / STRIDE,
    MEAN_SAMPLES = 25, /* their mean is what lies under 250 Hz */
    /* Pitches from 400 down to 70 Hz. */
    FIRST_LAG = 30,
    LAST_LAG = 170,
    MIN_BLOCKS = 3,
    MIN_BLOCKS_WITHOUT_PITCH = 8,
    LOUD_RANGE_DB = 6,
    /* The sound is known well enough by then. */
    AMPLE_SPEECH_BLOCKS = 50,
};

static const double least_audible_share = 0.12;
static const double least_periodicity = 0.7;
/* The squared mean of the magnitude over the mean square: 0.64 for noise, 0.81 for a sine. */
static const double least_data_flatness = 0.7;
static const double steady_within_db = 0.55;
static const double data_within_db = 1.5;
/* In narrow FM this is 600 Hz of deviation: more than a squelch tone has, and less than any data.
 */
static const double least_data_dbfs = -21.5;
/* Of the loud blocks, and against all of data: a call may have a burst that names its radio. */
static const double most_data_share = 0.6, least_speech_share = 0.1;

static float dot(const float *a, const float *b, size_t count)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Leaves MEAN_SAMPLES - 1 fewer. */
static void high_pass(const float *values, size_t count, float *result)
{
    for (size_t i = 0; i + MEAN_SAMPLES <= count; i++) {
        float sum = 0;
        for (size_t k = 0; k < MEAN_SAMPLES; k++)
            sum += values[i + k];
        result[i] = values[i + MEAN_SAMPLES / 2] - sum / MEAN_SAMPLES;
    }
}

static bool has_pitch(const float *values, size_t count)
{
    size_t length = count - LAST_LAG;
    double first = dot(values, values, length);
    for (size_t lag = FIRST_LAG; lag <= LAST_LAG; lag++) {
        double product = dot(values, values + lag, length);
        if (product > least_periodicity * first / 2 &&
            product > least_periodicity * sqrt(first * dot(values + lag, values + lag, length)))
            return true;
    }
    return false;
}

static double flatness(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabsf(values[i]);
    return sum * sum / ((double)count * dot(values, values, count));
}

/* Each value is the sum of STRIDE samples. */
static double level_dbfs(const float *values, size_t count)
{
    return 10 * log10(dot(values, values, count) / (double)count) - 20 * log10(STRIDE * INT16_MAX);
}

void speech_meter_add(struct speech_meter *meter, const struct sound *sound)
{
    size_t count = sound->count / STRIDE, audible_count = count - (MEAN_SAMPLES - 1);
    if (meter->counts[SOUND_SPEECH] >= AMPLE_SPEECH_BLOCKS && speech_meter_is_speech(meter))
        return;
    float values[MAX_SAMPLES] = {0}, audible[MAX_SAMPLES] = {0}, mean = 0;
    for (size_t i = 0; i < count * STRIDE; i++) {
        values[i / STRIDE] += sound->samples[i];
        mean += (float)sound->samples[i] / (float)count;
    }
    for (size_t i = 0; i < count; i++)
        values[i] -= mean;
    high_pass(values, count, audible);
    double energy = dot(audible, audible, audible_count);
    if (!(energy > least_audible_share * dot(values, values, count)))
        return;
    bool is_flat = flatness(values, count) > least_data_flatness;
    double level_db = level_dbfs(audible, audible_count);
    enum sound_kind kind = SOUND_OTHER;
    if (has_pitch(audible, audible_count))
        kind = is_flat ? SOUND_TONE : SOUND_SPEECH;
    else if (is_flat && level_dbfs(values, count) > least_data_dbfs &&
             fabs(level_db - meter->last_db) < data_within_db)
        kind = SOUND_DATA;
    meter->counts[kind]++;
    meter->by_level[(int)CLAMP(-level_db, 0, SPEECH_METER_LEVELS - 1)][kind]++;
    meter->last_db = level_db;
    meter->sum_db += level_db;
    meter->sum_of_squares += level_db * level_db;
}

static unsigned total_of(const unsigned counts[SOUND_KINDS])
{
    return counts[SOUND_SPEECH] + counts[SOUND_TONE] + counts[SOUND_DATA] + counts[SOUND_OTHER];
}

/* In the pauses of speech, noise and a squelch tone can pass for data. */
static bool is_data_when_loud(const struct speech_meter *meter)
{
    unsigned loud[SOUND_KINDS] = {0};
    for (size_t level = 0, counted = 0; level < SPEECH_METER_LEVELS && counted < LOUD_RANGE_DB;
         level++) {
        for (size_t kind = 0; kind < SOUND_KINDS; kind++)
            loud[kind] += meter->by_level[level][kind];
        counted += total_of(loud) >= MIN_BLOCKS;
    }
    return loud[SOUND_DATA] >= MIN_BLOCKS && loud[SOUND_DATA] > loud[SOUND_TONE] / 4 &&
           loud[SOUND_DATA] > most_data_share * (total_of(loud) - loud[SOUND_TONE]);
}

/* As noise is, or data that the demodulator makes noise of. */
static bool is_steady(const struct speech_meter *meter)
{
    double count = total_of(meter->counts), mean_db = meter->sum_db / count;
    return meter->sum_of_squares / count - mean_db * mean_db < steady_within_db * steady_within_db;
}

bool speech_meter_is_speech(const struct speech_meter *meter)
{
    const unsigned *counts = meter->counts;
    if (counts[SOUND_SPEECH] > MIN_BLOCKS &&
        counts[SOUND_SPEECH] > least_speech_share * counts[SOUND_DATA])
        return true;
    unsigned pitched = counts[SOUND_SPEECH] + counts[SOUND_TONE];
    if (pitched == 0 && counts[SOUND_DATA] > counts[SOUND_OTHER])
        return false;
    return total_of(counts) >= (pitched > 1 ? MIN_BLOCKS : MIN_BLOCKS_WITHOUT_PITCH) &&
           !is_data_when_loud(meter) && (pitched >= MIN_BLOCKS || !is_steady(meter));
}

#include "generator.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* A scene's levels hold at this gain. */
#define REFERENCE_GAIN_DB 29.7

enum {
    RUN_SAMPLES = 512,
    LANES = 8, /* samples of a tone that are computed together, so that the loop vectorises */
};

struct run {
    float i[RUN_SAMPLES + LANES], q[RUN_SAMPLES + LANES];
    size_t count;
};

/* The sum of four random bytes is near enough to Gaussian. */
static void fill_noise(struct generator *generator, double deviation, struct run *run)
{
    float scale = (float)(deviation / sqrt(4 * (65536 - 1) / 12.0));
    uint64_t state = generator->noise_state;
    for (size_t n = 0; n < run->count; n++) {
        state += 0x9e3779b97f4a7c15U;
        uint64_t bits = (state ^ state >> 32) * 0xd6e8feb86659fd93U;
        bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
        bits ^= bits >> 32;
        bits = (bits & 0x00ff00ff00ff00ffU) + (bits >> 8 & 0x00ff00ff00ff00ffU);
        bits += bits >> 16;
        run->i[n] = (float)((int)(bits & 0xffff) - 510) * scale;
        run->q[n] = (float)((int)(bits >> 32 & 0xffff) - 510) * scale;
    }
    generator->noise_state = state;
}

static void add_steady(struct run *run, double amplitude, double turns, double step_turns)
{
    float i[LANES], q[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        i[lane] = (float)(amplitude * cos(2 * G_PI * (turns + lane * step_turns)));
        q[lane] = (float)(amplitude * sin(2 * G_PI * (turns + lane * step_turns)));
    }
    float cosine = (float)cos(2 * G_PI * LANES * step_turns);
    float sine = (float)sin(2 * G_PI * LANES * step_turns);
    for (size_t n = 0; n < run->count; n += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            run->i[n + lane] += i[lane];
            run->q[n + lane] += q[lane];
            float turned = i[lane] * cosine - q[lane] * sine;
            q[lane] = i[lane] * sine + q[lane] * cosine;
            i[lane] = turned;
        }
    }
}

/* Each burst ends its period. */
static bool is_keyed(const struct tone *tone, double time_s)
{
    double periods = floor(time_s / tone->period_s);
    return periods < tone->count && (periods + 1) * tone->period_s - time_s <= tone->length_s;
}

static void add_tone(struct generator *generator, size_t index, const struct tone *tone,
                     double scale, const struct tuning *tuning, struct run *run)
{
    double step_turns = (tone->frequency_hz - tuning->frequency_hz) / tuning->sample_rate_hz;
    if (fabs(step_turns) >= 0.5 || !tuning->is_locked)
        return;
    double amplitude = scale * pow(10, tone->level_dbfs / 20);
    double turns = generator->turns[index];
    generator->turns[index] = fmod(turns + (double)run->count * step_turns, 1);
    if (tone->count == 0) {
        add_steady(run, amplitude, turns, step_turns);
        return;
    }
    for (size_t n = 0; n < run->count; n++) {
        if (is_keyed(tone, generator->time_s + (double)n / tuning->sample_rate_hz)) {
            run->i[n] += (float)(amplitude * cos(2 * G_PI * (turns + (double)n * step_turns)));
            run->q[n] += (float)(amplitude * sin(2 * G_PI * (turns + (double)n * step_turns)));
        }
    }
}

/* Flat over the middle 80 % of the band, 6 dB down at 90 %, and some 40 dB at its edges. */
static void design_filter(float taps[GENERATOR_FILTER_TAPS])
{
    const double cutoff = 0.45;
    const int middle = GENERATOR_FILTER_TAPS / 2;
    for (int n = -middle; n <= middle; n++) {
        double ideal = n == 0 ? 2 * cutoff : sin(2 * G_PI * cutoff * n) / (G_PI * n);
        taps[n + middle] = (float)(ideal * (0.54 + 0.46 * cos(G_PI * n / middle)));
    }
}

static void filter(const float taps[GENERATOR_FILTER_TAPS], float memory[GENERATOR_FILTER_TAPS - 1],
                   float *values, size_t count)
{
    const size_t kept = GENERATOR_FILTER_TAPS - 1;
    float input[GENERATOR_FILTER_TAPS - 1 + RUN_SAMPLES];
    memcpy(input, memory, kept * sizeof(float));
    memcpy(input + kept, values, count * sizeof(float));
    memcpy(memory, input + count, kept * sizeof(float));
    memset(values, 0, count * sizeof(float));
    for (size_t tap = 0; tap < GENERATOR_FILTER_TAPS; tap++)
        for (size_t n = 0; n < count; n++)
            values[n] += taps[tap] * input[n + tap];
}

static void quantise(const struct run *run, float mean, uint8_t *bytes)
{
    for (size_t n = 0, count = run->count; n < count; n++) {
        int i = (int)(run->i[n] + mean + 0.5F);
        int q = (int)(run->q[n] + mean + 0.5F);
        bytes[2 * n] = (uint8_t)CLAMP(i, 0, 255);
        bytes[2 * n + 1] = (uint8_t)CLAMP(q, 0, 255);
    }
}

/* One step at a time towards the level that the tuner aims at. */
static void run_agc(struct generator *generator, const struct run *run, double sample_rate_hz)
{
    const double period_s = 0.017, step_db = 1.7, aim_dbfs = -15, highest_db = 49.6;
    generator->agc_due_s -= (double)run->count / sample_rate_hz;
    if (generator->agc_due_s > 0)
        return;
    generator->agc_due_s += period_s;
    double power = 0;
    for (size_t n = 0; n < run->count; n++)
        power += run->i[n] * run->i[n] + run->q[n] * run->q[n];
    double error_db = aim_dbfs - 10 * log10(power / (double)run->count / (127.5 * 127.5));
    if (fabs(error_db) > step_db)
        generator->agc_db = CLAMP(generator->agc_db + copysign(step_db, error_db),
                                  -REFERENCE_GAIN_DB, highest_db - REFERENCE_GAIN_DB);
}

void generator_render(struct generator *generator, const struct scene *scene,
                      const struct tuning *tuning, uint8_t *bytes, size_t count)
{
    if (tuning->sends_counter) {
        for (size_t n = 0; n < 2 * count; n++)
            bytes[n] = generator->counter++;
        return;
    }
    bool is_agc = isnan(tuning->gain_db) && !tuning->direct_sampling;
    double fixed_db = tuning->direct_sampling ? 0 : tuning->gain_db - REFERENCE_GAIN_DB;
    double noise = pow(10, scene->noise_dbfs / 20) / sqrt(2);
    double mean_byte = scene->mean_byte + scene->wandering_dc * sin(tuning->frequency_hz / 1e6);
    float taps[GENERATOR_FILTER_TAPS] = {0};
    if (scene->roll_off)
        design_filter(taps);
    struct run run = {0};
    for (size_t done = 0; done < count; done += run.count) {
        run.count = MIN(count - done, RUN_SAMPLES);
        double scale = 127.5 * pow(10, (is_agc ? generator->agc_db : fixed_db) / 20);
        /* The converter's own noise dithers it at low gain. */
        fill_noise(generator, hypot(scale * noise, scene->dither), &run);
        for (size_t index = 0; index < scene->tone_count; index++)
            add_tone(generator, index, &scene->tones[index], scale, tuning, &run);
        if (scene->roll_off) {
            filter(taps, generator->filter_memory[0], run.i, run.count);
            filter(taps, generator->filter_memory[1], run.q, run.count);
        }
        if (is_agc)
            run_agc(generator, &run, tuning->sample_rate_hz);
        quantise(&run, (float)mean_byte, bytes + 2 * done);
        generator->time_s += (double)run.count / tuning->sample_rate_hz;
    }
}

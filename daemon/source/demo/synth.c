#include "source/demo/synth.h"

#include <math.h>
#include <string.h>

#include "source/demo/band.h"

#define NOISE_DBFS_PER_HZ (-106.0)
/* Oscillator samples a second. At high rates only a share of the emitters is rendered. */
#define WORK_LIMIT 400e6
#define TURN 0x1p32

enum {
    TABLE_BITS = 11, /* spurs lie 66 dB under a carrier */
    CHUNK_SAMPLES = 1024,
};

/* I and Q in one register, on any processor. */
typedef float iq_pair __attribute__((vector_size(8)));
/* Oscillators advance two samples at a time, so every run and segment is even. */
typedef float two_pairs __attribute__((vector_size(16)));
typedef uint64_t two_words __attribute__((vector_size(16)));

/* Amplitude and frequency are interpolated linearly over each segment. */
struct oscillator {
    struct emitter emitter;
    uint32_t segment_samples, samples_left;
    uint64_t segment_end; /* a sample's index */
    uint32_t phase, step, step_change;
    float amplitude, amplitude_change;
    float end_amplitude;
    double end_turns; /* for each sample */
};

struct demo_synth {
    double frequency_hz, sample_rate_hz, start_s;
    float scale, noise_scale;
    GRand *random;
    struct oscillator *oscillators;
    size_t oscillator_count;
    iq_pair phasor_table[1 << TABLE_BITS];
    iq_pair chunk[CHUNK_SAMPLES];
    size_t chunk_left; /* rendered, but not yet output */
};

static void add_oscillators(struct demo_synth *synth)
{
    double half_hz = synth->sample_rate_hz / 2;
    g_autoptr(GArray) emitters =
        demo_band_list_emitters(synth->frequency_hz - half_hz, synth->frequency_hz + half_hz);
    double share = WORK_LIMIT / (synth->sample_rate_hz * MAX(emitters->len, 1));
    synth->oscillators = g_new0(struct oscillator, emitters->len);
    for (guint i = 0; i < emitters->len; i++) {
        struct emitter emitter = g_array_index(emitters, struct emitter, i);
        if (emitter.seed / TURN < share)
            synth->oscillators[synth->oscillator_count++] = (struct oscillator){
                .emitter = emitter,
                .segment_samples =
                    2 * (uint32_t)ceil(synth->sample_rate_hz / emitter.update_hz / 2),
            };
    }
}

struct demo_synth *demo_synth_create(const struct source_config *config, double start_s)
{
    double gain_db = !isfinite(config->gain_db) ? 0 : config->gain_db - DEMO_AUTOMATIC_GAIN_DB;
    double noise_power = pow(10, NOISE_DBFS_PER_HZ / 10) * config->sample_rate_hz;
    struct demo_synth *synth = g_new0(struct demo_synth, 1);
    synth->frequency_hz = config->frequency_hz;
    synth->sample_rate_hz = config->sample_rate_hz;
    synth->start_s = start_s;
    synth->scale = (float)(32768 * pow(10, gain_db / 20));
    /* The difference of two 16-bit numbers has a variance of 65536^2 / 6, in I and in Q. */
    synth->noise_scale = (float)(sqrt(3 * noise_power) / 65536);
    synth->random = g_rand_new_with_seed((guint32)(uint64_t)(start_s * 1e6));
    for (size_t i = 0; i < G_N_ELEMENTS(synth->phasor_table); i++) {
        double angle = 2 * G_PI * (double)i / (1 << TABLE_BITS);
        synth->phasor_table[i] = (iq_pair){(float)cos(angle), (float)sin(angle)};
    }
    add_oscillators(synth);
    return synth;
}

void demo_synth_destroy(struct demo_synth *synth)
{
    g_rand_free(synth->random);
    g_free(synth->oscillators);
    g_free(synth);
}

static uint32_t to_phase(double turns)
{
    return (uint32_t)(int64_t)(turns * TURN);
}

static void begin_segment(const struct demo_synth *synth, struct oscillator *oscillator)
{
    const struct emitter *emitter = &oscillator->emitter;
    double per_sample = 1.0 / oscillator->segment_samples;
    double sample_s = 1 / synth->sample_rate_hz;
    bool is_first = oscillator->segment_end == 0;
    oscillator->segment_end += oscillator->segment_samples;
    oscillator->samples_left = oscillator->segment_samples;

    struct modulation modulation = emitter->modulate(
        emitter->seed, synth->start_s + (double)oscillator->segment_end * sample_s);
    double turns = (emitter->frequency_hz - synth->frequency_hz + modulation.offset_hz) * sample_s;
    /* What leaves the band fades out, as behind a filter, instead of folding back in. */
    double passed = CLAMP((0.5 - fabs(turns)) * 100, 0, 1);
    float amplitude = (float)(emitter->amplitude * modulation.amplitude * passed);
    if (is_first) {
        oscillator->end_turns = turns;
        oscillator->end_amplitude = amplitude;
    }

    oscillator->amplitude = oscillator->end_amplitude;
    oscillator->amplitude_change = (amplitude - oscillator->amplitude) * (float)per_sample;
    oscillator->step = to_phase(oscillator->end_turns);
    oscillator->step_change = to_phase((turns - oscillator->end_turns) * per_sample);
    oscillator->end_amplitude = amplitude;
    oscillator->end_turns = turns;
}

static void add_run(const iq_pair *phasor_table, struct oscillator *oscillator, iq_pair *out,
                    uint32_t count)
{
    uint32_t phase = oscillator->phase;
    uint32_t step = oscillator->step;
    uint32_t step_change = 2 * oscillator->step_change;
    float change = oscillator->amplitude_change;
    two_pairs amplitudes = oscillator->amplitude + (two_pairs){0, 0, change, change};
    for (size_t i = 0; i < count; i += 2) {
        /* As integers, or GCC gathers the four floats one by one. */
        uint64_t first, second;
        memcpy(&first, &phasor_table[phase >> (32 - TABLE_BITS)], sizeof first);
        memcpy(&second, &phasor_table[(phase + step) >> (32 - TABLE_BITS)], sizeof second);
        two_pairs sum;
        memcpy(&sum, &out[i], sizeof sum);
        sum += amplitudes * (two_pairs)(two_words){first, second};
        memcpy(&out[i], &sum, sizeof sum);
        amplitudes += 2 * change;
        phase += 2 * step;
        step += step_change;
    }
    oscillator->phase = phase;
    oscillator->step = step;
    oscillator->amplitude = amplitudes[0];
}

static void add_oscillator(struct demo_synth *synth, struct oscillator *oscillator)
{
    for (uint32_t done = 0; done < CHUNK_SAMPLES;) {
        if (oscillator->samples_left == 0)
            begin_segment(synth, oscillator);
        uint32_t run = MIN(CHUNK_SAMPLES - done, oscillator->samples_left);
        if (oscillator->amplitude != 0 || oscillator->end_amplitude != 0)
            add_run(synth->phasor_table, oscillator, synth->chunk + done, run);
        oscillator->samples_left -= run;
        done += run;
    }
}

/* A hash of the index vectorises. Two fresh keys for each chunk keep the noise from repeating. */
static void fill_with_noise(struct demo_synth *synth)
{
    uint32_t seed = g_rand_int(synth->random);
    uint32_t mask = g_rand_int(synth->random);
    float scale = synth->noise_scale;
    float *values = (float *)synth->chunk;
    for (uint32_t i = 0; i < 2 * CHUNK_SAMPLES; i++) {
        uint32_t bits = demo_hash(seed, i) ^ mask;
        values[i] = (float)((int32_t)(bits >> 16) - (int32_t)(bits & 0xffff)) * scale;
    }
}

static void quantise(const struct demo_synth *synth, int16_t *samples, size_t count)
{
    const float *values = (const float *)&synth->chunk[CHUNK_SAMPLES - synth->chunk_left];
    float scale = synth->scale;
    for (size_t i = 0; i < 2 * count; i++) {
        /* The offset makes the cast round to nearest. */
        int32_t level = (int32_t)(values[i] * scale + 32768.5F) - 32768;
        samples[i] = (int16_t)CLAMP(level, INT16_MIN, INT16_MAX);
    }
}

static void render_chunk(struct demo_synth *synth)
{
    fill_with_noise(synth);
    for (size_t i = 0; i < synth->oscillator_count; i++)
        add_oscillator(synth, &synth->oscillators[i]);
    synth->chunk_left = CHUNK_SAMPLES;
}

void demo_synth_render(struct demo_synth *synth, int16_t *samples, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (synth->chunk_left == 0)
            render_chunk(synth);
        size_t run = MIN(count - done, synth->chunk_left);
        quantise(synth, samples + 2 * done, run);
        synth->chunk_left -= run;
        done += run;
    }
}

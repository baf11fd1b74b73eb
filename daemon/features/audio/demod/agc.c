#include "features/audio/demod/agc.h"

#include <math.h>
#include <string.h>

enum {
    CHUNKS_PER_WINDOW = 10 /* longer than a period of the lowest voice */
};

/* Each is for one chunk of 2 ms. */
static const float impulse_decay = 0.89F; /* 500 dB/s */
static const struct {
    unsigned hang_chunks;
    float decay;
} speeds[] = {
    [AGC_SLOW] = {250, 0.9954F}, /* 0.5 s, then 20 dB/s */
    [AGC_FAST] = {25, 0.977F},   /* 50 ms, then 100 dB/s */
};

/* Limits the gain to 70 dB. */
static const float min_amplitude = 3.16e-4F;

static float peak_of(const float complex *chunk)
{
    float most = 0;
    for (size_t i = 0; i < AGC_CHUNK_SAMPLES; i++) {
        float power = crealf(chunk[i]) * crealf(chunk[i]) + cimagf(chunk[i]) * cimagf(chunk[i]);
        most = power > most ? power : most;
    }
    return sqrtf(most);
}

static void follow_signal(struct agc *agc, enum agc_speed speed, float lasting)
{
    if (lasting >= agc->signal) {
        agc->signal = lasting;
        agc->hang_chunks = speeds[speed].hang_chunks;
    } else if (agc->hang_chunks > 0) {
        agc->hang_chunks--;
    } else {
        agc->signal = fmaxf(lasting, agc->signal * speeds[speed].decay);
    }
}

/* Returns the gain that suits this chunk and the last. */
static float follow(struct agc *agc, enum agc_speed speed, float peak)
{
    float *peaks = agc->window_peaks;
    if (agc->chunks_seen++ % CHUNKS_PER_WINDOW == 0) {
        memmove(peaks + 1, peaks, (AGC_WINDOWS - 1) * sizeof *peaks);
        peaks[0] = min_amplitude;
    }
    peaks[0] = fmaxf(peaks[0], peak);
    agc->impulse = fmaxf(fmaxf(peaks[0], peaks[1]), agc->impulse * impulse_decay);
    follow_signal(agc, speed, fmaxf(fminf(peaks[0], fminf(peaks[1], peaks[2])), min_amplitude));
    return 1 / fmaxf(agc->impulse, agc->signal);
}

void agc_apply(struct agc *agc, const struct tuning *tuning, float complex *samples, size_t count)
{
    float fixed_gain = (float)pow(10, tuning->gain_db / 20);
    for (float complex *chunk = samples; chunk < samples + count; chunk += AGC_CHUNK_SAMPLES) {
        float gain = tuning->agc == AGC_OFF ? fixed_gain : follow(agc, tuning->agc, peak_of(chunk));
        float slope = (gain - agc->gain) / AGC_CHUNK_SAMPLES;
        for (int i = 0; i < AGC_CHUNK_SAMPLES; i++) {
            float complex newest = chunk[i];
            chunk[i] = agc->delayed[i] * (agc->gain + slope * (float)i);
            agc->delayed[i] = newest;
        }
        agc->gain = gain;
    }
}

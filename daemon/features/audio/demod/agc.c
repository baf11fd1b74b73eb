#include "features/audio/demod/agc.h"

#include <math.h>
#include <string.h>

enum {
    PIECES_IN_A_STRETCH = 10 /* longer than a period of the lowest voice */
};

/* Each is for one piece of 2 ms. */
static const float crash_decay = 0.89F; /* 500 dB/s */
static const struct {
    unsigned hang_pieces;
    float decay;
} speeds[] = {
    [AGC_SLOW] = {250, 0.9954F}, /* 0.5 s, then 20 dB/s */
    [AGC_FAST] = {25, 0.977F},   /* 50 ms, then 100 dB/s */
};

/* Limits the gain to 70 dB. */
static const float weakest_amplitude = 3.16e-4F;

static float peak_of(const float complex *piece)
{
    float most = 0;
    for (size_t i = 0; i < AGC_PIECE_SAMPLES; i++) {
        float power = crealf(piece[i]) * crealf(piece[i]) + cimagf(piece[i]) * cimagf(piece[i]);
        most = power > most ? power : most;
    }
    return sqrtf(most);
}

static void follow_signal(struct agc *agc, enum agc_speed speed, float lasting)
{
    if (lasting >= agc->signal) {
        agc->signal = lasting;
        agc->hang_pieces = speeds[speed].hang_pieces;
    } else if (agc->hang_pieces > 0) {
        agc->hang_pieces--;
    } else {
        agc->signal = fmaxf(lasting, agc->signal * speeds[speed].decay);
    }
}

/* Returns the gain that suits this piece and the last. */
static float follow(struct agc *agc, enum agc_speed speed, float peak)
{
    float *peaks = agc->stretch_peaks;
    if (agc->stretch_pieces++ % PIECES_IN_A_STRETCH == 0) {
        memmove(peaks + 1, peaks, (AGC_STRETCHES - 1) * sizeof *peaks);
        peaks[0] = weakest_amplitude;
    }
    peaks[0] = fmaxf(peaks[0], peak);
    agc->crash = fmaxf(fmaxf(peaks[0], peaks[1]), agc->crash * crash_decay);
    follow_signal(agc, speed, fmaxf(fminf(peaks[0], fminf(peaks[1], peaks[2])), weakest_amplitude));
    return 1 / fmaxf(agc->crash, agc->signal);
}

void agc_apply(struct agc *agc, const struct tuning *tuning, float complex *samples, size_t count)
{
    float fixed_gain = (float)pow(10, tuning->gain_db / 20);
    for (float complex *piece = samples; piece < samples + count; piece += AGC_PIECE_SAMPLES) {
        float gain = tuning->agc == AGC_OFF ? fixed_gain : follow(agc, tuning->agc, peak_of(piece));
        float slope = (gain - agc->gain) / AGC_PIECE_SAMPLES;
        for (int i = 0; i < AGC_PIECE_SAMPLES; i++) {
            float complex newest = piece[i];
            piece[i] = agc->delayed[i] * (agc->gain + slope * (float)i);
            agc->delayed[i] = newest;
        }
        agc->gain = gain;
    }
}

#include "audio/agc.h"

#include <math.h>

/* Each is for one piece of 2 ms. */
static const float crash_decay = 0.89F; /* 500 dB/s */
static const float signal_attack = 0.1F;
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

/* Returns the gain that suits this piece and the last. */
static float follow(struct agc *agc, enum agc_speed speed, float peak)
{
    peak = fmaxf(peak, weakest_amplitude);
    float last_crash = agc->crash;
    agc->crash = fmaxf(peak, agc->crash * crash_decay);
    if (peak >= agc->signal) {
        /* In decibels, or a crash far above the signal would count for much all the same. */
        float from = agc->signal > 0 ? agc->signal : weakest_amplitude;
        agc->signal = from * powf(peak / from, signal_attack);
        agc->hang_pieces = speeds[speed].hang_pieces;
    } else if (agc->hang_pieces > 0) {
        agc->hang_pieces--;
    } else {
        agc->signal = fmaxf(peak, agc->signal * speeds[speed].decay);
    }
    return 1 / fmaxf(fmaxf(agc->crash, last_crash), agc->signal);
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

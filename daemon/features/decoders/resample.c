/* A polyphase windowed sinc. liquid-dsp's resamplers take longer to design their filter than a
 * short cut takes to decode. */
#include "features/decoders/resample.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/vectorized.h"

enum {
    ZERO_CROSSINGS = 5, /* on each side */
    MAX_PHASES = 128,
    LANES = 8, /* floats, so four taps */
};

struct bank {
    float *taps; /* each twice, for I and Q */
    size_t length, phases;
};

/* `width` is twice the cutoff, over the input's rate. */
static struct bank design(double width)
{
    size_t half = 2 * (size_t)ceil(ZERO_CROSSINGS / width / 2);
    struct bank bank = {.length = 2 * half, .phases = (size_t)ceil(MAX_PHASES * width)};
    bank.taps = g_new(float, 2 * bank.length * bank.phases);
    for (size_t phase = 0; phase < bank.phases; phase++) {
        float *taps = bank.taps + 2 * bank.length * phase;
        for (size_t i = 0; i < bank.length; i++) {
            /* Each phase serves the middle of its interval, so this is never 0. */
            double t = (double)i + 1 - (double)half - ((double)phase + 0.5) / (double)bank.phases;
            double c = cos(G_PI * t / (double)half), blackman = 0.34 + 0.5 * c + 0.16 * c * c;
            taps[2 * i] = taps[2 * i + 1] = (float)(sin(G_PI * width * t) / (G_PI * t) * blackman);
        }
    }
    return bank;
}

VECTORIZED static void filter(const struct bank *bank, const float *padded, double step,
                              float complex *output, size_t count)
{
    for (size_t n = 0; n < count; n++) {
        double position = (double)n * step;
        long whole = (long)position;
        long phase = (long)((position - (double)whole) * (double)bank->phases);
        const float *values = padded + 2 * whole;
        const float *taps = bank->taps + 2 * bank->length * (size_t)phase;
        float sums[LANES] = {0};
        for (size_t i = 0; i < 2 * bank->length; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                sums[lane] += values[i + lane] * taps[i + lane];
        output[n] = __builtin_complex((sums[0] + sums[4]) + (sums[2] + sums[6]),
                                      (sums[1] + sums[5]) + (sums[3] + sums[7]));
    }
}

float complex *resample(const float complex *input, size_t *count, struct resampling how)
{
    double step = how.input_rate_hz / how.output_rate_hz;
    double highest_hz = 0.45 * fmin(how.input_rate_hz, how.output_rate_hz);
    struct bank bank = design(2 * fmin(how.cutoff_hz, highest_hz) / how.input_rate_hz);
    g_autofree float complex *padded = g_new0(float complex, *count + bank.length);
    memcpy(padded + bank.length / 2 - 1, input, *count * sizeof *input);

    *count = (size_t)fmin((double)*count / step, (double)how.max_count);
    float complex *output = g_new(float complex, *count + 1);
    filter(&bank, (const float *)padded, step, output, *count);
    g_free(bank.taps);
    return output;
}

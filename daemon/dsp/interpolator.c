#include "dsp/interpolator.h"

#include <math.h>
#include <pthread.h>

#include "base/vectorized.h"

enum {
    HALF = INTERPOLATOR_TAPS / 2,
    VALUES = 2 * INTERPOLATOR_TAPS, /* each tap twice, for I and Q */
    PHASES = 128,
    LANES = 16,
};

static const double kaiser_beta = 8;

/* Row p is for a position p / PHASES past input sample HALF - 1 of the taps. */
static float taps[PHASES + 1][VALUES];

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-12 * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

static void design(void)
{
    for (size_t phase = 0; phase <= PHASES; phase++)
        for (size_t i = 0; i < INTERPOLATOR_TAPS; i++) {
            double t = (double)i - (HALF - 1) - (double)phase / PHASES;
            double window =
                bessel_i0(kaiser_beta * sqrt(1 - t * t / (HALF * HALF))) / bessel_i0(kaiser_beta);
            taps[phase][2 * i] = taps[phase][2 * i + 1] =
                (float)(t == 0 ? 1 : window * sin(G_PI * t) / (G_PI * t));
        }
}

struct interpolator interpolator_create(double first, double step)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, design);
    GArray *held = g_array_new(false, false, sizeof(float complex));
    g_array_append_vals(held, (float complex[HALF - 1]){0}, HALF - 1);
    return (struct interpolator){.first = first, .step = step, .held = held};
}

void interpolator_clear(struct interpolator *interpolator)
{
    g_clear_pointer(&interpolator->held, g_array_unref);
}

/* The sums are kept in lanes, so that the loop vectorises without reordering any addition. */
VECTORIZED static void interpolate(const float *values, double first, double step, size_t count,
                                   float *restrict output)
{
    typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
    typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(4), may_alias));
    for (size_t n = 0; n < count; n++) {
        double at = (first + (double)n * step) * PHASES;
        int64_t whole = (int64_t)at;
        float share = (float)(at - (double)whole);
        const lanes *below = (const lanes *)taps[whole % PHASES];
        const lanes *above = (const lanes *)taps[whole % PHASES + 1];
        const lanes *input = (const lanes *)(values + 2 * (whole / PHASES));
        lanes sums = {0};
        for (size_t i = 0; i < VALUES / LANES; i++)
            sums += input[i] * (below[i] + share * (above[i] - below[i]));
        const quad *quads = (const quad *)&sums;
        quad sum = (quads[0] + quads[1]) + (quads[2] + quads[3]);
        output[2 * n] = sum[0] + sum[2];
        output[2 * n + 1] = sum[1] + sum[3];
    }
}

/* Of the next output's first tap, in `held`. */
static double next_position(const struct interpolator *interpolator)
{
    return interpolator->first + (double)interpolator->made * interpolator->step -
           (double)interpolator->dropped;
}

void interpolator_run(struct interpolator *interpolator, const float complex *samples, size_t count,
                      uint64_t limit, GArray *output)
{
    GArray *held = g_array_append_vals(interpolator->held, samples, (guint)count);
    double first = next_position(interpolator);
    /* One sample is spare, against rounding. */
    double room = (double)held->len - INTERPOLATOR_TAPS - first;
    size_t made = room > 0 ? (size_t)ceil(room / interpolator->step) : 0;
    made = MIN(made, limit - interpolator->made);

    guint length = output->len;
    g_array_set_size(output, length + (guint)made);
    if (made > 0)
        interpolate((const float *)held->data, first, interpolator->step, made,
                    (float *)&g_array_index(output, float complex, length));
    interpolator->made += made;

    guint used = (guint)fmin(next_position(interpolator), held->len);
    g_array_remove_range(held, 0, used);
    interpolator->dropped += used;
}

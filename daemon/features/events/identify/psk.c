#include "features/events/identify/psk.h"

#include "features/events/identify/numeric.h"
#include "features/events/identify/symbol_clock.h"

enum {
    MIN_SYMBOLS = 24,
    MAX_SAMPLES = 1 << 15,
};

/* Running sums of the centred samples, which give their mean over any stretch. */
struct integral {
    size_t count;
    double *real, *imaginary;
};

struct constellation {
    int phases;
    double period;
    double score;    /* higher for a likelier clock */
    double rotation; /* left by an error of the frequency, in radians for each symbol */
};

static struct integral integrate(const struct baseband *baseband, double centroid_hz)
{
    struct integral sums = {baseband->count + 1, g_new(double, baseband->count + 1),
                            g_new(double, baseband->count + 1)};
    float complex turn = phasor(-2 * G_PI * centroid_hz / baseband->rate_hz), at = 1;
    sums.real[0] = sums.imaginary[0] = 0;
    for (size_t i = 0; i < baseband->count; i++, at = times(at, turn)) {
        float complex value = times(baseband->samples[i], at);
        sums.real[i + 1] = sums.real[i] + crealf(value);
        sums.imaginary[i + 1] = sums.imaginary[i] + cimagf(value);
    }
    return sums;
}

static float complex sum_around(const struct integral *sums, double time, double length)
{
    double from = time - length / 2, to = time + length / 2;
    return __builtin_complex(
        (float)(value_at(sums->real, sums->count, to) - value_at(sums->real, sums->count, from)),
        (float)(value_at(sums->imaginary, sums->count, to) -
                value_at(sums->imaginary, sums->count, from)));
}

/* How much the mean over `lag` samples differs before and after each point. */
static void measure_changes(const struct integral *sums, size_t lag, struct timing_signal *signal)
{
    size_t step = MAX(lag / 2, 1), room = (sums->count - 2 * lag) / step;
    signal->count = MIN(room, CLOCK_MAX_POINTS);
    size_t first = lag + (room - signal->count) / 2 * step;
    signal->first = (double)first;
    signal->step = (double)step;
    for (size_t i = 0; i < signal->count; i++) {
        const double *x = sums->real + first + i * step, *y = sums->imaginary + first + i * step;
        signal->points[i] = (float)(square(x[lag] - 2 * x[0] + *(x - lag)) +
                                    square(y[lag] - 2 * y[0] + *(y - lag)));
    }
}

/* Steps between symbols are judged, and not their phases, so that drift does no harm. */
static struct constellation judge_steps(const float complex moments[4], double count, double period)
{
    /* At a clock that is too fast, many steps are no steps at all. */
    double sameness = cabsf(moments[0]) / count, before = sameness;
    for (int order = 1; order < 4 && sameness < 0.7; order++) {
        double coherence = cabsf(moments[order]) / count;
        double needed = MAX(order == 1 ? 0.45 : 0.2, 3.3 / sqrt(count));
        if (coherence > needed && coherence > 1.2 * before)
            return (struct constellation){1 << order, period, 2 + coherence - 1.5 * sameness,
                                          cargf(moments[order]) / (double)(1 << order)};
        before = MAX(before, coherence);
    }
    return (struct constellation){0};
}

/* As the steps of a tone do, and those of data do not. */
static bool is_repeating(const float complex *steps, size_t count)
{
    for (size_t lag = 1; lag <= 6; lag++) {
        float complex sum = 0;
        for (size_t i = lag; i < count; i++)
            sum += times(steps[i], conjf(steps[i - lag]));
        if (cabsf(sum) > 0.7F * (float)(count - lag))
            return true;
    }
    return false;
}

static struct constellation try_clock(const struct integral *sums, double noise,
                                      const struct timing_signal *signal, double period)
{
    double edges[CLOCK_MAX_SYMBOLS];
    size_t count = symbol_clock_track(signal, period, edges);
    if (count < MIN_SYMBOLS)
        return (struct constellation){0};
    float complex moments[4] = {0}, steps[CLOCK_MAX_SYMBOLS], before = 0;
    double amplitudes = 0, powers = 0, reversals = 0, at_reversals = 0, around_reversals = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        float complex symbol = sum_around(sums, (edges[i] + edges[i + 1]) / 2, 0.6 * period);
        float complex step = times(symbol, conjf(before));
        float size = sqrtf(power_of(step)) + 1e-20F;
        amplitudes += sqrtf(power_of(symbol));
        powers += power_of(symbol);
        before = symbol;
        steps[i] = step /= size;
        if (crealf(step) < -0.55F) {
            reversals++;
            at_reversals += sqrtf(power_of(sum_around(sums, edges[i], 0.6 * period)));
            around_reversals += sqrtf(size);
        }
        for (int order = 0; order < 4; order++, step = times(step, step))
            moments[order] += step;
    }
    double symbols = (double)count - 1;
    double variance = powers * symbols / square(amplitudes) - 1;
    /* Where FSK turns its phase round, it keeps its amplitude. PSK passes near zero. */
    if (variance > MIN(0.05 + 0.6 * noise, 0.14) || reversals < 0.08 * symbols ||
        at_reversals > 0.62 * around_reversals || is_repeating(steps, count - 1))
        return (struct constellation){0};
    struct constellation found = judge_steps(moments, symbols - 1, period);
    found.score -= 3 * variance;
    return found;
}

bool psk_identify(const struct baseband *baseband, const struct occupied_band *band,
                  struct findings *findings)
{
    double centroid_hz = band->centroid_hz - band->center_hz;
    double skipped = MAX((double)baseband->count - MAX_SAMPLES, 0) / 2;
    struct baseband part = baseband_part(baseband, skipped, skipped + MAX_SAMPLES);
    struct integral sums = integrate(&part, centroid_hz);
    struct constellation best = {0};
    struct timing_signal signal;
    /* The core of the spectrum is about as wide as the symbol rate. */
    double expected = part.rate_hz / band->core_hz;
    for (size_t lag = (size_t)MAX(expected / 10, 1);
         lag * 40 < part.count && (double)lag < 1.5 * expected; lag *= 2) {
        measure_changes(&sums, lag, &signal);
        struct clock_line lines[CLOCK_CANDIDATES];
        int count =
            symbol_clock_find(&signal, MAX(1.9 * (double)lag, 2.1), 4.4 * (double)lag, lines);
        for (int i = 0; i < count; i++) {
            struct constellation found = try_clock(&sums, part.noise, &signal, lines[i].period);
            if (found.phases && found.score > best.score)
                best = found;
        }
    }
    g_free(sums.real);
    g_free(sums.imaginary);
    if (best.phases == 0)
        return false;
    /* Some kinds turn by half a step with each symbol, which is no error of the frequency. */
    double rotation = remainder(best.rotation, G_PI / best.phases);
    findings->modulation = MODULATION_PSK;
    findings->levels = (uint8_t)best.phases;
    findings->symbol_rate_hz = part.rate_hz / best.period;
    findings->carrier_hz =
        part.center_hz + centroid_hz + baseband_hz(&part, rotation / best.period);
    return true;
}

#include "features/events/identify/fsk.h"

#include "features/events/identify/line_code.h"
#include "features/events/identify/numeric.h"
#include "features/events/identify/symbol_clock.h"
#include "features/events/identify/tones.h"

#define MIN_VOWEL_S 0.1

enum {
    MIN_SYMBOLS = 14,
    MIN_SYMBOLS_OF_FOUR = 36,
    /* More symbols than this without a change are a lead-in or an idle carrier. */
    MAX_STEADY = 8,
};

/* The frequency of each symbol, for one guess at the clock. */
struct eye {
    double period, strength;
    size_t count;
    float values[CLOCK_MAX_SYMBOLS]; /* in radians for each sample */
    float times[CLOCK_MAX_SYMBOLS];
    struct tones tones;
    double margin; /* its clarity over what is needed */
};

static double frequency_around(const struct baseband *baseband, double time, double length)
{
    return (value_at(baseband->phase, baseband->count, time + length / 2) -
            value_at(baseband->phase, baseband->count, time - length / 2)) /
           length;
}

/* How much the mean frequency over `lag` samples differs before and after each point. */
static void measure_changes(const struct baseband *baseband, size_t lag,
                            struct timing_signal *signal)
{
    size_t step = MAX(lag / 2, 1), room = (baseband->count - 2 * lag) / step;
    signal->count = MIN(room, CLOCK_MAX_POINTS);
    /* Data follows the preamble, which can be long. */
    size_t first = lag + (room - signal->count) * step;
    signal->first = (double)first;
    signal->step = (double)step;
    for (size_t i = 0; i < signal->count; i++) {
        const double *at = baseband->phase + first + i * step;
        signal->points[i] = (float)square(at[lag] - 2 * at[0] + *(at - lag));
    }
    float limit = 1.5F * quantile_of(signal->points, signal->count, 0.97);
    for (size_t i = 0; i < signal->count; i++)
        signal->points[i] = MIN(signal->points[i], limit);
}

static void drop_steady_stretches(struct eye *eye)
{
    float spread =
        quantile_of(eye->values, eye->count, 0.97) - quantile_of(eye->values, eye->count, 0.03);
    size_t kept = 0;
    for (size_t first = 0, end; first < eye->count; first = end) {
        for (end = first + 1; end < eye->count; end++)
            if (fabsf(eye->values[end] - eye->values[end - 1]) > 0.2F * spread)
                break;
        for (size_t i = first; i < end && end - first <= MAX_STEADY; i++) {
            eye->values[kept] = eye->values[i];
            eye->times[kept++] = eye->times[i];
        }
    }
    /* What little is left of rare spikes, such as the jumps of PSK, would pass for symbols. */
    eye->count = 4 * kept > eye->count ? kept : 0;
}

/* Data changes its tone at irregular times, and not only at every second or third symbol. A sine
 * does neither, and neither does data at a multiple of its clock. */
static bool is_like_data(const struct eye *eye)
{
    int runs[MAX_STEADY + 1] = {0}, all = 0, leaps = 0, run = 0, before = -1;
    for (size_t i = 0; i < eye->count; i++, run++) {
        int tone = tones_nearest(&eye->tones, eye->values[i], eye->times[i]);
        if (tone == before)
            continue;
        if (i > (size_t)run) {
            runs[MIN(run, MAX_STEADY)]++;
            all++;
            leaps += abs(tone - before) > 1;
        }
        before = tone;
        run = 0;
    }
    /* A smooth curve goes from each tone to the next. */
    if (eye->tones.count == 4 && (leaps < 0.3 * all || runs[1] < 0.5 * all))
        return false;
    return all >= 5 && runs[1] >= 0.12 * all && all - runs[1] >= MAX(2, 0.03 * all);
}

/* The highest correlation of the last symbols with those a little later. */
static double repetition(const struct eye *eye, size_t most)
{
    size_t count = MIN(eye->count, most), first = eye->count - count;
    float values[CLOCK_MAX_SYMBOLS], mean = 0, power = 1e-30F, highest = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i] =
            (float)(eye->values[first + i] - eye->tones.drift * eye->times[first + i]);
    for (size_t i = 0; i < count; i++) {
        values[i] -= mean / (float)count;
        power += values[i] * values[i] / (float)count;
    }
    for (size_t lag = 2; lag <= MIN(count / 3, 64); lag++) {
        float sum = 0;
        for (size_t i = lag; i < count; i++)
            sum += values[i] * values[i - lag];
        highest = fmaxf(highest, sum / (float)(count - lag) / power);
    }
    return highest;
}

static void fit_eye(const struct baseband *baseband, struct eye *eye, int tone_count)
{
    eye->margin = 0;
    if (eye->count < (tone_count == 2 ? MIN_SYMBOLS : MIN_SYMBOLS_OF_FOUR))
        return;
    eye->tones = tones_fit(eye->values, eye->times, eye->count, tone_count);
    /* Few symbols can fall into groups by chance. */
    double needed = (tone_count == 2 ? 2.6 : 2.15) + 5 / sqrt((double)eye->count);
    double index = eye->tones.half_spacing * eye->period / G_PI;
    if (index > 0.15 && eye->tones.rarest_share > 0.06 && is_like_data(eye))
        eye->margin = eye->tones.clarity / needed;
    /* A vowel or a tone, looked at in step with its pitch, also takes few values. */
    if (eye->margin > 0.9 && (double)baseband->count > MIN_VOWEL_S * baseband->rate_hz &&
        repetition(eye, CLOCK_MAX_SYMBOLS) > 0.6 && repetition(eye, 96) > 0.35)
        eye->margin /= 1.7;
}

/* Takes out of each symbol what Gaussian shaping has spread into it from its neighbours. */
static void equalise(struct eye *eye, float share)
{
    float before = eye->values[0];
    for (size_t i = 0; i < eye->count; i++) {
        float value = eye->values[i], after = eye->values[MIN(i + 1, eye->count - 1)];
        eye->values[i] = (value - share * (before + after)) / (1 - 2 * share);
        before = value;
    }
}

/* Sharp keying shows clear tones at almost any faster clock, but only its own has a strong line. */
static bool is_better(const struct eye *eye, const struct eye *other)
{
    if (eye->margin >= 1 && other->margin >= 1)
        return eye->margin * sqrt(eye->strength) > other->margin * sqrt(other->strength);
    return eye->margin > other->margin;
}

static void try_clock(const struct baseband *baseband, const struct timing_signal *signal,
                      struct clock_line line, struct eye *best)
{
    /* The middle of a symbol is free of its neighbours, and the whole of it has less noise. */
    static const struct {
        double length;
        float spread;
    } windows[] = {{0.5, 0}, {0.85, 0}, {0.85, 0.19F}};
    double edges[CLOCK_MAX_SYMBOLS];
    size_t count = symbol_clock_track(signal, line.period, edges);
    for (size_t w = 0; w < G_N_ELEMENTS(windows) && count > MIN_SYMBOLS; w++) {
        struct eye eye = {.strength = line.strength, .count = count - 1};
        eye.period = line.period;
        for (size_t i = 0; i < eye.count; i++) {
            double time = (edges[i] + edges[i + 1]) / 2;
            eye.times[i] = (float)(time - (double)baseband->count / 2);
            eye.values[i] =
                (float)frequency_around(baseband, time, windows[w].length * line.period);
        }
        equalise(&eye, windows[w].spread);
        drop_steady_stretches(&eye);
        for (int tone_count = 2; tone_count <= 4 && eye.margin < 1; tone_count += 2) {
            fit_eye(baseband, &eye, tone_count);
            if (is_better(&eye, best))
                *best = eye;
        }
        if (eye.margin > 1.3 || (w > 0 && eye.tones.clarity < 1.5))
            break;
    }
}

/* Each lag suits symbols of about twice its length. */
static void search_clocks(const struct baseband *baseband, double shortest, struct eye *best)
{
    struct timing_signal signal;
    for (size_t lag = 2; lag * 20 < baseband->count; lag *= 2) {
        double longest = 3.4 * (double)lag;
        if (longest < shortest)
            continue;
        measure_changes(baseband, lag, &signal);
        struct clock_line lines[CLOCK_CANDIDATES];
        int count = symbol_clock_find(&signal, fmax(shortest, lag > 2 ? 1.4 * (double)lag : 0),
                                      longest, lines);
        for (int i = 0; i < count; i++)
            if (lines[i].strength >
                fmax(lines[0].strength / 4, best->margin < 1 ? 0 : best->strength / 3))
                try_clock(baseband, &signal, lines[i], best);
    }
}

static struct line_code read_code(const struct baseband *baseband, const struct tones *tones,
                                  double smoothing)
{
    size_t step = (size_t)MAX(smoothing / 4, 1), count = baseband->count / step;
    count = MIN(count, 16 * MAX_PULSES);
    g_autofree float *values = g_new(float, count);
    for (size_t i = 0; i < count; i++) {
        double time = (double)(i * step);
        values[i] = (float)(frequency_around(baseband, time, smoothing) - tones->middle -
                            tones->drift * (time - (double)baseband->count / 2));
    }
    struct pulses pulses;
    pulses_slice(&pulses, values, count, -tones->half_spacing, tones->half_spacing);
    for (size_t i = 0; i < pulses.count; i++) {
        pulses.rises[i] *= (float)step;
        pulses.falls[i] *= (float)step;
    }
    pulses_drop_glitches(&pulses, 0.6 * smoothing);
    return line_code_find(&pulses);
}

/* Gaussian shaping keeps a lone symbol from reaching its tone, so with two tones the deviation is
 * taken where equal symbols meet. Four are shaped to be right in the middle of each symbol. */
static double measure_deviation(const struct baseband *baseband, const struct eye *eye)
{
    const struct tones *tones = &eye->tones;
    double sum = 0, weight = 0;
    for (size_t i = 1; i < eye->count; i++) {
        int tone = tones_nearest(tones, eye->values[i], eye->times[i]);
        double time = eye->times[i];
        if (tones->count == 2) {
            if (tone != tones_nearest(tones, eye->values[i - 1], eye->times[i - 1]) ||
                time - eye->times[i - 1] > 1.5 * eye->period)
                continue;
            time -= eye->period / 2;
        }
        double value =
            frequency_around(baseband, time + (double)baseband->count / 2, 0.5 * eye->period);
        int symbol = 2 * tone - (tones->count - 1);
        sum += (value - tones->middle - tones->drift * time) * symbol;
        weight += symbol * symbol;
    }
    return (weight >= 4 && sum > 0 ? sum / weight : tones->half_spacing) * (tones->count - 1);
}

static void describe(const struct baseband *baseband, const struct tones *tones, double deviation,
                     const struct line_code *code, struct findings *findings)
{
    findings->modulation = MODULATION_FSK;
    findings->levels = (uint8_t)tones->count;
    findings->deviation_hz = baseband_hz(baseband, deviation);
    findings->carrier_hz = baseband->center_hz + baseband_hz(baseband, tones->middle);
    findings->coding = code->coding;
    line_code_write_flex(code, baseband->rate_hz, findings);
}

static void describe_clocked(const struct baseband *baseband, const struct eye *eye,
                             struct findings *findings)
{
    struct line_code code = {0};
    if (eye->tones.count == 2) {
        code = read_code(baseband, &eye->tones, 0.6 * eye->period);
        if (code.coding != CODING_PWM && code.coding != CODING_MANCHESTER)
            code = (struct line_code){.coding = CODING_NRZ};
        if (code.coding != CODING_PWM)
            code.short_width = code.long_width = eye->period;
    }
    describe(baseband, &eye->tones, measure_deviation(baseband, eye), &code, findings);
    findings->symbol_rate_hz = baseband->rate_hz / eye->period;
}

/* Two tones with sharp changes need no clock: the widths may be on no grid, or all alike. */
static bool find_unclocked(const struct baseband *baseband, double shortest,
                           struct findings *findings)
{
    float values[CLOCK_MAX_SYMBOLS], times[CLOCK_MAX_SYMBOLS];
    struct tones best = {0};
    double best_length = 0;
    for (size_t length = (size_t)MAX(shortest / 2, 2); length * 40 < baseband->count; length *= 2) {
        for (size_t i = 0; i < CLOCK_MAX_SYMBOLS; i++) {
            double place = uneven_place(i, CLOCK_MAX_SYMBOLS);
            double time = (double)length / 2 + place * (double)(baseband->count - length - 1);
            times[i] = (float)(time - (double)baseband->count / 2);
            values[i] = (float)frequency_around(baseband, time, (double)length);
        }
        struct tones tones = tones_fit(values, times, CLOCK_MAX_SYMBOLS, 2);
        if (tones.clarity > best.clarity && tones.rarest_share > 0.1) {
            best = tones;
            best_length = (double)length;
        }
    }
    if (best.clarity < 3.3)
        return false;
    struct line_code code = read_code(baseband, &best, best_length);
    int pulses = 0;
    for (int i = 0; i < code.pulses.count; i++)
        pulses += code.pulses.members[i];
    if (pulses < 3)
        return false;
    describe(baseband, &best, best.half_spacing, &code, findings);
    if (code.coding == CODING_NRZ || code.coding == CODING_MANCHESTER)
        findings->symbol_rate_hz = baseband->rate_hz / code.long_width;
    return true;
}

enum fsk_verdict fsk_identify(const struct baseband *baseband, const struct occupied_band *band,
                              struct findings *findings)
{
    struct eye best = {0};
    /* Faster keying would have a wider spectrum. */
    double shortest = fmax(baseband->rate_hz / band->core_hz / 4, 2.2);
    search_clocks(baseband, shortest, &best);
    if (best.margin >= 1) {
        describe_clocked(baseband, &best, findings);
        return FSK_YES;
    }
    if (find_unclocked(baseband, shortest, findings))
        return FSK_YES;
    return best.margin > 0.93 && best.strength > 10 ? FSK_PERHAPS : FSK_NO;
}

#include "features/events/identify/tones.h"

#include "features/events/identify/numeric.h"

enum {
    MAX_TONES = 4,
    PASSES = 4,
};

int tones_nearest(const struct tones *tones, double value, double time)
{
    double place = (value - tones->middle - tones->drift * time) / (2 * tones->half_spacing) +
                   tones->count / 2.0;
    return place > 0 ? (int)MIN(place, tones->count - 1) : 0;
}

/* Least squares, for the tones that are now the nearest. */
static bool refine(struct tones *tones, const float *values, const float *times, size_t count)
{
    double n = (double)count, s = 0, t = 0, v = 0, ss = 0, st = 0, tt = 0, sv = 0, tv = 0;
    for (size_t i = 0; i < count; i++) {
        double symbol = 2 * tones_nearest(tones, values[i], times[i]) - (tones->count - 1);
        s += symbol;
        t += times[i];
        v += values[i];
        ss += symbol * symbol;
        st += symbol * times[i];
        tt += (double)times[i] * times[i];
        sv += symbol * values[i];
        tv += (double)times[i] * values[i];
    }
    ss -= s * s / n;
    st -= s * t / n;
    tt -= t * t / n;
    sv -= s * v / n;
    tv -= t * v / n;
    double determinant = ss * tt - st * st;
    if (determinant <= 0)
        return false;
    tones->half_spacing = (sv * tt - tv * st) / determinant;
    tones->drift = (tv * ss - sv * st) / determinant;
    tones->middle = (v - tones->half_spacing * s - tones->drift * t) / n;
    return tones->half_spacing > 0;
}

static struct tones fit_from(const float *values, const float *times, size_t count, int tone_count,
                             double drift)
{
    g_autofree float *level = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        level[i] = (float)(values[i] - drift * times[i]);
    double low = quantile_of(level, count, 0.08), high = quantile_of(level, count, 0.92);
    struct tones tones = {
        tone_count, (low + high) / 2, drift, (high - low) / (2 * tone_count - 2), 0, 0};
    for (int pass = 0; pass < PASSES; pass++)
        if (tones.half_spacing <= 0 || !refine(&tones, values, times, count))
            return (struct tones){.count = tone_count};
    double scatter = 1e-6;
    size_t members[MAX_TONES] = {0}, rarest = count;
    for (size_t i = 0; i < count; i++) {
        int tone = tones_nearest(&tones, values[i], times[i]);
        double error = (values[i] - tones.middle - tones.drift * times[i]) / tones.half_spacing -
                       (2 * tone - (tone_count - 1));
        scatter += MIN(error * error, 1); /* a click counts as no more than a wrong symbol */
        members[tone]++;
    }
    for (int tone = 0; tone < tone_count; tone++)
        rarest = MIN(rarest, members[tone]);
    tones.clarity = sqrt(((double)count - 3) / scatter);
    tones.rarest_share = (double)rarest / (double)count;
    return tones;
}

struct tones tones_fit(const float *values, const float *times, size_t count, int tone_count)
{
    struct tones steady = fit_from(values, times, count, tone_count, 0);
    /* A drift as large as the spacing shows in the extremes of the first and the last third. */
    size_t third = count / 3, last = count - third;
    double rise = (quantile_of(values + last, third, 0.1) + quantile_of(values + last, third, 0.9) -
                   quantile_of(values, third, 0.1) - quantile_of(values, third, 0.9)) /
                  2;
    if (fabs(rise) < 0.3 * steady.half_spacing)
        return steady;
    struct tones drifting = fit_from(values, times, count, tone_count,
                                     rise / (times[last + third / 2] - times[third / 2]));
    return drifting.clarity > steady.clarity ? drifting : steady;
}

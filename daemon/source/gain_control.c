#include "source/gain_control.h"

#include <complex.h>

#include "base/iq_convert.h"
#include "base/level.h"

/* Each limit lies 3 or 4 dB from its aim, so that a step taken is not taken back. */
static const double peak_limit_dbfs = -5, peak_aim_dbfs = -9;
static const double noise_limit_db = 8, noise_aim_db = 11; /* over the converter's */
static const double max_rise_db = 20, clipped_fall_db = 10, overload_fall_db = 6;
static const float clipped_peak = 0.98F; /* some drivers scale full scale to just under 1 */
static const double period_s = 1, overload_s = 5, clean_s = 600;

enum {
    MAX_FAILED_RISES = 7, /* about a day */
    SEGMENT_SAMPLES = 64,
    MAX_SEGMENTS = 32,
    MIN_SEGMENTS = 8,
    NOISE_BINS = 16,
};

struct hop_levels {
    float peaks[2];          /* of the last visits */
    unsigned clipped_visits; /* in a row */
    double clipped_since_s;
};

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double gain_quantile(double *values, size_t count, double share)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = NAN;
        if (!isnan(value))
            values[known++] = value;
    }
    if (known == 0)
        return NAN;
    qsort(values, known, sizeof *values, compare_doubles);
    return values[lround(share * (double)(known - 1))];
}

/* The power in one bin of a Hann window, scaled so that white noise reads its whole power. */
static double bin_power(const float *values, size_t segments, int bin)
{
    float complex taps[SEGMENT_SAMPLES];
    for (int n = 0; n < SEGMENT_SAMPLES; n++) {
        float angle = (float)(2 * G_PI * n / SEGMENT_SAMPLES);
        taps[n] = (1 - cosf(angle)) / 2 * cexpf(-I * angle * (float)bin);
    }
    double power = 0;
    for (const float *at = values; at < values + 2 * SEGMENT_SAMPLES * segments;) {
        float i = 0, q = 0;
        for (int n = 0; n < SEGMENT_SAMPLES; n++, at += 2) {
            i += at[0] * crealf(taps[n]) - at[1] * cimagf(taps[n]);
            q += at[0] * cimagf(taps[n]) + at[1] * crealf(taps[n]);
        }
        power += i * i + q * q;
    }
    const double window_power = 3.0 / 8;
    return power / ((double)segments * SEGMENT_SAMPLES * window_power);
}

/* Every third bin of the middle three quarters, which leaves out DC and the filter's edges. */
double gain_measure_noise_dbfs(enum iq_format format, const void *samples, size_t count)
{
    size_t segments = MIN(count / SEGMENT_SAMPLES, MAX_SEGMENTS);
    if (segments < MIN_SEGMENTS)
        return NAN;
    float values[2 * SEGMENT_SAMPLES * MAX_SEGMENTS];
    iq_to_float(format, samples, segments * SEGMENT_SAMPLES, 2, values);
    double powers[NOISE_BINS];
    for (int i = 0; i < NOISE_BINS; i++)
        powers[i] = bin_power(values, segments, 3 * (i / 2 + 1) * (i % 2 ? -1 : 1));
    return level_dbfs(gain_quantile(powers, NOISE_BINS, 1.0 / 3));
}

static size_t safe_count(const struct capabilities *radio)
{
    return radio->status.gain_count - radio->unsafe_gains;
}

double gain_step_db(const struct capabilities *radio, double limit_db)
{
    size_t step = safe_count(radio) - 1;
    while (step > 0 && radio->status.gains_db[step] > limit_db)
        step--;
    return radio->status.gains_db[step];
}

/* The lowest step from `least_db`, else the highest. */
static double step_from_db(const struct capabilities *radio, double least_db)
{
    size_t step = 0;
    while (step + 1 < safe_count(radio) && radio->status.gains_db[step] < least_db)
        step++;
    return radio->status.gains_db[step];
}

double gain_first_db(const struct capabilities *radio)
{
    const double *gains_db = radio->status.gains_db;
    return gain_step_db(radio, 0.4 * gains_db[0] + 0.6 * gains_db[safe_count(radio) - 1] + 1e-6);
}

double gain_next_db(const struct capabilities *radio, double gain_db, struct input_level level)
{
    double room_db = peak_aim_dbfs - level.peak_dbfs;
    if (level.peak_dbfs >= 20 * log10f(clipped_peak))
        return gain_step_db(radio, gain_db - clipped_fall_db);
    if (level.peak_dbfs > peak_limit_dbfs)
        return gain_step_db(radio, gain_db + room_db);
    double noise_db = level.noise_dbfs - radio->converter_dbfs;
    if (!(noise_db < noise_limit_db))
        return gain_db;
    /* Only the antenna's part of the noise follows the gain. */
    double antenna_db = level_dbfs(pow(10, noise_db / 10) - 1);
    double wanted_db =
        step_from_db(radio, gain_db + fmin(noise_aim_db - 1 - antenna_db, max_rise_db));
    return fmax(gain_db, gain_step_db(radio, fmin(wanted_db, gain_db + room_db)));
}

void gain_monitor_clear(struct gain_monitor *monitor)
{
    g_clear_pointer(&monitor->hops, g_free);
}

void gain_monitor_restart(struct gain_monitor *monitor, uint32_t hop_count, double now_s)
{
    gain_monitor_clear(monitor);
    *monitor = (struct gain_monitor){.hops = g_new0(struct hop_levels, MAX(hop_count, 1)),
                                     .hop_count = MAX(hop_count, 1),
                                     .period_began_s = now_s,
                                     .peaks = {NAN, NAN},
                                     .watched_since_s = now_s,
                                     .risen_s = monitor->risen_s,
                                     .failed_rises = monitor->failed_rises};
}

/* A level counts as lasting once three visits in a row have had it. */
static void end_visit(struct gain_monitor *monitor, double now_s)
{
    const double clipped_share = 0.25; /* so that a TDMA slot or Morse counts */
    struct hop_levels *hop = &monitor->hops[monitor->hop];
    bool has_clipped = monitor->visit_clipped_s >= clipped_share * monitor->visit_s;
    hop->clipped_visits = has_clipped ? hop->clipped_visits + 1 : 0;
    if (hop->clipped_visits == 1)
        hop->clipped_since_s = now_s;
    monitor->keeps_clipping[0] |= hop->clipped_visits >= 2;
    monitor->is_overloaded |=
        hop->clipped_visits >= 3 && now_s - hop->clipped_since_s >= overload_s - period_s / 2;

    float lasting = fminf(monitor->visit_peak, fminf(hop->peaks[0], hop->peaks[1]));
    monitor->lasting_peak = fmaxf(monitor->lasting_peak, lasting);
    hop->peaks[1] = hop->peaks[0];
    hop->peaks[0] = monitor->visit_peak;
    monitor->visit_s = monitor->visit_clipped_s = monitor->visit_peak = 0;
}

void gain_monitor_add(struct gain_monitor *monitor, uint32_t hop, float peak, double duration_s,
                      double now_s)
{
    if (monitor->visit_s > 0 && (hop != monitor->hop || monitor->visit_s >= period_s))
        end_visit(monitor, now_s);
    monitor->sweeps += hop < monitor->hop;
    bool has_wrapped = monitor->hop_count == 1 || hop < monitor->hop;
    if (has_wrapped && now_s - monitor->period_began_s >= period_s) {
        monitor->period_began_s = now_s;
        monitor->peaks[1] = monitor->peaks[0];
        monitor->peaks[0] = NAN;
        monitor->keeps_clipping[1] = monitor->keeps_clipping[0];
        monitor->keeps_clipping[0] = false;
    }
    monitor->hop = hop;
    monitor->visit_s += duration_s;
    monitor->visit_clipped_s += peak >= clipped_peak ? duration_s : 0;
    monitor->visit_peak = fmaxf(monitor->visit_peak, peak);
    monitor->peaks[0] = fmaxf(monitor->peaks[0], peak);
}

bool gain_monitor_wants_noise(const struct gain_monitor *monitor, double now_s)
{
    return monitor->noise_readings == 0 || now_s - monitor->noise_read_s >= period_s;
}

void gain_monitor_add_noise(struct gain_monitor *monitor, double noise_dbfs, double now_s)
{
    if (isnan(noise_dbfs))
        return;
    monitor->noise_dbfs[monitor->noise_readings++ % GAIN_NOISE_READINGS] = noise_dbfs;
    monitor->noise_read_s = now_s;
}

static double recent_noise_dbfs(const struct gain_monitor *monitor)
{
    struct gain_monitor copy = *monitor;
    return gain_quantile(copy.noise_dbfs, MIN(copy.noise_readings, GAIN_NOISE_READINGS), 0.5);
}

double gain_monitor_headroom_db(const struct gain_monitor *monitor)
{
    double peak = fmaxf(monitor->peaks[0], monitor->peaks[1]);
    if (!monitor->hops || isnan(peak))
        return NAN;
    return peak >= clipped_peak ? 0 : -level_dbfs(peak * peak);
}

/* Noise counts for a little more here than in a search, so that a gain just chosen is no cause for
 * a change. */
static double higher_gain_db(const struct gain_monitor *monitor, const struct capabilities *radio,
                             double gain_db, double peak_dbfs)
{
    const double allowance_db = 2, least_rise_db = 3;
    struct input_level level = {peak_dbfs, recent_noise_dbfs(monitor)};
    if (!(level.noise_dbfs - radio->converter_dbfs < noise_limit_db - allowance_db))
        return gain_db;
    double next_db = gain_next_db(radio, gain_db, level);
    return next_db >= gain_db + least_rise_db ? next_db : gain_db;
}

enum gain_verdict gain_monitor_verdict(const struct gain_monitor *monitor,
                                       const struct capabilities *radio, double gain_db)
{
    double headroom_db = gain_monitor_headroom_db(monitor);
    if (isnan(gain_db) || isnan(headroom_db) || !radio->status.is_radio)
        return GAIN_UNJUDGED;
    if (monitor->keeps_clipping[0] || monitor->keeps_clipping[1])
        return GAIN_TOO_HIGH;
    return higher_gain_db(monitor, radio, gain_db, -headroom_db) > gain_db ? GAIN_TOO_LOW
                                                                           : GAIN_GOOD;
}

double gain_monitor_advise(struct gain_monitor *monitor, const struct capabilities *radio,
                           double gain_db, bool may_rise, double now_s)
{
    double wait_s = ldexp(clean_s, (int)monitor->failed_rises);
    if (monitor->is_overloaded) {
        const double day_s = 86400;
        monitor->is_overloaded = false;
        monitor->watched_since_s = now_s;
        if (monitor->risen_s > 0)
            monitor->failed_rises = now_s - monitor->risen_s < day_s
                                        ? MIN(monitor->failed_rises + 1, MAX_FAILED_RISES)
                                        : 0;
        monitor->risen_s = 0;
        return gain_step_db(radio, gain_db - overload_fall_db);
    }
    /* Until then, a strong signal at some hop may not count as lasting. */
    bool has_heard_all = monitor->hop_count == 1 || monitor->sweeps >= 3;
    if (!may_rise || now_s - monitor->watched_since_s < wait_s || !has_heard_all)
        return gain_db;
    double peak = monitor->lasting_peak;
    double next_db = peak > 0 ? higher_gain_db(monitor, radio, gain_db, 20 * log10(peak)) : gain_db;
    monitor->watched_since_s = now_s;
    monitor->sweeps = 0;
    monitor->lasting_peak = 0;
    if (next_db > gain_db)
        monitor->risen_s = now_s;
    return next_db;
}

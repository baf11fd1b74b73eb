#include "features/events/analysis/cut_plan.h"

#include <glib.h>

#include "dsp/channel_cut.h"

/* The rates at which rtl_433 runs. */
static const double narrow_rate_hz = 250e3, wide_rate_hz = 1e6;
static const double margin_s = 0.015, least_margin_s = 0.002;
/* Sharp edges need more than the measured band, but a weak signal gains more from less noise. */
static const double band_ratio = 1.5, least_band_hz = 24e3;
static const double weak_snr_db = 16, least_weak_band_hz = 10e3;
/* Beside another signal, a band is narrowed down to this. */
static const double narrowest_hz = 6e3;
/* A cheap transmitter's frequency moves this much from burst to burst. */
static const double drift_hz = 4e3;
/* A click across the band is no part of a narrow transmission. */
static const double max_width_ratio = 8, widest_channel_hz = 100e3;
/* A decoder sets its threshold by the strongest burst that it gets. */
static const double max_level_step_db = 9;
static const double same_time_s = 0.005;
/* A signal this much weaker does no harm. */
static const double harmless_db = 20;

/* Negative if they overlap. */
static double gap_s(const struct event *a, const struct event *b)
{
    return ((double)MAX(a->first_sample, b->first_sample) -
            (double)MIN(event_end_sample(a), event_end_sample(b))) /
           a->tuning.sample_rate_hz;
}

bool bursts_share_channel(const struct event *a, const struct event *b)
{
    double wider_hz = fmax(a->bandwidth_hz, b->bandwidth_hz);
    double narrower_hz = fmin(a->bandwidth_hz, b->bandwidth_hz);
    return fabs(a->frequency_hz - b->frequency_hz) < (wider_hz + narrower_hz) / 2 + drift_hz &&
           wider_hz < fmax(max_width_ratio * narrower_hz, widest_channel_hz);
}

bool bursts_belong_together(const struct event *a, const struct event *b)
{
    if (a->tuning.frequency_hz != b->tuning.frequency_hz ||
        a->tuning.sample_rate_hz != b->tuning.sample_rate_hz || !bursts_share_channel(a, b) ||
        fabs(a->peak_dbfs - b->peak_dbfs) > max_level_step_db)
        return false;
    /* Two that are on at once are two transmitters. */
    return gap_s(a, b) > -same_time_s && gap_s(a, b) < BURST_MAX_GAP_S;
}

void burst_absorb(struct event *whole, const struct event *part)
{
    double low_hz = fmin(whole->frequency_hz - whole->bandwidth_hz / 2,
                         part->frequency_hz - part->bandwidth_hz / 2);
    double high_hz = fmax(whole->frequency_hz + whole->bandwidth_hz / 2,
                          part->frequency_hz + part->bandwidth_hz / 2);
    uint64_t end = MAX(event_end_sample(whole), event_end_sample(part));
    whole->frequency_hz = (low_hz + high_hz) / 2;
    whole->bandwidth_hz = high_hz - low_hz;
    whole->time_s = fmin(whole->time_s, part->time_s);
    whole->first_sample = MIN(whole->first_sample, part->first_sample);
    whole->sample_count = end - whole->first_sample;
    whole->duration_s = (double)whole->sample_count / whole->tuning.sample_rate_hz;
    if (part->peak_dbfs > whole->peak_dbfs) {
        whole->peak_dbfs = part->peak_dbfs;
        whole->peak_hz = part->peak_hz;
    }
}

/* How far from the signal's centre its cut may reach beside one that is on at the same time. */
static double room_beside(const struct event *signal, const struct event *other)
{
    double distance_hz = fabs(other->frequency_hz - signal->frequency_hz);
    double own_hz = signal->bandwidth_hz / 2;
    double between_hz = distance_hz - own_hz - other->bandwidth_hz / 2;
    if (between_hz >= 0)
        return own_hz + between_hz / 2;
    /* Their skirts overlap. The carriers or tones lie as far from the centres as the peaks do. */
    own_hz = fabs(signal->peak_hz - signal->frequency_hz);
    between_hz = distance_hz - own_hz - fabs(other->peak_hz - other->frequency_hz);
    return between_hz > narrowest_hz ? own_hz + between_hz / 2 : INFINITY;
}

struct cut_plan cut_plan_for(const struct event *signal, const struct event *others, size_t count)
{
    double rate_hz = signal->tuning.sample_rate_hz;
    double half_hz = signal->snr_db < weak_snr_db
                         ? fmax(signal->bandwidth_hz, least_weak_band_hz) / 2
                         : fmax(band_ratio * signal->bandwidth_hz, least_band_hz) / 2;
    double before_s = margin_s, after_s = margin_s;
    for (const struct event *other = others; other < others + count; other++) {
        double apart_s = gap_s(signal, other);
        if (other->peak_dbfs < signal->peak_dbfs - harmless_db)
            continue;
        if (apart_s < 0) {
            half_hz = fmin(half_hz, fmax(room_beside(signal, other), narrowest_hz / 2));
        } else if (fabs(other->frequency_hz - signal->frequency_hz) <
                   half_hz + other->bandwidth_hz / 2) {
            double *side_s = other->first_sample < signal->first_sample ? &before_s : &after_s;
            *side_s = fmin(*side_s, fmax(apart_s - least_margin_s, least_margin_s));
        }
    }
    double needed_hz = signal->bandwidth_hz / CHANNEL_CUT_MAX_BANDWIDTH;
    double cut_rate_hz =
        needed_hz <= narrow_rate_hz ? narrow_rate_hz : fmax(wide_rate_hz, needed_hz);
    uint64_t before = MIN((uint64_t)(before_s * rate_hz), signal->first_sample);
    return (struct cut_plan){.first_sample = signal->first_sample - before,
                             .anchor_sample = signal->first_sample,
                             .end_sample = event_end_sample(signal) + (uint64_t)(after_s * rate_hz),
                             .centre_hz = signal->frequency_hz,
                             .bandwidth_hz =
                                 fmin(2 * half_hz, CHANNEL_CUT_MAX_BANDWIDTH * cut_rate_hz),
                             .rate_hz = cut_rate_hz};
}

double cut_plan_low_rate_hz(const struct cut_plan *plan)
{
    double rate_hz = plan->rate_hz;
    while (rate_hz > narrow_rate_hz / 4 &&
           CHANNEL_CUT_MAX_BANDWIDTH * rate_hz / 2 >= plan->bandwidth_hz)
        rate_hz /= 2;
    return rate_hz;
}

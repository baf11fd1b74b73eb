#include "features/events/identify/occupancy.h"

#include "features/events/identify/numeric.h"

enum {
    MIN_BINS = 32,
    MAX_BINS = 1024,
    MAX_SEGMENTS = 40,
    MARGIN_BINS = 64,
};

/* Welch's estimate, by ascending frequency. */
struct density {
    int bins;
    double bin_hz;
    size_t segments;
    float sums[MAX_BINS]; /* of the power in a hertz */
};

static void add_segments(struct density *density, const float complex *samples, size_t count)
{
    size_t bins = (size_t)density->bins;
    if (count < bins)
        return;
    float window[MAX_BINS];
    float complex segment[MAX_BINS];
    float complex turn = phasor(G_PI / (double)bins), at = phasor(G_PI / 2 / (double)bins);
    float scale = (float)(1 / ((double)bins * sqrt(0.375 * density->bin_hz)));
    for (size_t i = 0; i < bins; i++, at = times(at, turn))
        window[i] = scale * cimagf(at) * cimagf(at);
    size_t segments = MIN(2 * count / bins - 1, MAX_SEGMENTS);
    for (size_t k = 0; k < segments; k++) {
        const float complex *from = samples + k * (count - bins) / MAX(segments - 1, 1);
        for (size_t i = 0; i < bins; i++)
            segment[i] = from[i] * window[i];
        small_fft(segment, bins);
        for (size_t i = 0; i < bins; i++)
            density->sums[i ^ bins / 2] += power_of(segment[i]);
    }
    density->segments += segments;
}

static int bin_at(const struct density *density, double offset_hz)
{
    double bin = round(offset_hz / density->bin_hz + density->bins / 2.0);
    return (int)CLAMP(bin, 0, density->bins - 1);
}

static double frequency_at(const struct density *density, double bin)
{
    return (bin - density->bins / 2.0) * density->bin_hz;
}

/* The mean that noise would have, judged by the lower quartile of some bins. */
static double noise_between(const struct density *density, double low_hz, double high_hz)
{
    int low = bin_at(density, low_hz), high = bin_at(density, high_hz);
    double segments = (double)density->segments;
    /* Wilson and Hilferty's approximation to the quantiles of chi-square. */
    double quartile = pow(1 - 1 / (9 * segments) - 0.6745 / (3 * sqrt(segments)), 3);
    return quantile_of(density->sums + low, (size_t)(high - low) + 1, 0.25) / segments / quartile;
}

/* Other signals can only raise an estimate, beside the event or before and after it. */
static double measure_noise(const struct identify_input *input, size_t first, size_t end,
                            const struct density *during)
{
    double offset_hz = input->frequency_hz - input->center_hz;
    double flat_hz = identify_needs(input->bandwidth_hz, 0).passband_hz / 2;
    flat_hz = MIN(flat_hz, 0.42 * input->sample_rate_hz);
    double below = noise_between(during, offset_hz - flat_hz, offset_hz);
    double above = noise_between(during, offset_hz, offset_hz + flat_hz);

    struct density around = {.bins = MARGIN_BINS, .bin_hz = input->sample_rate_hz / MARGIN_BINS};
    size_t longest = 8 * MARGIN_BINS;
    add_segments(&around, input->samples, MIN(first, longest));
    size_t after = MIN(input->count - end, longest);
    add_segments(&around, input->samples + input->count - after, after);
    if (around.segments < 3)
        return MIN(below, above);
    /* At the edge of the receiver's band, one side is empty. */
    double half_hz = MAX(input->bandwidth_hz / 2, 6 * around.bin_hz);
    return MIN(MAX(below, above), noise_between(&around, offset_hz - half_hz, offset_hz + half_hz));
}

/* The frequency below which that much of the power lies. */
static double frequency_of_share(const struct density *density, const float *excess, double power)
{
    int bin = 0;
    for (; bin < density->bins - 1 && excess[bin] < power; bin++)
        power -= excess[bin];
    return frequency_at(density, bin - 0.5 + (excess[bin] > 0 ? power / excess[bin] : 0));
}

bool occupied_band_measure(const struct identify_input *input, size_t first, size_t end,
                           struct occupied_band *band)
{
    struct density density = {.bins = MIN_BINS};
    while (density.bins < MAX_BINS && (size_t)density.bins * 12 <= end - first)
        density.bins *= 2;
    density.bin_hz = input->sample_rate_hz / density.bins;
    add_segments(&density, input->samples + first, end - first);
    if (density.segments == 0)
        return false;
    double noise = measure_noise(input, first, end, &density);

    double offset_hz = input->frequency_hz - input->center_hz;
    double half_hz = 0.6 * input->bandwidth_hz + 500 + density.bin_hz;
    double segments = (double)density.segments;
    double threshold = noise * (1.3 + 3 / sqrt(segments));
    float excess[MAX_BINS] = {0};
    double total = 0, moment = 0;
    for (int i = bin_at(&density, offset_hz - half_hz); i <= bin_at(&density, offset_hz + half_hz);
         i++) {
        double mean = density.sums[i] / segments;
        excess[i] = mean > threshold ? (float)(mean - noise) : 0;
        total += excess[i];
        moment += (double)excess[i] * i;
    }
    if (!(total > 0 && isfinite(total)))
        return false;
    double low_hz = frequency_of_share(&density, excess, 0.01 * total);
    double high_hz = frequency_of_share(&density, excess, 0.99 * total);
    *band = (struct occupied_band){
        .center_hz = (low_hz + high_hz) / 2,
        .width_hz = high_hz - low_hz,
        .core_hz = frequency_of_share(&density, excess, 0.9 * total) -
                   frequency_of_share(&density, excess, 0.1 * total),
        .centroid_hz = frequency_at(&density, moment / total),
        .power = total * density.bin_hz,
        .noise_per_hz = MAX(noise, 1e-9 * total / density.bins),
    };
    return true;
}

#include "accumulator_check.h"

#include <stdlib.h>

#include "reference.h"
#include "schedule.h"

#define TOLERANCE_DB 0.05
#define RANGE_DB 80

static const size_t sample_bytes[] = {2, 2, 4, 8};

struct accumulator_under_test accumulator_open(const struct fixture *fixture,
                                               const struct accumulator_case *test)
{
    struct accumulator_under_test subject = {.fixture = fixture, .config = test->config};
    struct sfft_accumulator_config *config = &subject.config;
    const size_t length = config->length;
    config->target = fixture_target(fixture, test->lanes);
    config->window = subject.window = allocate(length, sizeof(double));
    for (size_t i = 0; i < length; i++)
        subject.window[i] = (1 - cos(2 * M_PI * (double)i / (double)length)) / (double)length;
    assert_ok(fft_accumulator_create_tuned(config, &test->tuning, &subject.accumulator));
    subject.power = allocate(2 * length, sizeof(float));
    subject.counts = allocate(length * config->histogram.levels, sizeof(uint32_t));
    return subject;
}

void accumulator_close(struct accumulator_under_test *subject)
{
    sfft_accumulator_destroy(subject->accumulator);
    free(subject->window);
    free(subject->power);
    free(subject->counts);
}

static size_t samples_in(const struct sfft_accumulator_config *config, size_t count)
{
    return (count - 1) * config->hop + config->length;
}

void accumulator_add(const struct accumulator_under_test *subject, const void *samples,
                     size_t count, const float dc[2])
{
    const struct sfft_accumulator_config *config = &subject->config;
    cl_mem buffer = fixture_upload(subject->fixture, samples,
                                   samples_in(config, count) * sample_bytes[config->samples]);
    assert_ok(
        sfft_accumulator_add(subject->accumulator, subject->fixture->queue, buffer, count, dc));
    clReleaseMemObject(buffer);
}

void accumulator_collect(struct accumulator_under_test *subject)
{
    const struct fixture *fixture = subject->fixture;
    const size_t power_bytes = 2 * subject->config.length * sizeof(float);
    const size_t counts_bytes =
        subject->config.length * subject->config.histogram.levels * sizeof(uint32_t);
    memset(subject->power, 0xff, power_bytes);
    memset(subject->counts, 0xff, counts_bytes);
    cl_mem power = fixture_upload(fixture, subject->power, power_bytes);
    cl_mem counts = counts_bytes ? fixture_upload(fixture, subject->counts, counts_bytes) : NULL;
    assert_ok(sfft_accumulator_collect(subject->accumulator, fixture->queue, power, counts));
    fixture_download(fixture, power, subject->power, power_bytes);
    clReleaseMemObject(power);
    if (counts) {
        fixture_download(fixture, counts, subject->counts, counts_bytes);
        clReleaseMemObject(counts);
    }
}

/* Stores the nearest number that the format has, and returns what that number means. */
static double store_number(enum sfft_samples format, void *samples, size_t index, double value)
{
    switch (format) {
    case SFFT_SAMPLES_CU8:
        return ((((uint8_t *)samples)[index] = (uint8_t)lrint(value * 127.5 + 127.5)) - 127.5) /
               127.5;
    case SFFT_SAMPLES_CS8:
        return (((int8_t *)samples)[index] = (int8_t)lrint(value * 128)) / 128.0;
    case SFFT_SAMPLES_CS16:
        return (((int16_t *)samples)[index] = (int16_t)lrint(value * 32768)) / 32768.0;
    default:
        return ((float *)samples)[index] = (float)value;
    }
}

/* The noise in each bin is about 70 dB below the tone, as far as the format can hold it. */
static double complex *make_signal(const struct sfft_accumulator_config *config, size_t count,
                                   uint64_t seed, const float dc[2], void *samples)
{
    const double noise = fmin(0.4, 2e-4 * sqrt((double)config->length));
    const double step = 3 * random_number(&seed);
    double complex *signal = allocate(count, sizeof *signal);
    for (size_t i = 0; i < count; i++) {
        double first = 0.55 * cos(step * (double)i) + noise * random_number(&seed);
        double second = 0.55 * sin(step * (double)i) + noise * random_number(&seed);
        first = store_number(config->samples, samples, 2 * i, first) - dc[0];
        second = store_number(config->samples, samples, 2 * i + 1, second) - dc[1];
        signal[i] = config->swap_iq ? second + first * I : first + second * I;
    }
    return signal;
}

/* Adds `count` FFTs, and writes the power that each should have by ascending frequency. */
static void add_signal(const struct accumulator_under_test *subject, size_t count, uint64_t seed,
                       double *powers)
{
    const struct sfft_accumulator_config *config = &subject->config;
    const size_t length = config->length, sample_count = samples_in(config, count);
    const float dc[2] = {0.01F * (float)seed, -0.02F};
    void *samples = allocate(sample_count, sample_bytes[config->samples]);
    double complex *signal = make_signal(config, sample_count, seed, dc, samples);
    accumulator_add(subject, samples, count, dc);

    double complex *rows = allocate(count * length, sizeof *rows);
    for (size_t i = 0; i < count * length; i++)
        rows[i] = signal[i / length * config->hop + i % length] * subject->window[i % length];
    reference_fft(rows, length, count, false, false);
    for (size_t i = 0; i < count * length; i++)
        powers[i - i % length + (i % length + length / 2) % length] =
            creal(rows[i] * conj(rows[i]));
    free(samples);
    free(signal);
    free(rows);
}

static void compare_trace(const char *name, const float *actual, const double *expected,
                          size_t length)
{
    double strongest = 0;
    for (size_t bin = 0; bin < length; bin++)
        strongest = fmax(strongest, expected[bin]);
    const double weakest = strongest * pow(10, -RANGE_DB / 10.0);
    const double share = pow(10, TOLERANCE_DB / 10) - 1;
    for (size_t bin = 0; bin < length; bin++)
        if (!(fabs(actual[bin] - expected[bin]) <= share * fmax(expected[bin], weakest)))
            fail_msg("length %zu, bin %zu: the %s is %g, not %g", length, bin, name, actual[bin],
                     expected[bin]);
}

/* Up to each level's top, the count must lie between those of the powers surely and maybe below. */
static void compare_counts(const struct accumulator_under_test *subject, size_t bin,
                           const double *powers, size_t count)
{
    const struct sfft_histogram *histogram = &subject->config.histogram;
    size_t counted = 0;
    for (unsigned level = 0; level < histogram->levels; level++) {
        double top_db = histogram->bottom_db + (level + 1.0) * histogram->step_db;
        top_db = level + 1 < histogram->levels ? top_db : INFINITY;
        const double low = pow(10, (top_db - TOLERANCE_DB) / 10);
        const double high = pow(10, (top_db + TOLERANCE_DB) / 10);
        size_t surely = 0, maybe = 0;
        for (size_t row = 0; row < count; row++) {
            surely += powers[row * subject->config.length + bin] < low;
            maybe += powers[row * subject->config.length + bin] < high;
        }
        counted += subject->counts[bin * histogram->levels + level];
        assert_in_range(counted, surely, maybe);
    }
}

static void compare_collection(struct accumulator_under_test *subject, const double *powers,
                               size_t count)
{
    const size_t length = subject->config.length;
    double *sums = allocate(length, sizeof *sums), *peaks = allocate(length, sizeof *peaks);
    for (size_t i = 0; i < count * length; i++) {
        sums[i % length] += powers[i];
        peaks[i % length] = fmax(peaks[i % length], powers[i]);
    }
    accumulator_collect(subject);
    compare_trace("sum", subject->power, sums, length);
    compare_trace("peak", subject->power + length, peaks, length);
    for (size_t bin = 0; bin < length; bin++)
        compare_counts(subject, bin, powers, count);
    free(sums);
    free(peaks);
}

void accumulator_compare(struct accumulator_under_test *subject)
{
    const size_t length = subject->config.length, batch = subject->config.batch;
    const size_t half = fft_divide_up(batch, 2);
    double *powers = allocate((batch + 1) * length, sizeof *powers);
    add_signal(subject, batch, 1, powers);
    add_signal(subject, 1, 2, powers + batch * length);
    compare_collection(subject, powers, batch + 1);
    /* Each collection starts afresh. */
    add_signal(subject, half, 3, powers);
    compare_collection(subject, powers, half);
    compare_collection(subject, powers, 0);
    free(powers);
}

void check_accumulator(const struct fixture *fixture, const struct accumulator_case *test)
{
    struct accumulator_under_test subject = accumulator_open(fixture, test);
    accumulator_compare(&subject);
    accumulator_close(&subject);
}

#include "dsp/self_test.h"

#include <glib.h>
#include <math.h>

#include "base/level.h"
#include "dsp/window.h"

enum {
    TONES = 3
};

static const double amplitudes[TONES] = {0.5, 0.25, 0.125};

/* Counted from the centre. Two of them share no factor, so the signal repeats only once a window,
 * and its rounding errors spread over all bins. */
static int tone_bin(uint32_t fft_size, int tone)
{
    int highest = (int)(fft_size * 0.302);
    const int bins[TONES] = {highest, -highest - 1, (int)(fft_size * 0.071)};
    return bins[tone];
}

static void store(enum iq_format format, void *values, size_t index, double value)
{
    switch (format) {
    case IQ_CU8:
        ((uint8_t *)values)[index] = (uint8_t)lrint(127.5 + 127.5 * value);
        break;
    case IQ_CS8:
        ((int8_t *)values)[index] = (int8_t)lrint(128 * value);
        break;
    case IQ_CS16:
        ((int16_t *)values)[index] = (int16_t)lrint(32768 * value);
        break;
    default:
        ((float *)values)[index] = (float)value;
    }
}

void self_test_signal(uint32_t fft_size, enum iq_format format, void *samples, size_t count)
{
    struct {
        double i, q, turn_i, turn_q;
    } phasors[TONES];
    for (int t = 0; t < TONES; t++) {
        double angle = 2 * G_PI * tone_bin(fft_size, t) / fft_size;
        phasors[t].i = amplitudes[t];
        phasors[t].q = 0;
        phasors[t].turn_i = cos(angle);
        phasors[t].turn_q = sin(angle);
    }
    for (size_t n = 0; n < count; n++) {
        double sum_i = 0, sum_q = 0;
        for (int t = 0; t < TONES; t++) {
            double i = phasors[t].i, q = phasors[t].q;
            sum_i += i;
            sum_q += q;
            phasors[t].i = i * phasors[t].turn_i - q * phasors[t].turn_q;
            phasors[t].q = i * phasors[t].turn_q + q * phasors[t].turn_i;
        }
        store(format, samples, 2 * n, sum_i);
        store(format, samples, 2 * n + 1, sum_q);
    }
}

static double expected_amplitude(enum window_kind window, const int tone_bins[TONES], int bin)
{
    for (int t = 0; t < TONES; t++)
        if (abs(bin - tone_bins[t]) <= WINDOW_REACH_BINS)
            return amplitudes[t] * window_response(window, abs(bin - tone_bins[t]));
    return 0;
}

static bool fail_at(const char *device, int bin, int size, double power, double right_power,
                    struct error *err)
{
    return error_set(err, ERROR_DEVICE,
                     "OpenCL device %s computes a wrong FFT: in the known-answer test, bin %d of "
                     "%d reads %.1f dBFS for %.1f",
                     device, bin, size, level_dbfs(power), level_dbfs(right_power));
}

bool self_test_check(const char *device, const struct analysis *analysis, const float *traces,
                     size_t ffts, struct error *err)
{
    int size = (int)analysis->fft_size;
    int tone_bins[TONES];
    for (int t = 0; t < TONES; t++)
        tone_bins[t] = tone_bin(analysis->fft_size, t) * (analysis->swap_iq ? -1 : 1);
    /* Several times what rounding to 8 bits adds to any bin. */
    double tolerance = 1e-3 + 0.04 / sqrt(size);

    for (int i = 0; i < size; i++) {
        double right = expected_amplitude(analysis->window, tone_bins, i - size / 2);
        float mean = traces[i] / (float)ffts, peak = traces[size + i];
        bool is_mean_right = fabs(sqrtf(mean) - right) <= tolerance;
        if (!is_mean_right || !(fabs(sqrtf(peak) - right) <= tolerance))
            return fail_at(device, i, size, is_mean_right ? peak : mean, right * right, err);
    }
    return true;
}

bool self_test_check_complex(const char *device, uint32_t fft_size, bool is_inverse,
                             const float complex *bins, size_t rows, struct error *err)
{
    /* -100 dBFS: far above the rounding of single precision, and below what can be heard. */
    const double tolerance = 1e-5;
    int size = (int)fft_size, tone_bins[TONES];
    for (int t = 0; t < TONES; t++)
        tone_bins[t] = (size + tone_bin(fft_size, t) * (is_inverse ? -1 : 1)) % size;

    for (size_t row = 0; row < rows; row++)
        for (int i = 0; i < size; i++) {
            double right = expected_amplitude(WINDOW_RECT, tone_bins, i);
            float complex bin = bins[row * fft_size + (size_t)i];
            double real = crealf(bin) / (double)size, imaginary = cimagf(bin) / (double)size;
            if (!(fabs(real - right) <= tolerance && fabs(imaginary) <= tolerance))
                return fail_at(device, i, size, real * real + imaginary * imaginary, right * right,
                               err);
        }
    return true;
}

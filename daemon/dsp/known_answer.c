#include "dsp/known_answer.h"

#include <glib.h>
#include <math.h>

#include "base/level.h"
#include "dsp/spectrum.h"

/* The default settings, so that a first start usually compiles one set of kernels only. */
static const struct analysis analysis = {.fft_size = 4096, .window = WINDOW_HANN, .overlap = 0.5};

enum {
    FFTS_PER_FRAME = 3,
    PERIODS = 5, /* of the signal, each one FFT long */
    FRAMES = (2 * PERIODS - 1) / FFTS_PER_FRAME,
};

static const struct {
    int bin; /* from the centre */
    double amplitude;
} tones[] = {{1237, 0.5}, {-1901, 0.25}, {-86, 0.125}};

/* Several times what rounding to 8 bits adds to any bin. */
static const double amplitude_tolerance = 1e-3;

struct verdict {
    int frames;
    bool is_wrong;
    int bin;
    double power;
};

static uint8_t *make_period(void)
{
    uint8_t *bytes = g_new(uint8_t, 2 * (size_t)analysis.fft_size);
    for (size_t n = 0; n < analysis.fft_size; n++) {
        double i = 0, q = 0;
        for (size_t t = 0; t < G_N_ELEMENTS(tones); t++) {
            double angle = 2 * G_PI * tones[t].bin * (double)n / analysis.fft_size;
            i += tones[t].amplitude * cos(angle);
            q += tones[t].amplitude * sin(angle);
        }
        bytes[2 * n] = (uint8_t)lround(127.5 + 127.5 * i);
        bytes[2 * n + 1] = (uint8_t)lround(127.5 + 127.5 * q);
    }
    return bytes;
}

/* Hann puts half of a tone's amplitude in each neighbouring bin, and none further out. */
static double expected_amplitude(int bin)
{
    for (size_t t = 0; t < G_N_ELEMENTS(tones); t++)
        if (abs(bin - tones[t].bin) <= 1)
            return bin == tones[t].bin ? tones[t].amplitude : tones[t].amplitude / 2;
    return 0;
}

static void check_trace(struct verdict *verdict, const float *power)
{
    int size = (int)analysis.fft_size;
    for (int i = 0; i < size && !verdict->is_wrong; i++) {
        verdict->bin = i - size / 2;
        verdict->power = power[i];
        double miss = sqrt(verdict->power) - expected_amplitude(verdict->bin);
        verdict->is_wrong = !(fabs(miss) <= amplitude_tolerance);
    }
}

static void check_frame(void *context, const struct spectrum_result *result)
{
    struct verdict *verdict = context;
    verdict->frames++;
    check_trace(verdict, result->mean);
    check_trace(verdict, result->peak);
}

bool known_answer_test(const struct compute *compute, struct error *err)
{
    struct verdict verdict = {0};
    struct spectrum_config config = {.analysis = analysis,
                                     .format = IQ_CU8,
                                     .ffts_per_frame = FFTS_PER_FRAME,
                                     .skips_warm_up = true,
                                     .on_result = check_frame,
                                     .context = &verdict};
    g_autofree uint8_t *period = make_period();
    struct spectrum *spectrum = spectrum_create(compute, &config, err);
    bool ok = spectrum != NULL;
    for (int i = 0; ok && i < PERIODS; i++)
        ok = spectrum_push(spectrum, period, analysis.fft_size, err);
    ok = ok && spectrum_flush(spectrum, err);
    spectrum_destroy(spectrum);
    if (!ok)
        return false;

    g_assert(verdict.frames == FRAMES);
    if (!verdict.is_wrong)
        return true;
    return error_set(err, ERROR_DEVICE,
                     "OpenCL device %s computes a wrong FFT: in the known-answer test, bin %d "
                     "reads %.1f dBFS for %.1f",
                     compute_name(compute), verdict.bin, level_dbfs(verdict.power),
                     level_dbfs(pow(expected_amplitude(verdict.bin), 2)));
}

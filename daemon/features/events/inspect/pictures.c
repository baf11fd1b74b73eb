#include "features/events/inspect/pictures.h"

#include <math.h>
#include <string.h>

#include "dsp/channel_cut.h"
#include "dsp/fft_batch.h"
#include "dsp/window.h"

enum {
    LENGTH = CHANNEL_CUT_SHORT_FFT,
    MIN_WINDOW = 48,
    ROWS = 96,
};

static const double step_db = 0.5, min_power = 1e-20;
/* Of the peak's power. Below it the frequency is mostly that of the noise. */
static const double frequency_gate = 1.0 / 6;

static double power_of(float complex value)
{
    return (double)crealf(value) * crealf(value) + (double)cimagf(value) * cimagf(value);
}

static double to_db(double power)
{
    return 10 * log10(fmax(power, min_power));
}

/* Raises a column to the spectrum around one sample. The window is padded with zeros, so that one
 * FFT size serves every length. */
static bool add_spectrum(struct fft_batch *fft, const struct pictured_cut *cut, size_t middle,
                         const double *window, size_t length, float *column, struct error *err)
{
    float complex *input = fft->input.host;
    const float complex *output = fft->output.host;
    for (size_t i = 0; i < length; i++) {
        size_t at = middle + i - length / 2; /* wraps round before the first sample */
        input[i] = at < cut->count ? cut->samples[at] * (float)window[i] : 0;
    }
    if (!fft_batch_run(fft, 1, err))
        return false;
    double width = cut->bandwidth_hz / cut->rate_hz * LENGTH;
    for (size_t row = 0; row < ROWS; row++) {
        long bin = lround(width * ((double)row / ROWS - 0.5));
        long end = lround(width * ((double)(row + 1) / ROWS - 0.5));
        do
            column[row] = fmaxf(column[row], (float)power_of(output[(size_t)bin % LENGTH]));
        while (++bin < end);
    }
    return true;
}

static cJSON *encode_levels(const float *powers, size_t columns)
{
    float peak = 0;
    for (size_t i = 0; i < columns * ROWS; i++)
        peak = fmaxf(peak, powers[i]);
    double min_dbfs = ceil(to_db(peak)) - UINT8_MAX * step_db;
    g_autofree uint8_t *bytes = g_malloc(columns * ROWS);
    for (size_t i = 0; i < columns * ROWS; i++)
        bytes[i] = (uint8_t)lround(fmax((to_db(powers[i]) - min_dbfs) / step_db, 0));
    g_autofree char *text = g_base64_encode(bytes, columns * ROWS);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "columns", (double)columns);
    cJSON_AddNumberToObject(json, "rows", ROWS);
    cJSON_AddNumberToObject(json, "min_dbfs", min_dbfs);
    cJSON_AddNumberToObject(json, "step_db", step_db);
    cJSON_AddStringToObject(json, "levels", text);
    return json;
}

cJSON *picture_spectrogram(const struct opencl_context *opencl, const struct pictured_cut *cut,
                           size_t columns, struct error *err)
{
    columns = CLAMP(cut->count / 4, 1, columns);
    size_t length = CLAMP(cut->count / columns * 2, MIN_WINDOW, LENGTH);
    g_autofree double *window = window_create(WINDOW_HANN, (uint32_t)length);
    g_autofree float *powers = g_new0(float, columns *ROWS);
    struct opencl_queue queue;
    struct fft_batch fft = {0};
    bool ok = opencl_queue_open(&queue, opencl, false, err) &&
              fft_batch_open(&fft, &queue, FFT_BATCH_FORWARD, IQ_CF32, LENGTH, 1, err);
    /* Windows overlap by at least half, so that no pulse falls between them. */
    size_t each = (cut->count / columns + length / 2 - 1) / (length / 2);
    for (size_t i = 0; ok && i < columns * each; i++)
        ok = add_spectrum(&fft, cut, (2 * i + 1) * cut->count / (2 * columns * each), window,
                          length, powers + i / each * ROWS, err);
    fft_batch_close(&fft);
    opencl_queue_close(&queue);
    return ok ? encode_levels(powers, columns) : NULL;
}

static cJSON *rounded(double value, double per_unit)
{
    return isnan(value) ? cJSON_CreateNull()
                        : cJSON_CreateNumber(round(value * per_unit) / per_unit);
}

/* NAN where a sample has none. */
typedef double sample_value(const struct pictured_cut *cut, size_t index, double gate);

static cJSON *trace(const struct pictured_cut *cut, size_t points, sample_value *value_at,
                    double gate, double per_unit)
{
    cJSON *json = cJSON_CreateObject();
    cJSON *lows = cJSON_AddArrayToObject(json, "min"), *highs = cJSON_AddArrayToObject(json, "max");
    points = MIN(points, cut->count);
    for (size_t point = 0, i = 0; point < points; point++) {
        double low = NAN, high = NAN;
        for (; i < (point + 1) * cut->count / points; i++) {
            double value = value_at(cut, i, gate);
            low = fmin(low, value);
            high = fmax(high, value);
        }
        cJSON_AddItemToArray(lows, rounded(low, per_unit));
        cJSON_AddItemToArray(highs, rounded(high, per_unit));
    }
    return json;
}

static double amplitude_at(const struct pictured_cut *cut, size_t index, double gate G_GNUC_UNUSED)
{
    return to_db(power_of(cut->samples[index]));
}

cJSON *picture_amplitude(const struct pictured_cut *cut, size_t points)
{
    return trace(cut, points, amplitude_at, 0, 10);
}

/* From the turn of the phase to either side, so that it lies at the sample's own time. */
static double frequency_at(const struct pictured_cut *cut, size_t index, double gate)
{
    if (index == 0 || index + 1 == cut->count)
        return NAN;
    const float complex *at = cut->samples + index;
    if (fmin(fmin(power_of(at[-1]), power_of(at[0])), power_of(at[1])) <= gate)
        return NAN;
    return cargf(at[0] * conjf(at[-1]) + at[1] * conjf(at[0])) / (2 * G_PI) * cut->rate_hz;
}

cJSON *picture_frequency(const struct pictured_cut *cut, size_t points)
{
    double peak = 0;
    for (size_t i = 0; i < cut->count; i++)
        peak = fmax(peak, power_of(cut->samples[i]));
    return trace(cut, points, frequency_at, frequency_gate * peak, 1);
}

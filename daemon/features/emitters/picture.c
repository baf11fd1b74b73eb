#include "features/emitters/picture.h"

#include <string.h>

enum {
    MAX_WINDOW = 1024,
};

/* A longer burst shows its start, so that its pulses can be told apart. */
static const double longest_s = 0.15, longest_analogue_s = 2;

/* Adds the power of one row to each column. So few cells need no FFT. */
static void measure_row(const float complex *samples, size_t count, size_t window,
                        double turns_per_sample, float *row)
{
    float cosine[MAX_WINDOW], sine[MAX_WINDOW];
    for (size_t i = 0; i < window; i++) {
        double hann = pow(sin(G_PI * (i + 0.5) / window), 2);
        cosine[i] = (float)(hann * cos(2 * G_PI * turns_per_sample * i));
        sine[i] = (float)(hann * sin(2 * G_PI * turns_per_sample * i));
    }
    for (size_t column = 0; column < PICTURE_COLUMNS; column++) {
        const float complex *first = samples + (count - window) * column / (PICTURE_COLUMNS - 1);
        float re = 0, im = 0;
        for (size_t i = 0; i < window; i++) {
            re += crealf(first[i]) * cosine[i] + cimagf(first[i]) * sine[i];
            im += cimagf(first[i]) * cosine[i] - crealf(first[i]) * sine[i];
        }
        row[column] = re * re + im * im;
    }
}

struct picture *picture_make(const struct event *event, const struct findings *findings,
                             const struct event_cut *cut)
{
    double rate_hz = cut->sample_rate_hz;
    bool is_keyed =
        findings->modulation >= MODULATION_OOK && findings->modulation <= MODULATION_PSK;
    double shown_s = fmin(event->duration_s, is_keyed ? longest_s : longest_analogue_s);
    double margin_s = 0.04 * shown_s;
    size_t first = (size_t)(fmax(cut->start_s - margin_s, 0) * rate_hz);
    double span_hz = CLAMP(2 * event->bandwidth_hz, rate_hz * PICTURE_ROWS / MAX_WINDOW, rate_hz);
    size_t window = MIN((size_t)(PICTURE_ROWS * rate_hz / span_hz), MAX_WINDOW);
    if (first + window > cut->count)
        return NULL;
    size_t count = CLAMP((size_t)((shown_s + 2 * margin_s) * rate_hz), window, cut->count - first);

    float power[PICTURE_ROWS * PICTURE_COLUMNS], peak = 0;
    for (size_t row = 0; row < PICTURE_ROWS; row++)
        measure_row(cut->samples + first, count, window,
                    (0.5 - (row + 0.5) / PICTURE_ROWS) * span_hz / rate_hz,
                    &power[row * PICTURE_COLUMNS]);
    for (size_t i = 0; i < G_N_ELEMENTS(power); i++)
        peak = fmaxf(peak, power[i]);
    struct picture *picture = g_new(struct picture, 1);
    *picture = (struct picture){count / rate_hz, round(cut->center_hz - span_hz / 2),
                                round(cut->center_hz + span_hz / 2), .snr_db = event->snr_db};
    for (size_t i = 0; i < G_N_ELEMENTS(power); i++)
        picture->levels[i] =
            (uint8_t)fmaxf(255 * (1 + 10 * log10f(power[i] / peak) / PICTURE_RANGE_DB), 0);
    return picture;
}

cJSON *picture_to_json(const struct picture *picture)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "columns", PICTURE_COLUMNS);
    cJSON_AddNumberToObject(json, "rows", PICTURE_ROWS);
    cJSON_AddNumberToObject(json, "duration_s", round(picture->duration_s * 1e6) / 1e6);
    cJSON_AddNumberToObject(json, "start_hz", picture->start_hz);
    cJSON_AddNumberToObject(json, "stop_hz", picture->stop_hz);
    cJSON_AddNumberToObject(json, "range_db", PICTURE_RANGE_DB);
    cJSON_AddNumberToObject(json, "snr_db", round(picture->snr_db));
    g_autofree char *levels = g_base64_encode(picture->levels, sizeof picture->levels);
    cJSON_AddStringToObject(json, "levels", levels);
    return json;
}

static double number_in(const cJSON *json, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(json, key));
}

bool picture_from_json(struct picture *picture, const cJSON *json)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, "levels"));
    if (!text || strlen(text) != sizeof picture->levels / 3 * 4)
        return false;
    gsize size = 0;
    g_autofree guchar *levels = g_base64_decode(text, &size);
    *picture = (struct picture){number_in(json, "duration_s"), number_in(json, "start_hz"),
                                number_in(json, "stop_hz"), .snr_db = number_in(json, "snr_db")};
    memcpy(picture->levels, levels, MIN(size, sizeof picture->levels));
    return size == sizeof picture->levels &&
           isfinite(picture->duration_s + picture->start_hz + picture->stop_hz);
}

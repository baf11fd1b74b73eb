#include "features/history/series.h"

#include <math.h>

#include "features/history/store/tunings.h"
#include "features/history/text.h"

/* By the bits of band_doubt. */
static const char *const doubt_names[] = {"several_channels", "partly_tuned", "long_fft",
                                          "old_rows",         "threshold",    "threshold",
                                          "sampled",          "fills_tuning"};

GBytes *series_json(const struct history_band *band, struct frequency_range range)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "from", (double)band->from_s);
    cJSON_AddNumberToObject(json, "to", (double)(band->from_s + band->count * band->row_s));
    cJSON_AddNumberToObject(json, "row_s", (double)band->row_s);
    cJSON_AddNumberToObject(json, "resolution_s", (double)band->resolution_s);
    cJSON_AddNumberToObject(json, "start_hz", range.start_hz);
    cJSON_AddNumberToObject(json, "stop_hz", range.stop_hz);
    cJSON_AddStringToObject(json, "unit", band->unit);
    cJSON_AddNumberToObject(json, "threshold_db", band->threshold_db);
    cJSON_AddNumberToObject(json, "noise_rise_db", band->noise_rise_db);
    const char *bound = band_bound_name(band->doubts);
    cJSON_AddItemToObject(json, "bound", bound ? cJSON_CreateString(bound) : cJSON_CreateNull());
    cJSON *reasons = cJSON_AddArrayToObject(json, "bound_reasons");
    for (size_t i = 0; i < G_N_ELEMENTS(doubt_names); i++)
        if (band->doubts >> i & 1)
            cJSON_AddItemToArray(reasons, cJSON_CreateString(doubt_names[i]));
    cJSON *power = cJSON_AddArrayToObject(json, "power");
    cJSON *peak = cJSON_AddArrayToObject(json, "peak");
    cJSON *occupancy = cJSON_AddArrayToObject(json, "occupancy");
    cJSON *duty = cJSON_AddArrayToObject(json, "duty");
    cJSON *observed = cJSON_AddArrayToObject(json, "observed_s");
    cJSON *gains = cJSON_AddArrayToObject(json, "gain_db");
    cJSON *calibrations = cJSON_AddArrayToObject(json, "calibration_db");
    for (uint32_t i = 0; i < band->count; i++) {
        text_append_rounded(power, band->rows[i].power_db, 1e2);
        text_append_rounded(peak, band->rows[i].peak_db, 1e2);
        text_append_rounded(occupancy, band->rows[i].occupancy, 1e6);
        text_append_rounded(duty, band->rows[i].duty, 1e6);
        text_append_rounded(observed, band->rows[i].observed_s, 1e3);
        text_append_rounded(gains, band->rows[i].gain.gain_db, 1e3);
        text_append_rounded(calibrations, band->rows[i].gain.calibration_db, 1e3);
    }
    return text_from_json(json);
}

GBytes *series_csv(const struct history_band *band)
{
    g_autofree char *unit = g_ascii_strdown(band->unit, -1);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    const char *bound = band_bound_name(band->doubts);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "time,duration_s,power_%s,peak_%s,occupancy,duty,bound\n", unit, unit);
    for (uint32_t i = 0; i < band->count; i++) {
        const struct history_band_row *row = &band->rows[i];
        if (isnan(row->duty))
            continue;
        text_append_time(text, utc, band->from_s + i * band->row_s, "%FT%TZ");
        g_string_append_printf(text, ",%" G_GINT64_FORMAT ",%.2f,%.2f,%.6f,%.6f,%s\n", band->row_s,
                               row->power_db, row->peak_db, row->occupancy, row->duty,
                               bound ? bound : "");
    }
    return g_string_free_to_bytes(text);
}

static cJSON *tuning_json(const struct history_tuning *tuning)
{
    const struct history_grid *grid = &tuning->grid;
    double start_hz = grid->bins.start_hz - grid->bins.bin_hz / 2;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "from", (double)tuning->from_s);
    cJSON_AddNumberToObject(json, "to", (double)tuning->to_s);
    cJSON_AddNumberToObject(json, "start_hz", start_hz);
    cJSON_AddNumberToObject(json, "stop_hz", start_hz + grid->bins.count * grid->bins.bin_hz);
    cJSON_AddNumberToObject(json, "bin_hz", grid->bins.bin_hz);
    cJSON_AddNumberToObject(json, "noise_bandwidth_hz",
                            grid->is_imported ? NAN : grid->noise_bandwidth_hz);
    cJSON_AddStringToObject(json, "unit", history_unit(grid->is_imported));
    cJSON_AddNumberToObject(json, "gain_db", grid->gain_db);
    cJSON_AddNumberToObject(json, "calibration_db", grid->calibration_db);
    return json;
}

GBytes *series_tunings_json(const GArray *tunings)
{
    cJSON *json = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(json, "tunings");
    for (guint i = 0; i < tunings->len; i++)
        cJSON_AddItemToArray(list, tuning_json(&g_array_index(tunings, struct history_tuning, i)));
    return text_from_json(json);
}

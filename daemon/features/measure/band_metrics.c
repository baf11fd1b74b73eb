#include "features/measure/band_metrics.h"

#include "base/clock.h"
#include "base/level.h"
#include "features/measure/band_meter.h"
#include "features/measure/measure.h"
#include "settings/lists.h"

enum {
    MAX_BANDS = 256
};

struct named_meter {
    struct band_meter meter;
    char name[];
};

const struct metric band_metric_rows[] = {
    {"band_measured", "1 while the receiver sees the whole band.", {"band"}},
    {"band_power_dbfs", "Channel power, averaged over the last 10 s.", {"band"}},
    {"band_max_power_dbfs", "Highest channel power of a frame in the last 60 s.", {"band"}},
    {"band_power_dbm", "Channel power over the last 10 s, where calibrated.", {"band"}},
    {"band_gain_db", "The gain at which those were measured, where known.", {"band"}},
    {0},
};

static bool read_band(const cJSON *given, cJSON *band, struct error *err)
{
    static const char *const fields[] = {"name", "start_hz", "stop_hz", "receiver", NULL};
    return list_check_fields(given, fields, err) && list_copy_name(given, band, err) &&
           list_copy_range(given, band, err) && list_copy_receiver(given, band, err);
}

cJSON *band_metrics_read(const cJSON *given, const char *name, struct error *err)
{
    return list_read_unique(given, read_band, MAX_BANDS, name, err);
}

static const cJSON *field(const cJSON *band, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(band, key);
}

/* A band that has not changed keeps its readings. `old` may be NULL. */
static struct named_meter *meter_for(const cJSON *band, const GPtrArray *old)
{
    const char *name = field(band, "name")->valuestring;
    struct named_meter *named = g_malloc0(sizeof *named + strlen(name) + 1);
    g_stpcpy(named->name, name);
    struct frequency_range range = {field(band, "start_hz")->valuedouble,
                                    field(band, "stop_hz")->valuedouble};
    named->meter.range = range;
    for (guint i = 0; old && i < old->len; i++) {
        const struct band_meter *kept = &((struct named_meter *)old->pdata[i])->meter;
        if (kept->range.start_hz == range.start_hz && kept->range.stop_hz == range.stop_hz)
            named->meter = *kept;
    }
    return named;
}

void band_metrics_update(struct band_metrics *bands)
{
    const struct measure_settings *settings =
        receiver_settings_of(dispatcher_settings(bands->dispatcher), &measure_setting_group);
    g_autoptr(GPtrArray) old = bands->meters;
    bands->meters = g_ptr_array_new_with_free_func(g_free);
    for (const cJSON *band = settings->bands->child; band; band = band->next) {
        const char *only = cJSON_GetStringValue(field(band, "receiver"));
        if (!only || g_str_equal(only, dispatcher_id(bands->dispatcher)))
            g_ptr_array_add(bands->meters, meter_for(band, old));
    }
}

void band_metrics_add_frame(struct band_metrics *bands, const struct frame *frame)
{
    const GPtrArray *meters = bands->meters;
    double now_s = clock_monotonic_s();
    for (guint i = 0; i < meters->len; i++)
        band_meter_add(&((struct named_meter *)meters->pdata[i])->meter, frame, now_s);
}

void band_metrics_clear(struct band_metrics *bands)
{
    g_clear_pointer(&bands->meters, g_ptr_array_unref);
}

void band_metrics_report(const struct band_metrics *bands, struct prometheus *out)
{
    if (receiver_is_archive(dispatcher_receiver(bands->dispatcher)))
        return;
    for (guint i = 0; i < bands->meters->len; i++) {
        const struct named_meter *band = bands->meters->pdata[i];
        struct band_reading reading;
        bool is_measured = band_meter_read(&band->meter, clock_monotonic_s(), &reading);
        prometheus_add_labelled(out, "band_measured", is_measured, band->name, NULL);
        if (!is_measured)
            continue;
        double mean_dbfs = level_dbfs(reading.mean_power);
        prometheus_add_labelled(out, "band_power_dbfs", mean_dbfs, band->name, NULL);
        prometheus_add_labelled(out, "band_max_power_dbfs", level_dbfs(reading.max_power),
                                band->name, NULL);
        if (!isnan(band->meter.gain_db))
            prometheus_add_labelled(out, "band_gain_db", band->meter.gain_db, band->name, NULL);
        if (!isnan(band->meter.calibration_db))
            prometheus_add_labelled(out, "band_power_dbm", mean_dbfs + band->meter.calibration_db,
                                    band->name, NULL);
    }
}

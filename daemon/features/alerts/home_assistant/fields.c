#include "features/alerts/home_assistant/fields.h"

#include <glib.h>
#include <string.h>

#define NOW "measurement"
#define TOTAL "total_increasing"

/* The first match counts. Each unit is one that Home Assistant allows for the class. */
static const struct {
    const char *start, *end; /* of the name; the end gives the unit */
    const char *device_class, *unit, *state_class;
} numbers[] = {
    {"", "_C", "temperature", "°C", NOW},
    {"", "_F", "temperature", "°F", NOW},
    {"humidity", "", "humidity", "%", NOW},
    {"moisture", "", "moisture", "%", NOW},
    {"", "_hPa", "pressure", "hPa", NOW},
    {"", "_kPa", "pressure", "kPa", NOW},
    {"", "_PSI", "pressure", "psi", NOW},
    {"", "_psi", "pressure", "psi", NOW},
    {"", "_bar", "pressure", "bar", NOW},
    {"wind", "_m_s", "wind_speed", "m/s", NOW},
    {"wind", "_km_h", "wind_speed", "km/h", NOW},
    {"wind", "_mi_h", "wind_speed", "mph", NOW},
    {"", "_deg", NULL, "°", NULL}, /* a mean of angles would be wrong */
    {"rain", "_mm_h", "precipitation_intensity", "mm/h", NOW},
    {"rain", "_in_h", "precipitation_intensity", "in/h", NOW},
    {"rain", "_mm", "precipitation", "mm", TOTAL},
    {"rain", "_in", "precipitation", "in", TOTAL},
    {"", "_mV", "voltage", "mV", NOW},
    {"", "_V", "voltage", "V", NOW},
    {"", "_A", "current", "A", NOW},
    {"", "_W", "power", "W", NOW},
    {"energy", "_kWh", "energy", "kWh", TOTAL},
    {"total", "_kWh", "energy", "kWh", TOTAL},
    {"cumulative", "_kWh", "energy", "kWh", TOTAL},
    {"", "_lux", "illuminance", "lx", NOW},
    {"", "_klx", NULL, "klx", NOW},
    {"co2", "_ppm", "carbon_dioxide", "ppm", NOW},
    {"pm2_5", "_ug_m3", "pm25", "µg/m³", NOW},
    {"pm10", "_ug_m3", "pm10", "µg/m³", NOW},
    {"", "_ug_m3", NULL, "µg/m³", NOW},
    {"", "_cm", "distance", "cm", NOW},
    {"", "_km", "distance", "km", NOW},
    {"volume", "_gal", "water", "gal", TOTAL},
    {"volume", "_m3", "water", "m³", TOTAL},
    {"strike_count", "", NULL, NULL, TOTAL},
    {"consumption", "", NULL, NULL, TOTAL},
};

static const char *const switches[][2] = {
    {"battery_ok", "battery"}, {"contact_open", "opening"}, {"reed_open", "opening"},
    {"opened", "opening"},     {"closed", "opening"},       {"tamper", "tamper"},
    {"alarm", "safety"},       {"motion", "motion"},        {"leak_detected", "moisture"},
};

/* What a remote or a contact says, and readings that have no unit. */
static const char *const plain[] = {"state", "event", "button",   "cmd", "command",
                                    "uv",    "uvi",   "uv_index", NULL};

static bool find_number(const char *name, struct field_kind *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_str_has_prefix(name, numbers[i].start) && g_str_has_suffix(name, numbers[i].end)) {
            *kind = (struct field_kind){numbers[i].device_class, numbers[i].unit,
                                        numbers[i].state_class,
                                        .unit_length = (int)strlen(numbers[i].end)};
            return true;
        }
    return false;
}

bool field_kind_of(const cJSON *field, struct field_kind *kind)
{
    *kind = (struct field_kind){0};
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        if (!cJSON_IsString(field) && g_str_equal(field->string, switches[i][0])) {
            *kind = (struct field_kind){switches[i][1], .is_binary = true};
            if (g_str_equal(field->string, "battery_ok"))
                kind->label = "Battery";
            else if (g_str_equal(field->string, "closed"))
                kind->label = "Contact";
            return true;
        }
    return g_strv_contains(plain, field->string) ||
           (cJSON_IsNumber(field) && find_number(field->string, kind));
}

bool field_is_metadata(const char *name)
{
    return g_strv_contains((const char *[]){"decoder", "protocol", "model", "id", "channel", "mic",
                                            "sequence_num", "message_type", NULL},
                           name);
}

/* A battery's sensor is on when that is low, and battery_ok may be a level from 0 to 1. */
bool field_is_on(const cJSON *field)
{
    double value = cJSON_IsNumber(field) ? field->valuedouble : cJSON_IsTrue(field);
    if (g_str_equal(field->string, "battery_ok"))
        return value < 0.2;
    return (value != 0) != g_str_equal(field->string, "closed");
}

char *field_label(const char *name, const struct field_kind *kind)
{
    if (kind->label)
        return g_strdup(kind->label);
    char *label = g_strdelimit(g_strndup(name, strlen(name) - (size_t)kind->unit_length), "_", ' ');
    label[0] = g_ascii_toupper(label[0]);
    return label;
}

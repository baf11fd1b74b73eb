#include "features/events/identify/findings.h"

#include <glib.h>
#include <math.h>
#include <string.h>

const char *const modulation_names[] = {"",   "unknown", "ook",     "fsk",   "psk", "am",
                                        "fm", "chirp",   "carrier", "noise", NULL};
const char *const coding_names[] = {"", "pwm", "ppm", "manchester", "nrz", NULL};

static int find_name(const char *const *names, const char *name)
{
    for (int i = 1; name && names[i]; i++)
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return i;
    return 0;
}

enum modulation_kind modulation_from_name(const char *name)
{
    return find_name(modulation_names, name);
}

enum coding coding_from_name(const char *name)
{
    return find_name(coding_names, name);
}

static void add_text(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToObject(object, key, *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_number(cJSON *object, const char *key, double value, double steps_per_unit)
{
    cJSON_AddItemToObject(
        object, key,
        value == 0 ? cJSON_CreateNull()
                   : cJSON_CreateNumber(round(value * steps_per_unit) / steps_per_unit + 0.0));
}

static void add_widths(cJSON *object, const char *key, const float *widths_s, int count)
{
    cJSON *list = count ? cJSON_CreateArray() : cJSON_CreateNull();
    for (int i = 0; i < count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateNumber(round(widths_s[i] * 1e7) / 1e7));
    cJSON_AddItemToObject(object, key, list);
}

void findings_add_to_json(const struct findings *findings, cJSON *object)
{
    add_text(object, "modulation", modulation_names[findings->modulation]);
    add_text(object, "coding", coding_names[findings->coding]);
    add_number(object, "symbol_rate_hz", findings->symbol_rate_hz, 10);
    add_number(object, "deviation_hz", findings->deviation_hz, 1);
    add_number(object, "levels", findings->levels, 1);
    add_number(object, "carrier_hz", findings->carrier_hz, 1);
    add_widths(object, "pulse_widths_s", findings->pulse_widths_s, findings->pulse_width_count);
    add_widths(object, "gap_widths_s", findings->gap_widths_s, findings->gap_width_count);
    add_text(object, "rtl_433_flex", findings->flex);
}

static const char *read_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

static double number_within(const cJSON *item, double low, double high)
{
    double value = cJSON_GetNumberValue(item);
    return value >= low && value <= high ? value : 0;
}

static double read_number(const cJSON *object, const char *key, double low, double high)
{
    return number_within(cJSON_GetObjectItemCaseSensitive(object, key), low, high);
}

static uint8_t read_widths(const cJSON *object, const char *key, float *widths_s)
{
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(object, key);
    uint8_t count = 0;
    for (const cJSON *item = cJSON_IsArray(list) ? list->child : NULL;
         item && count < FINDINGS_MAX_WIDTHS; item = item->next) {
        widths_s[count] = (float)number_within(item, 0, 1e3);
        count += widths_s[count] > 0;
    }
    return count;
}

struct findings findings_from_json(const cJSON *object)
{
    struct findings findings = {
        .modulation = modulation_from_name(read_text(object, "modulation")),
        .coding = coding_from_name(read_text(object, "coding")),
        .symbol_rate_hz = read_number(object, "symbol_rate_hz", 0, 1e12),
        .deviation_hz = read_number(object, "deviation_hz", 0, 1e12),
        .levels = (uint8_t)read_number(object, "levels", 0, UINT8_MAX),
        .carrier_hz = read_number(object, "carrier_hz", -1e12, 1e12),
    };
    findings.pulse_width_count = read_widths(object, "pulse_widths_s", findings.pulse_widths_s);
    findings.gap_width_count = read_widths(object, "gap_widths_s", findings.gap_widths_s);
    /* Users paste it into a shell, so it may hold nothing that a shell would act on. */
    const char *flex = read_text(object, "rtl_433_flex");
    if (flex && strlen(flex) < sizeof findings.flex &&
        flex[strspn(flex, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "=,._")] == '\0')
        g_strlcpy(findings.flex, flex, sizeof findings.flex);
    return findings;
}

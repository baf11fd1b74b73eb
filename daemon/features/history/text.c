#include "features/history/text.h"

#include <math.h>
#include <string.h>

static bool refuse_zone(const char *name, struct error *err)
{
    return error_set(err, ERROR_INVALID,
                     "tz: \"%.60s\" is no time zone such as UTC, Europe/Berlin or +02:00", name);
}

bool text_read_zone(const char *text, char name[ZONE_NAME_BYTES], struct error *err)
{
    /* GLib would read UTC+2 as POSIX does, as two hours behind. */
    bool is_from_utc =
        g_ascii_strncasecmp(text, "UTC", 3) == 0 || g_ascii_strncasecmp(text, "GMT", 3) == 0;
    size_t length =
        g_strlcpy(name, is_from_utc ? (text[3] ? text + 3 : "UTC") : text, ZONE_NAME_BYTES);
    if (name[0] == ' ') /* a query turns an unescaped plus into a space */
        name[0] = '+';
    /* In the zone database, files that are not zones start with a small letter. */
    return (strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/_+-:") == length &&
            strchr(G_CSET_A_2_Z "+-", name[0])) ||
           refuse_zone(text, err);
}

GTimeZone *text_open_zone(const char *name, struct error *err)
{
    GTimeZone *zone = *name ? g_time_zone_new_identifier(name) : g_time_zone_new_local();
    if (!zone)
        refuse_zone(name, err);
    return zone;
}

void text_append_time(GString *text, GTimeZone *zone, int64_t time_s, const char *format)
{
    const int64_t first_s = -62135596800 + 86400, last_s = 253402300799 - 86400;
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(CLAMP(time_s, first_s, last_s));
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
    g_autofree char *formatted = g_date_time_format(local, format);
    g_string_append(text, formatted);
}

void text_append_level(GString *text, float level_db)
{
    char digits[16], *first = digits + sizeof digits;
    long hundredths = lrintf(fabsf(level_db) * 100);
    for (long left = hundredths, place = 0; left > 0 || place < 3; left /= 10, place++) {
        if (place == 2)
            *--first = '.';
        *--first = (char)('0' + left % 10);
    }
    if (level_db < 0 && hundredths > 0)
        *--first = '-';
    g_string_append_len(text, first, digits + sizeof digits - first);
}

void text_append_rounded(cJSON *array, double value, double scale)
{
    cJSON_AddItemToArray(array, cJSON_CreateNumber(round(value * scale) / scale));
}

GString *text_open_json(cJSON *json)
{
    char *printed = cJSON_PrintUnformatted(json);
    if (!printed)
        g_error("out of memory for JSON");
    GString *text = g_string_new_len(printed, (gssize)strlen(printed) - 1);
    cJSON_free(printed);
    cJSON_Delete(json);
    return text;
}

GBytes *text_from_json(cJSON *json)
{
    return g_string_free_to_bytes(g_string_append_c(text_open_json(json), '}'));
}

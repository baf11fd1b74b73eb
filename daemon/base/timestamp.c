#include "base/timestamp.h"

#include <math.h>

#include "base/quantity.h"

static const double first_s = -62135596800, last_s = 253402300799;

/* The one spelling that GLib takes, or NULL. A query turns the plus of a zone into a space. */
static char *normal_date(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new("^\\s*(\\d{4}-\\d\\d-\\d\\d)"
                                          "(?:[T ](\\d\\d:\\d\\d)(:\\d\\d(?:[.,]\\d+)?)?)?"
                                          "(?: ?(Z|UTC)| ?([-+ ])(\\d\\d:?\\d\\d))?\\s*$",
                                          G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    guint count = g_strv_length(parts);
    const char *clock = count > 2 && *parts[2] ? parts[2] : "00:00";
    const char *seconds = count > 3 && *parts[3] ? parts[3] : ":00";
    const char *sign = count > 6 ? (*parts[5] == '-' ? "-" : "+") : count > 4 ? "Z" : "";
    return g_strconcat(parts[1], "T", clock, seconds, sign, count > 6 ? parts[6] : "", NULL);
}

bool timestamp_parse(const char *text, double *time_s, struct error *err)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return timestamp_parse_in(text, utc, time_s, err);
}

bool timestamp_parse_in(const char *text, GTimeZone *zone, double *time_s, struct error *err)
{
    g_autofree char *normal = normal_date(text);
    g_autoptr(GDateTime) date = normal ? g_date_time_new_from_iso8601(normal, zone) : NULL;
    if (date) {
        *time_s = (double)g_date_time_to_unix(date) + g_date_time_get_microsecond(date) / 1e6;
        return true;
    }
    if (!quantity_parse_number(text, NULL, time_s, err))
        return error_set(err, ERROR_INVALID,
                         "\"%.60s\" is neither seconds since 1970 nor a time such as "
                         "2026-12-25T19:30:00Z",
                         text);
    return (*time_s >= first_s && *time_s <= last_s) ||
           error_set(err, ERROR_INVALID,
                     "\"%.60s\" is outside the years 1 to 9999; give seconds, not milliseconds",
                     text);
}

struct timestamp_text timestamp_format(double time_s)
{
    double held_s = fmin(fmax(time_s, first_s), last_s);
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc((gint64)floor(held_s));
    g_autoptr(GDateTime) date = g_date_time_add(second, llround((held_s - floor(held_s)) * 1e6));
    g_autofree char *text = g_date_time_format(date, "%m-%dT%H:%M:%S.%fZ");
    struct timestamp_text result;
    g_snprintf(result.text, sizeof result.text, "%04d-%s", g_date_time_get_year(date), text);
    return result;
}

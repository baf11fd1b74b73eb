#include "features/history/powerlog/local_time.h"

#include <glib.h>
#include <math.h>
#include <time.h>

static const double day_s = 86400;
/* A clock that is being set may step back this far. */
static const double correction_s = 60;

static bool is_known(const char *name)
{
    /* GLib also takes a bare offset. */
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(name + (name[0] == ':'));
    return zone && name[0] != '+' && name[0] != '-';
}

bool local_time_init(struct local_time *zone, struct error *err)
{
    *zone = (struct local_time){.last_s = NAN};
    tzset();
    const char *name = g_getenv("TZ");
    return !name || !*name || is_known(name) ||
           error_set(err, ERROR_USAGE,
                     "TZ: \"%.80s\" is not a time zone such as Europe/Berlin or UTC", name);
}

static double offset_at(double time_s)
{
    struct tm local = {0};
    localtime_r(&(time_t){(time_t)floor(time_s)}, &local);
    return (double)local.tm_gmtoff;
}

static double choose_pass(struct local_time *zone, double first_s, double second_s)
{
    double expected_s = zone->last_s + zone->interval_s;
    bool is_second = first_s < zone->last_s - correction_s ||
                     fabs(second_s - expected_s) < fabs(first_s - expected_s);
    zone->is_ambiguous = isnan(zone->last_s) || (zone->is_ambiguous && !is_second);
    return is_second ? second_s : first_s;
}

static bool refuse_skipped(double wall_s, struct error *err)
{
    char text[32];
    strftime(text, sizeof text, "%F %T", gmtime_r(&(time_t){(time_t)wall_s}, &(struct tm){0}));
    return error_set(
        err, ERROR_INVALID,
        "clocks in this time zone skipped %s; set TZ to the zone in which the log was written",
        text);
}

bool local_time_to_utc(struct local_time *zone, double wall_s, double *time_s, struct error *err)
{
    double before_s = offset_at(wall_s - day_s), after_s = offset_at(wall_s + day_s);
    bool fits_before = before_s == after_s || offset_at(wall_s - before_s) == before_s;
    bool fits_after = before_s != after_s && offset_at(wall_s - after_s) == after_s;
    if (!fits_before && !fits_after)
        return refuse_skipped(wall_s, err);
    if (fits_before && fits_after)
        *time_s = choose_pass(zone, wall_s - before_s, wall_s - after_s);
    else
        *time_s = wall_s - (fits_before ? before_s : after_s);
    zone->interval_s = fmax(*time_s - zone->last_s, 0);
    zone->last_s = *time_s;
    return true;
}

#include "features/emitters/grouping/activity.h"

#include <math.h>
#include <string.h>

static const double hour_s = 3600, day_s = 86400;

static unsigned hour_of(double time_s)
{
    return (unsigned)((time_s - floor(time_s / day_s) * day_s) / hour_s) % 24;
}

static void add_day(struct activity *activity, struct activity_day added)
{
    struct activity_day *days = activity->days;
    unsigned at = activity->day_count;
    while (at > 0 && days[at - 1].day > added.day)
        at--;
    if (at > 0 && days[at - 1].day == added.day) {
        struct activity_day *day = &days[at - 1];
        day->count = fmax(day->count + added.count, 0);
        day->weight += added.weight;
        if (day->weight > 0)
            day->level_db += (added.level_db - day->level_db) * added.weight / day->weight;
        else
            memmove(day, day + 1, (activity->day_count-- - at) * sizeof *day);
    } else if (added.weight > 0 && activity->day_count < ACTIVITY_DAYS) {
        memmove(&days[at + 1], &days[at], (activity->day_count++ - at) * sizeof *days);
        days[at] = added;
    } else if (added.weight > 0 && at > 0) {
        memmove(days, days + 1, (at - 1) * sizeof *days);
        days[at - 1] = added;
    }
}

void activity_count(struct activity *activity, double time_s, double count, double level_db)
{
    double *hour = &activity->hours[hour_of(time_s)];
    *hour = fmax(*hour + count, 0);
    add_day(activity, (struct activity_day){floor(time_s / day_s), count, level_db, count});
}

void activity_add_minutes(struct activity *activity, double time_s, double duration_s,
                          double level_db, double spells)
{
    double end_s = time_s + duration_s;
    while (time_s < end_s) {
        double until_s = fmin((floor(time_s / hour_s) + 1) * hour_s, end_s);
        double minutes = (until_s - time_s) / 60;
        activity->hours[hour_of(time_s)] += minutes;
        add_day(activity, (struct activity_day){floor(time_s / day_s), spells, level_db, minutes});
        spells = 0;
        time_s = until_s;
    }
}

void activity_merge(struct activity *activity, const struct activity *other)
{
    for (unsigned i = 0; i < 24; i++)
        activity->hours[i] = fmax(activity->hours[i] + other->hours[i], 0);
    for (unsigned i = 0; i < other->day_count; i++)
        add_day(activity, other->days[i]);
}

void activity_scale(struct activity *activity, double factor)
{
    for (unsigned i = 0; i < 24; i++)
        activity->hours[i] *= factor;
    for (unsigned i = 0; i < activity->day_count; i++) {
        activity->days[i].count *= factor;
        activity->days[i].weight *= factor;
    }
}

void activity_shift_levels(struct activity *activity, double shift_db)
{
    for (unsigned i = 0; i < activity->day_count; i++)
        activity->days[i].level_db += shift_db;
}

double activity_trend_db(const struct activity *activity)
{
    if (activity->day_count < 2)
        return NAN;
    unsigned before = activity->day_count - 1;
    double sum_db = 0;
    for (unsigned i = 0; i < before; i++)
        sum_db += activity->days[i].level_db;
    return activity->days[before].level_db - sum_db / before;
}

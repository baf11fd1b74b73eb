/* How often an emitter was heard, and how well, by hour of the day and by day. Plain data. */
#pragma once

enum {
    ACTIVITY_DAYS = 30,
};

struct activity_day {
    double day; /* since 1970, in UTC */
    double count;
    double level_db, weight; /* the mean of so many levels, each less its gain */
};

struct activity {
    double hours[24];
    struct activity_day days[ACTIVITY_DAYS]; /* the latest on which it was heard, ascending */
    unsigned day_count;
};

/* Adds one transmission, or takes it away with a `count` of -1. */
void activity_count(struct activity *activity, double time_s, double count, double level_db);
/* Adds a stretch of a continuous signal, as minutes. */
void activity_add_minutes(struct activity *activity, double time_s, double duration_s,
                          double level_db, double spells);
void activity_merge(struct activity *activity, const struct activity *other);
void activity_scale(struct activity *activity, double factor);
void activity_shift_levels(struct activity *activity, double shift_db);
/* The level of the last day less that of the days before; NAN with only one day. */
double activity_trend_db(const struct activity *activity);

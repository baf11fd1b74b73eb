/* The figures of a report on one band and period. Any thread; collecting blocks on the disk. */
#pragma once

#include <cJSON.h>

#include "features/history/search/search.h"
#include "features/history/store/band.h"
#include "features/history/store/tunings.h"

enum {
    REPORT_MAX_DAYS = 3660,
    REPORT_MAX_CHANNELS = 256,
};

struct report_request {
    struct history_period period;
    struct frequency_range range;
    double channel_hz; /* NAN to have one chosen */
    double min_rise_db, min_duration_s;
};

/* Everything is borrowed, and all but `receiver` may be NULL. */
struct report_site {
    const char *title, *receiver, *radio, *name;
    double latitude, longitude; /* NAN if unknown */
    bool is_remote;
};

struct interval {
    double from_s, to_s;
};

/* One date of the report's time zone. */
struct report_day {
    struct interval time;
    unsigned episodes;                  /* that began on it */
    float episode_s[24], watched_s[24]; /* by the hour on the clock */
};

struct report_channel {
    struct frequency_range band;
    double duty;     /* NAN if it was never received */
    unsigned doubts; /* band_doubt bits */
    double peak_db;
};

struct report {
    struct report_site site;
    GTimeZone *zone; /* borrowed */
    double made_s, min_rise_db, min_duration_s;
    struct interval period;
    struct frequency_range band; /* NAN if nothing is stored and none was asked for */
    const char *unit;

    GArray *tunings;            /* history_tuning that reach into the band, oldest first */
    GArray *watched;            /* interval, in order */
    double brief_gaps_s;        /* within those, shorter than the rows that were read */
    double partly_watched_s;    /* within those, by a tuning that lacks over a tenth of the band */
    struct search_result found; /* cut to the band and period */
    GArray *days;               /* report_day */
    GArray *channels;           /* report_channel */
    struct history_band power;
    struct history_view waterfall;
    GArray *notes;   /* note */
    cJSON *emitters; /* as the inventory lists them; set by the caller, and freed with the rest */
};

/* `report` has its site, zone and time, and is otherwise zeroed. The caller clears it, also after a
 * failure. */
bool report_collect(const struct history_source *source, const struct report_request *request,
                    struct report *report, struct error *err);
void report_clear(struct report *report);

/* What turns the episode's levels into dBm, or NAN. */
double report_calibration_db(const struct report *report, const struct episode *episode);
/* The longest `count` episodes, in order of time. The caller owns the array, which borrows them. */
GPtrArray *report_longest_episodes(const struct report *report, guint count);
/* The times at which the band was not watched. The caller owns the array of interval. */
GArray *report_gaps(const struct report *report);

struct report_totals {
    double watched_s, episode_s; /* episodes that overlap count once */
    double minutes_per_day;      /* of watched time; NAN if there is none */
};

struct report_totals report_totals(const struct report *report);

static inline double report_sum_hours(const float hours_s[24])
{
    double sum_s = 0;
    for (int hour = 0; hour < 24; hour++)
        sum_s += hours_s[hour];
    return sum_s;
}

/* Both give their result to the caller. */
GBytes *report_json(const struct report *report);
GBytes *report_html(const struct report *report, struct error *err);

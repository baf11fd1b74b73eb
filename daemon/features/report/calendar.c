#include "features/report/calendar.h"

#include <math.h>

enum {
    HOUR_S = 3600,
    DAY_S = 86400,
    /* Every zone's offset, and every change of one, keeps to this. */
    QUARTER_S = 900,
};

static int compare_starts(const void *a, const void *b)
{
    const struct interval *first = a, *second = b;
    return (first->from_s > second->from_s) - (first->from_s < second->from_s);
}

void intervals_join(GArray *intervals, double gap_s)
{
    g_array_sort(intervals, compare_starts);
    struct interval *all = (struct interval *)intervals->data;
    guint count = 0;
    for (guint i = 0; i < intervals->len; i++) {
        if (count > 0 && all[i].from_s <= all[count - 1].to_s + gap_s)
            all[count - 1].to_s = fmax(all[count - 1].to_s, all[i].to_s);
        else
            all[count++] = all[i];
    }
    g_array_set_size(intervals, count);
}

/* Walks through joined intervals, for stretches that come in order. */
struct cursor {
    const GArray *intervals;
    guint next;
};

static float overlap_s(struct cursor *cursor, struct interval stretch)
{
    const struct interval *all = (const struct interval *)cursor->intervals->data;
    while (cursor->next < cursor->intervals->len && all[cursor->next].to_s <= stretch.from_s)
        cursor->next++;
    double sum_s = 0;
    for (guint i = cursor->next; i < cursor->intervals->len && all[i].from_s < stretch.to_s; i++)
        sum_s += fmin(all[i].to_s, stretch.to_s) - fmax(all[i].from_s, stretch.from_s);
    return (float)sum_s;
}

GArray *calendar_count(const struct report *report)
{
    const GArray *found = report->found.episodes;
    const struct episode *episodes = (const struct episode *)found->data;
    g_autoptr(GArray) busy = g_array_new(false, false, sizeof(struct interval));
    for (const struct episode *each = episodes; found->len && each < episodes + found->len; each++)
        g_array_append_vals(busy, &(struct interval){each->time_s, each->time_s + each->duration_s},
                            1);
    intervals_join(busy, 0);

    GArray *days = g_array_new(false, true, sizeof(struct report_day));
    struct cursor in_busy = {busy, 0}, in_watched = {report->watched, 0};
    int64_t date = INT64_MIN;
    guint next = 0;
    for (int64_t time_s = history_divide((int64_t)report->period.from_s, QUARTER_S) * QUARTER_S;
         (double)time_s < report->period.to_s && report->period.from_s < report->period.to_s;
         time_s += QUARTER_S) {
        int zone_interval = g_time_zone_find_interval(report->zone, G_TIME_TYPE_UNIVERSAL, time_s);
        int64_t local_s = time_s + g_time_zone_get_offset(report->zone, zone_interval);
        int64_t local_date = history_divide(local_s, DAY_S);
        struct interval quarter = {(double)time_s, (double)(time_s + QUARTER_S)};
        if (local_date > date)
            g_array_append_vals(days, &(struct report_day){.time = quarter}, 1);
        date = MAX(date, local_date);
        struct report_day *day = &g_array_index(days, struct report_day, days->len - 1);
        int64_t hour = (local_s - local_date * DAY_S) / HOUR_S;
        day->time.to_s = quarter.to_s;
        day->episode_s[hour] += overlap_s(&in_busy, quarter);
        day->watched_s[hour] += overlap_s(&in_watched, quarter);
        for (; next < found->len && episodes[next].time_s < quarter.to_s; next++)
            day->episodes++;
    }
    return days;
}

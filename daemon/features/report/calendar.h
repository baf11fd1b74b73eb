/* Sums a report's episodes and watched time by date and hour. Any thread. */
#pragma once

#include "features/report/report.h"

/* Sorts an array of interval, and joins those that are at most `gap_s` apart. */
void intervals_join(GArray *intervals, double gap_s);

/* From its period, zone, episodes and watched times. The caller owns the array of report_day. */
GArray *calendar_count(const struct report *report);

/* Appends a report's charts as SVG, which prints sharply. Any thread. */
#pragma once

#include "features/report/report.h"

/* The minutes with an episode, by hour of the day and date. */
void chart_hours(GString *out, const struct report *report);
/* The minutes with an episode on each date. */
void chart_days(GString *out, const struct report *report);
/* The band's power against time. Returns the gain that it is referred to, or NAN. */
double chart_power(GString *out, const struct report *report);

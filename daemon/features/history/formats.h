/* A view of the history in each of the route's formats. Any thread. The caller owns each result. */
#pragma once

#include "base/error.h"
#include "features/history/store/view.h"

/* Names by history_trace, NULL-terminated. */
extern const char *const format_trace_names[];

GBytes *format_json(const struct history_view *view, enum history_trace trace);
GBytes *format_csv(const struct history_view *view, GTimeZone *zone);
GBytes *format_binary(const struct history_view *view, enum history_trace trace);
GBytes *format_png(const struct history_view *view, enum history_trace trace, const char *id,
                   GTimeZone *zone, struct error *err);

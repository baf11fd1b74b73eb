/* Appends a report's lists as HTML, each with its heading and explanation. Any thread. */
#pragma once

#include "features/report/report.h"

void table_settings(GString *out, const struct report *report);
void table_notes(GString *out, const struct report *report);
void table_episodes(GString *out, const struct report *report);
void table_channels(GString *out, const struct report *report);
void table_emitters(GString *out, const struct report *report);
void table_gaps(GString *out, const struct report *report);

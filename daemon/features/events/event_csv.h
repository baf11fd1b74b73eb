/* Events as CSV, with the names and values of their JSON. Any thread.
 *
 * Null is an empty cell, and a list is JSON. No cell is one that a spreadsheet would take for a
 * formula, even where it splits at semicolons. */
#pragma once

#include <cJSON.h>
#include <glib.h>

void event_csv_add_header(GString *text);
void event_csv_add_row(GString *text, const cJSON *event);

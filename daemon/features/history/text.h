/* Levels and times in replies. Any thread. */
#pragma once

#include <cJSON.h>
#include <glib.h>

#include "base/error.h"

enum {
    ZONE_NAME_BYTES = 64
};

/* Copies a name such as Europe/Berlin, UTC or +02:00, and refuses what could be a path. */
bool text_read_zone(const char *text, char name[ZONE_NAME_BYTES], struct error *err);
/* An empty name is the daemon's own zone. Blocks on the disk. The caller owns the result. */
GTimeZone *text_open_zone(const char *name, struct error *err);
/* `format` is as for g_date_time_format. */
void text_append_time(GString *text, GTimeZone *zone, int64_t time_s, const char *format);

/* With two decimals. The level is finite. Much quicker than printf. */
void text_append_level(GString *text, float level_db);

/* Rounded to a multiple of 1 / `scale`; NAN becomes null. */
void text_append_rounded(cJSON *array, double value, double scale);

/* Both take their argument. The caller owns the result. */
GBytes *text_from_json(cJSON *json);
/* Without its closing brace, so that more can follow. */
GString *text_open_json(cJSON *json);

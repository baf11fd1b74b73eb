/* The levels of a site's frame, as docs/sites.md describes them. The stream's packing would take
 * twice the room on a crowded band, since it follows the noise floor and codes each trace alone.
 * Any thread. */
#pragma once

#include <glib.h>

#include "base/frame.h"

#define LEVELS_FINE_STEP_DB 0.25
#define LEVELS_COARSE_STEP_DB 0.5 /* also that of the peak */

/* Appends them to `output`. `step_db` is the mean's, and one of those two. */
void levels_pack(const struct frame *frame, double step_db, GByteArray *output);
/* Fills the frame's traces from bytes that are not trusted. Returns false if they are damaged. */
bool levels_unpack(const uint8_t *bytes, size_t size, double step_db, struct frame *frame);

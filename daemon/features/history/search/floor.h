/* The noise floor through time, relative to its usual level, in a few broad segments of the band.
 * It follows day and night and changes of gain, but not a rise that comes and goes (plateaus.h).
 * One thread for each instance. */
#pragma once

#include "features/history/search/rows.h"

enum {
    FLOOR_MAX_SEGMENTS = 16
};

struct floor_track;

/* A lasting change of the whole band's level. */
struct level_step {
    double time_s, step_db;
};

/* The most rows that it takes. */
uint32_t floor_track_capacity(const struct bins *columns);
/* The caller owns the result. */
struct floor_track *floor_track_create(const struct bins *columns);
void floor_track_destroy(struct floor_track *track);

/* First all rows, of which there must be two; then this; then the rest. */
void floor_track_add(struct floor_track *track, const struct search_row *row);
/* Appends to an array of level_step. */
void floor_track_finish(struct floor_track *track, GArray *steps);

/* The columns of a segment share their floor. Returns the end of the one that holds this column. */
uint32_t floor_track_segment_end(const struct floor_track *track, uint32_t column);
/* Fills a value for each column. Returns the gain, as far as it is known or shows in the levels. */
float floor_track_at(const struct floor_track *track, size_t row, float *floor_db);

/* What each column usually reads, learned from a random sample of the rows. So steady signals and
 * the receiver's own shape are expected, and only what comes and goes stands out. A signal that is
 * on for three quarters of the time is steady. One thread for each instance. */
#pragma once

#include "features/history/search/floor.h"
#include "features/history/search/steady.h"

struct usual_levels;

/* The caller owns the result. */
struct usual_levels *usual_levels_create(const struct bins *columns);
void usual_levels_destroy(struct usual_levels *usual);

/* First all rows, as the floor gets them; then `learn`; then the rest. */
void usual_levels_add(struct usual_levels *usual, const struct search_row *row);
/* Borrows the finished floor. */
void usual_levels_learn(struct usual_levels *usual, const struct floor_track *floor);

/* An array of steady_signal, at the usual gain, which is NAN if unknown. Borrowed. */
GArray *usual_levels_signals(const struct usual_levels *usual, float *gain_db);

/* Fills how far each column is over what it would read with nothing new on the air: 0 in a hole,
 * and in a steady signal that is no stronger than it gets by itself. */
void usual_levels_excess(const struct usual_levels *usual, size_t row, const float *levels_db,
                         float *excess_db);

/* The same for the sampled rows, in turn. Returns false after the last. */
bool usual_levels_sample_excess(const struct usual_levels *usual, size_t sample, float *excess_db);

/* Resamples stored rows of any grid into a view's cells. In time and in frequency alike, a stored
 * cell goes to the cells whose centres it covers, or else to the one that holds its own centre, so
 * no peak is lost. One thread for each instance. */
#pragma once

#include "features/history/store/view.h"

struct view_resampler;

/* Borrows both. The caller owns the result, until view_resampler_finish. */
struct view_resampler *view_resampler_create(const struct history_view *view,
                                             const struct history_query *query);

/* Selects the bins that the next rows have. Returns whether any of them is in view. */
bool view_resampler_select(struct view_resampler *resampler, const struct history_grid *grid,
                           unsigned zoom, uint32_t first, uint32_t bins);
/* Does nothing with a row that has no weight. */
void view_resampler_add_row(struct view_resampler *resampler, const struct row_time *time,
                            const uint16_t *levels);

/* Frees the resampler. The caller owns the levels. */
float *view_resampler_finish(struct view_resampler *resampler);

/* The replies that list something against time. Any thread. The caller owns each result. */
#pragma once

#include "features/history/store/band.h"

GBytes *series_json(const struct history_band *band, struct frequency_range range);
GBytes *series_csv(const struct history_band *band);
/* Of an array of history_tuning. */
GBytes *series_tunings_json(const GArray *tunings);

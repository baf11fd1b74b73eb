/* The powers from which a track was built, kept so that it can be split. One thread for each
 * instance. */
#pragma once

#include <glib.h>

#include "features/events/detect/grid.h"

/* One cluster's bins in each FFT of its slice. */
struct strip {
    uint64_t slice_number;
    struct band band;
    uint32_t fft_count;
    float scale;  /* of the floor, as in struct threshold */
    guint offset; /* of its first power */
};

/* Zeroed to start with. Past 2 MB it gives up, and holds nothing from then on. */
struct track_cells {
    GArray *strips; /* NULL while it holds nothing */
    GArray *powers; /* float */
    bool has_given_up;
};

void track_cells_give_up(struct track_cells *cells);
void track_cells_add(struct track_cells *cells, const struct grid *grid, const struct slice *slice,
                     struct band band, float scale);
void track_cells_add_all(struct track_cells *cells, const struct track_cells *other);

/* Of that FFT, from the strip's lowest bin on. */
static inline const float *strip_row(const struct track_cells *cells, const struct strip *strip,
                                     uint32_t fft)
{
    return &g_array_index(cells->powers, float, strip->offset + fft * band_width(strip->band));
}

#include "features/events/detect/track_cells.h"

enum {
    MAX_POWERS = 1 << 19
};

void track_cells_give_up(struct track_cells *cells)
{
    g_clear_pointer(&cells->strips, g_array_unref);
    g_clear_pointer(&cells->powers, g_array_unref);
    cells->has_given_up = true;
}

static bool make_room(struct track_cells *cells, size_t count)
{
    if (count + (cells->powers ? cells->powers->len : 0) > MAX_POWERS)
        track_cells_give_up(cells);
    if (!cells->has_given_up && !cells->strips) {
        cells->strips = g_array_new(false, false, sizeof(struct strip));
        cells->powers = g_array_new(false, false, sizeof(float));
    }
    return !cells->has_given_up;
}

void track_cells_add(struct track_cells *cells, const struct grid *grid, const struct slice *slice,
                     struct band band, float scale)
{
    if (!make_room(cells, (size_t)slice->fft_count * band_width(band)))
        return;
    struct strip strip = {slice->number, band, slice->fft_count, scale, cells->powers->len};
    g_array_append_val(cells->strips, strip);
    for (size_t i = 0; i < slice->fft_count; i++)
        g_array_append_vals(cells->powers, slice->ffts + i * grid->bins + band.low,
                            band_width(band));
}

void track_cells_add_all(struct track_cells *cells, const struct track_cells *other)
{
    if (other->has_given_up)
        track_cells_give_up(cells);
    if (!other->strips || !make_room(cells, other->powers->len))
        return;
    for (guint i = 0; i < other->strips->len; i++) {
        struct strip strip = g_array_index(other->strips, struct strip, i);
        strip.offset += cells->powers->len;
        g_array_append_val(cells->strips, strip);
    }
    g_array_append_vals(cells->powers, other->powers->data, other->powers->len);
}

/* Bands and pieces in the database. The connection's thread. */
#pragma once

#include "features/history/store/row_buffer.h"
#include "features/history/store/schema.h"

struct piece_place {
    int tier;
    int64_t tile, band, strip;
};

/* Adds the band if it is new. */
int64_t piece_band_id(struct database *database, const struct history_band *band);
bool piece_read_band(struct database *database, int64_t id, struct history_band *band);

/* The sheet is a result of sheet_merge. A piece is *rolled* once the next tier holds its rows. */
void piece_write(struct database *database, struct piece_place place, bool is_rolled,
                 const struct sheet *sheet);

/* What is known of a piece before its levels are unpacked. */
struct piece {
    int64_t id;
    size_t rows;
    struct row_time times[TILE_ROWS];
};

bool piece_open(struct database *database, int64_t id, struct piece *piece);
/* Fills piece->rows * bins codes. */
bool piece_read_trace(struct database *database, const struct piece *piece, bool is_peak,
                      size_t bins, uint16_t *codes);
/* Adds all of it to the sheet. */
void piece_append(struct database *database, int64_t id, struct sheet *sheet);

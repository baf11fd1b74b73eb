/* The blobs of a piece, each one zstd frame with a checksum. One thread for each instance.
 *
 * A trace is its codes less a level for each bin and an offset for each row, which leaves little
 * but the noise. Unpacked it is a byte of flags, and then the low and the high bytes of these
 * zigzag numbers: each bin's level less that of the bin before, the rows' offsets, and each cell's
 * rest. Flag 1: the codes were halved first. Flag 2: a rest of over 2 was taken from the next
 * bin's. */
#pragma once

#include <glib.h>

#include "features/history/store/layout.h"

struct chunk_codec;

/* The caller owns the result. */
void *chunk_codec_create(void);
void chunk_codec_destroy(void *codec);

/* The caller owns the results. A piece has at most TILE_ROWS rows and STRIP_BINS bins. */
GBytes *chunk_encode_times(struct chunk_codec *codec, const struct row_time *times, size_t rows);
GBytes *chunk_encode_trace(struct chunk_codec *codec, const uint16_t *levels, size_t rows,
                           size_t bins);

/* Returns the number of rows, or 0 if the blob is damaged. */
size_t chunk_decode_times(struct chunk_codec *codec, const void *blob, size_t bytes,
                          struct row_time times[TILE_ROWS]);
/* False if the blob is damaged. Every code is below CODE_COUNT. */
bool chunk_decode_trace(struct chunk_codec *codec, const void *blob, size_t bytes, size_t rows,
                        size_t bins, uint16_t *levels);

/* Compresses the blobs of a chunk. Each is one zstd frame with a checksum, and little-endian. One
 * thread for each instance.
 *
 * The times are 16 bytes a row: i64 start_s, u32 duration_s, f32 observed_s.
 *
 * A trace holds quantized levels (quantize.h) as baseline[bin] + offset[row] + residual[row][bin],
 * which leaves little but the noise to compress. It is a byte of flags, then the low bytes and then
 * the high bytes of these 16-bit zigzag numbers:
 *
 *   bins         each baseline, less that of the bin before
 *   rows         the offsets
 *   rows * bins  the residuals, row after row
 *
 * Flag 1: all levels were even, and were halved first. Flag 2: where a residual is over 2 in size,
 * it was subtracted from that of the next bin.
 *
 * The shares are the symbols that shares.h describes. */
#pragma once

#include <glib.h>

#include "features/history/store/layout.h"

struct chunk_codec;

/* The caller owns the result. */
void *chunk_codec_create(void);
void chunk_codec_destroy(void *data);

/* The caller owns the results. A chunk has at most TILE_ROWS rows and STRIP_BINS bins. */
GBytes *chunk_encode_times(struct chunk_codec *codec, const struct row_time *times, size_t rows);
GBytes *chunk_encode_trace(struct chunk_codec *codec, const uint16_t *levels, size_t rows,
                           size_t bins);
/* Coarsens the narrowest nodes as far as it takes to fit `budget_bytes`, within limits. */
GBytes *chunk_encode_shares(struct chunk_codec *codec, const uint8_t *codes, size_t rows,
                            size_t bins, double bin_hz, size_t budget_bytes);

/* Returns the number of rows, or 0 if the blob is damaged. */
size_t chunk_decode_times(struct chunk_codec *codec, const void *blob, size_t bytes,
                          struct row_time times[TILE_ROWS]);
/* False if the blob is damaged. Every level is below QUANTIZE_LEVELS. */
bool chunk_decode_trace(struct chunk_codec *codec, const void *blob, size_t bytes, size_t rows,
                        size_t bins, uint16_t *levels);
bool chunk_decode_shares(struct chunk_codec *codec, const void *blob, size_t bytes, size_t rows,
                         size_t bins, uint8_t *codes);

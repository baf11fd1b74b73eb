#include "features/history/replica/row_codec.h"

#include <math.h>

#include "features/history/store/chunk_codec.h"

#define ROWS_TYPE "a(ddudddyaya(ayayay))"
#define ROWS_FORMAT "(ddudddy@ay@a(ayayay))"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const double max_frequency_hz = 1e13, max_gain_db = 1000;

/* Takes the bytes, which may be NULL. */
static GVariant *blob_variant(GBytes *taken)
{
    g_autoptr(GBytes) bytes = taken ? taken : g_bytes_new(NULL, 0);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, true);
}

static GVariant *encode_strip(struct chunk_codec *codec, const struct row_buffer *strip)
{
    size_t rows = strip->rows, bins = strip->bins;
    /* As much as the history keeps of them: about a fifth of what the levels take. */
    size_t shares_bytes = MAX(rows * bins / 8, 256);
    return g_variant_new(
        "(@ay@ay@ay)", blob_variant(chunk_encode_trace(codec, strip->mean, rows, bins)),
        blob_variant(chunk_encode_trace(codec, strip->peak, rows, bins)),
        blob_variant(strip->has_shares ? chunk_encode_shares(codec, strip->shares, rows, bins,
                                                             strip->bin_hz, shares_bytes)
                                       : NULL));
}

static GVariant *encode_rows(struct chunk_codec *codec, void *const *rows, size_t count)
{
    const struct history_grid *grid = &((const struct history_row *)rows[0])->grid;
    struct row_buffer buffer = {0};
    GVariantBuilder strips;
    g_variant_builder_init(&strips, G_VARIANT_TYPE("a(ayayay)"));
    for (int64_t strip = 0; strip * STRIP_BINS < grid->bins.count; strip++) {
        row_buffer_reset_for(&buffer, grid, strip);
        for (size_t i = 0; i < count; i++)
            history_row_append_strip(rows[i], strip, &buffer);
        g_variant_builder_add_value(&strips, encode_strip(codec, &buffer));
    }
    GVariant *times = blob_variant(chunk_encode_times(codec, buffer.times, count));
    row_buffer_free(&buffer);
    return g_variant_new(ROWS_FORMAT, grid->bins.start_hz, grid->bins.bin_hz, grid->bins.count,
                         grid->noise_bandwidth_hz, grid->gain_db, grid->calibration_db,
                         (guchar)grid->basis, times, g_variant_builder_end(&strips));
}

static int compare_grids(const void *a, const void *b)
{
    return history_grid_compare(&(*(struct history_row *const *)a)->grid,
                                &(*(struct history_row *const *)b)->grid);
}

GBytes *row_codec_encode(GPtrArray *rows)
{
    struct chunk_codec *codec = chunk_codec_create();
    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE(ROWS_TYPE));
    g_ptr_array_sort(rows, compare_grids);
    for (size_t first = 0, end = 0; first < rows->len; first = end) {
        while (end < MIN(rows->len, first + TILE_ROWS) &&
               compare_grids(&rows->pdata[first], &rows->pdata[end]) == 0)
            end++;
        g_variant_builder_add_value(&all, encode_rows(codec, rows->pdata + first, end - first));
    }
    chunk_codec_destroy(codec);
    g_autoptr(GVariant) variant = g_variant_ref_sink(g_variant_builder_end(&all));
    return g_variant_get_data_as_bytes(variant);
}

/* ---- Decoding ---- */

#define BLOB(variant) g_variant_get_data(variant), g_variant_get_size(variant)

static bool is_possible(const struct history_grid *grid)
{
    const struct bins *bins = &grid->bins;
    return bins->count > 0 && bins->count <= HISTORY_MAX_BINS && bins->bin_hz >= 1e-3 &&
           fabs(bins->start_hz) + bins->bin_hz * bins->count < max_frequency_hz &&
           grid->noise_bandwidth_hz >= 1e-3 && grid->noise_bandwidth_hz < max_frequency_hz &&
           !(fabs(grid->gain_db) > max_gain_db) && !(fabs(grid->calibration_db) > max_gain_db) &&
           grid->basis <= OCCUPANCY_SAMPLED;
}

static bool decode_strip(struct chunk_codec *codec, GVariant *strips, size_t index,
                         struct row_buffer *strip)
{
    g_autoptr(GVariant) mean = NULL, peak = NULL, shares = NULL;
    g_variant_get_child(strips, index, "(@ay@ay@ay)", &mean, &peak, &shares);
    return chunk_decode_trace(codec, BLOB(mean), strip->rows, strip->bins, strip->mean) &&
           chunk_decode_trace(codec, BLOB(peak), strip->rows, strip->bins, strip->peak) &&
           (!strip->has_shares ||
            chunk_decode_shares(codec, BLOB(shares), strip->rows, strip->bins, strip->shares));
}

static bool decode_rows(struct chunk_codec *codec, GVariant *all, size_t index, GPtrArray *rows,
                        size_t *cells)
{
    struct history_grid grid = {0};
    guchar basis;
    g_autoptr(GVariant) packed_times = NULL, strips = NULL;
    g_variant_get_child(all, index, ROWS_FORMAT, &grid.bins.start_hz, &grid.bins.bin_hz,
                        &grid.bins.count, &grid.noise_bandwidth_hz, &grid.gain_db,
                        &grid.calibration_db, &basis, &packed_times, &strips);
    grid.basis = basis;
    struct row_time times[TILE_ROWS];
    size_t count = chunk_decode_times(codec, BLOB(packed_times), times), first = rows->len;
    size_t strip_count = g_variant_n_children(strips);
    *cells += count * grid.bins.count;
    if (count == 0 || !is_possible(&grid) || *cells > ROW_CODEC_MAX_CELLS ||
        first + count > ROW_CODEC_MAX_ROWS || strip_count != (grid.bins.count - 1) / STRIP_BINS + 1)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (times[i].duration_s > HISTORY_MAX_ROW_S || times[i].observed_s > 2 * HISTORY_MAX_ROW_S)
            return false;
        g_ptr_array_add(rows, history_row_blank(&grid, times[i]));
    }

    struct row_buffer buffer = {0};
    bool ok = true;
    for (size_t strip = 0; ok && strip < strip_count; strip++) {
        row_buffer_reset_for(&buffer, &grid, (int64_t)strip);
        row_buffer_extend(&buffer, count);
        ok = decode_strip(codec, strips, strip, &buffer);
        for (size_t i = 0; ok && i < count; i++)
            history_row_set_strip(rows->pdata[first + i], strip * STRIP_BINS, &buffer, i);
    }
    row_buffer_free(&buffer);
    for (size_t i = 0; i < count; i++)
        history_row_fill_zooms(rows->pdata[first + i]);
    return ok;
}

GPtrArray *row_codec_decode(GBytes *bytes, struct error *err)
{
    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ROWS_TYPE), bytes, false));
    g_autoptr(GPtrArray) rows = history_rows_new();
    struct chunk_codec *codec = chunk_codec_create();
    size_t cells = 0, count = g_variant_n_children(all);
    bool ok = count > 0 || g_bytes_get_size(bytes) == 0;
    for (size_t i = 0; ok && i < count; i++)
        ok = decode_rows(codec, all, i, rows, &cells);
    chunk_codec_destroy(codec);
    if (!ok)
        error_set(err, ERROR_INVALID, "its rows of history are damaged or past a limit");
    return ok ? g_steal_pointer(&rows) : NULL;
}

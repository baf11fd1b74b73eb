#include "features/history/store/chunk_codec.h"

#include <string.h>
#include <zstd.h>

#include "features/history/store/quantize.h"
#include "features/history/store/shares.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(struct row_time) == 16);

enum {
    MAX_NUMBERS = STRIP_BINS + TILE_ROWS + TILE_ROWS * STRIP_BINS,
    NOISE_STEPS = 2,
};

/* The first byte of a trace. */
enum {
    HAS_HALVED_LEVELS = 1,
    HAS_PREDICTION = 2,
};

/* Far past the years 1 to 9999, and far from overflowing. */
static const int64_t max_time_s = INT64_C(1) << 40;

struct chunk_codec {
    ZSTD_CCtx *compressor; /* made on first use */
    ZSTD_DCtx *decompressor;
    uint8_t raw[1 + 2 * MAX_NUMBERS];
};

struct planes {
    uint8_t *low, *high;
};

void *chunk_codec_create(void)
{
    struct chunk_codec *codec = g_new(struct chunk_codec, 1);
    codec->compressor = NULL;
    codec->decompressor = ZSTD_createDCtx();
    if (!codec->decompressor)
        g_error("out of memory for zstd");
    return codec;
}

void chunk_codec_destroy(void *data)
{
    struct chunk_codec *codec = data;
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    g_free(codec);
}

/* Only entropy coding helps with noise: matches found by chance cost both time and bytes. */
static ZSTD_CCtx *create_compressor(void)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (!compressor)
        g_error("out of memory for zstd");
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, 6);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    return compressor;
}

static GBytes *compress_blob(struct chunk_codec *codec, const void *raw, size_t bytes)
{
    if (!codec->compressor)
        codec->compressor = create_compressor();
    size_t capacity = ZSTD_compressBound(bytes);
    void *blob = g_malloc(capacity);
    size_t used = ZSTD_compress2(codec->compressor, blob, capacity, raw, bytes);
    if (ZSTD_isError(used))
        g_error("zstd: %s", ZSTD_getErrorName(used));
    return g_bytes_new_take(g_realloc(blob, used), used);
}

GBytes *chunk_encode_times(struct chunk_codec *codec, const struct row_time *times, size_t rows)
{
    return compress_blob(codec, times, rows * sizeof *times);
}

size_t chunk_decode_times(struct chunk_codec *codec, const void *blob, size_t bytes,
                          struct row_time times[TILE_ROWS])
{
    size_t size =
        ZSTD_decompressDCtx(codec->decompressor, times, TILE_ROWS * sizeof *times, blob, bytes);
    if (ZSTD_isError(size) || size % sizeof *times != 0)
        return 0;
    for (size_t i = 0; i < size / sizeof *times; i++)
        if (times[i].start_s < -max_time_s || times[i].start_s > max_time_s ||
            times[i].duration_s == 0 || !(times[i].observed_s > 0))
            return 0;
    return size / sizeof *times;
}

static struct planes planes_at(uint8_t *raw, size_t numbers, size_t index)
{
    return (struct planes){raw + 1 + index, raw + 1 + numbers + index};
}

static inline void put_zigzag(uint8_t *low, uint8_t *high, int16_t number)
{
    uint16_t zigzag = (uint16_t)((uint16_t)number << 1 ^ (number < 0 ? 0xffff : 0));
    *low = (uint8_t)zigzag;
    *high = (uint8_t)(zigzag >> 8);
}

static inline uint16_t get_zigzag(uint8_t low, uint8_t high)
{
    uint16_t zigzag = (uint16_t)(high << 8 | low);
    return (uint16_t)(zigzag >> 1 ^ -(zigzag & 1));
}

static unsigned shared_shift(const uint16_t *levels, size_t count)
{
    uint16_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= levels[i];
    return !(bits & 1);
}

/* The average of each bin, leaving out its gaps. */
static void find_baselines(const uint16_t *levels, size_t rows, size_t bins, unsigned shift,
                           int16_t *baselines)
{
    uint32_t sums[STRIP_BINS] = {0};
    uint16_t counts[STRIP_BINS] = {0};
    for (size_t row = 0; row < rows; row++, levels += bins) {
        for (size_t bin = 0; bin < bins; bin++) {
            sums[bin] += levels[bin];
            counts[bin] += levels[bin] != 0;
        }
    }
    for (size_t bin = 0; bin < bins; bin++)
        baselines[bin] =
            (int16_t)(((sums[bin] >> shift) + counts[bin] / 2U) / MAX(counts[bin], 1U));
}

/* The shift of the whole row, as after a change of gain. Outliers count as 0. */
static int16_t find_offset(const int16_t *residuals, size_t bins)
{
    const int16_t limit = 24;
    int32_t sum = 0;
    for (size_t bin = 0; bin < bins; bin++)
        sum += residuals[bin] >= -limit && residuals[bin] <= limit ? residuals[bin] : 0;
    return (int16_t)lround((double)sum / (double)bins);
}

/* Returns the row's offset. `residuals` starts with a 0, for the bin before the first. */
static int16_t find_residuals(const uint16_t *levels, const int16_t *baselines, size_t bins,
                              unsigned shift, int16_t *restrict residuals)
{
    *residuals++ = 0;
    for (size_t bin = 0; bin < bins; bin++)
        residuals[bin] = (int16_t)((levels[bin] >> shift) - baselines[bin]);
    int16_t offset = find_offset(residuals, bins);
    for (size_t bin = 0; bin < bins; bin++)
        residuals[bin] = (int16_t)(residuals[bin] - offset);
    return offset;
}

/* A signal that comes and goes moves its neighbouring bins alike; noise does not. */
static inline int16_t predict_next(int16_t residual)
{
    return (int16_t)((uint16_t)(residual + NOISE_STEPS) > 2 * NOISE_STEPS ? residual : 0);
}

/* Prediction is slower to decode, so it must save a sixteenth. */
static bool prediction_pays(const uint16_t *levels, const int16_t *baselines, size_t rows,
                            size_t bins, unsigned shift)
{
    int16_t residuals[1 + STRIP_BINS];
    int32_t plain = 0, predicted = 0;
    for (size_t row = 0; row < rows; row += 7) {
        find_residuals(levels + row * bins, baselines, bins, shift, residuals);
        for (size_t bin = 0; bin < bins; bin++) {
            plain += ABS(residuals[bin + 1]);
            predicted += ABS(residuals[bin + 1] - predict_next(residuals[bin]));
        }
    }
    return predicted < plain - plain / 16;
}

static void encode_row(const int16_t *residuals, size_t bins, bool is_predicted,
                       uint8_t *restrict low, uint8_t *restrict high)
{
    for (size_t bin = 0; bin < bins; bin++)
        put_zigzag(&low[bin], &high[bin],
                   (int16_t)(residuals[bin + 1] - is_predicted * predict_next(residuals[bin])));
}

GBytes *chunk_encode_trace(struct chunk_codec *codec, const uint16_t *levels, size_t rows,
                           size_t bins)
{
    g_assert(rows > 0 && rows <= TILE_ROWS && bins > 0 && bins <= STRIP_BINS);
    size_t numbers = bins + rows + rows * bins;
    unsigned shift = shared_shift(levels, rows * bins);
    int16_t baselines[STRIP_BINS], residuals[1 + STRIP_BINS];
    find_baselines(levels, rows, bins, shift, baselines);
    bool is_predicted = prediction_pays(levels, baselines, rows, bins, shift);
    codec->raw[0] = (shift ? HAS_HALVED_LEVELS : 0) | (is_predicted ? HAS_PREDICTION : 0);
    struct planes head = planes_at(codec->raw, numbers, 0);
    for (size_t bin = 0; bin < bins; bin++)
        put_zigzag(&head.low[bin], &head.high[bin],
                   (int16_t)(baselines[bin] - (bin ? baselines[bin - 1] : 0)));

    for (size_t row = 0; row < rows; row++, levels += bins) {
        put_zigzag(&head.low[bins + row], &head.high[bins + row],
                   find_residuals(levels, baselines, bins, shift, residuals));
        struct planes cells = planes_at(codec->raw, numbers, bins + rows + row * bins);
        encode_row(residuals, bins, is_predicted, cells.low, cells.high);
    }
    return compress_blob(codec, codec->raw, 1 + 2 * numbers);
}

static void decode_row(struct planes cells, const uint16_t *baselines, size_t bins, uint16_t offset,
                       unsigned flags, uint16_t *restrict levels)
{
    for (size_t bin = 0; bin < bins; bin++)
        levels[bin] = get_zigzag(cells.low[bin], cells.high[bin]);
    if (flags & HAS_PREDICTION) {
        uint16_t residual = 0;
        for (size_t bin = 0; bin < bins; bin++)
            levels[bin] = residual = (uint16_t)(levels[bin] + predict_next((int16_t)residual));
    }
    uint16_t step = flags & HAS_HALVED_LEVELS ? 2 : 1;
    for (size_t bin = 0; bin < bins; bin++)
        levels[bin] =
            (uint16_t)((levels[bin] + baselines[bin] + offset) * step) & (QUANTIZE_LEVELS - 1);
}

bool chunk_decode_trace(struct chunk_codec *codec, const void *blob, size_t bytes, size_t rows,
                        size_t bins, uint16_t *levels)
{
    size_t numbers = bins + rows + rows * bins;
    size_t size =
        ZSTD_decompressDCtx(codec->decompressor, codec->raw, sizeof codec->raw, blob, bytes);
    if (size != 1 + 2 * numbers || codec->raw[0] > (HAS_HALVED_LEVELS | HAS_PREDICTION))
        return false;
    struct planes head = planes_at(codec->raw, numbers, 0);
    uint16_t baselines[STRIP_BINS], baseline = 0;
    for (size_t bin = 0; bin < bins; bin++)
        baselines[bin] = baseline += get_zigzag(head.low[bin], head.high[bin]);
    for (size_t row = 0; row < rows; row++)
        decode_row(planes_at(codec->raw, numbers, bins + rows + row * bins), baselines, bins,
                   get_zigzag(head.low[bins + row], head.high[bins + row]), codec->raw[0],
                   levels + row * bins);
    return true;
}

GBytes *chunk_encode_shares(struct chunk_codec *codec, const uint8_t *codes, size_t rows,
                            size_t bins, double bin_hz, size_t budget_bytes)
{
    for (unsigned coarseness = 0;; coarseness++) {
        GBytes *blob = compress_blob(codec, codec->raw,
                                     shares_encode(codes, rows, bins, coarseness, codec->raw));
        if (g_bytes_get_size(blob) <= budget_bytes || coarseness == shares_max_coarseness(bin_hz))
            return blob;
        g_bytes_unref(blob);
    }
}

bool chunk_decode_shares(struct chunk_codec *codec, const void *blob, size_t bytes, size_t rows,
                         size_t bins, uint8_t *codes)
{
    size_t size =
        ZSTD_decompressDCtx(codec->decompressor, codec->raw, sizeof codec->raw, blob, bytes);
    return !ZSTD_isError(size) && shares_decode(codec->raw, size, rows, bins, codes);
}

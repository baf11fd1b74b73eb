#include "features/history/store/chunk_codec.h"

#include <string.h>
#include <zstd.h>

#include "features/history/store/quantize.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(struct row_time) == 16);

enum {
    MAX_NUMBERS = STRIP_BINS + TILE_ROWS + TILE_ROWS * STRIP_BINS,
    NOISE_STEPS = 2,
};

/* The first byte of a trace. */
enum {
    HAS_HALVED_CODES = 1,
    FOLLOWS_SIGNALS = 2,
};

/* Far past the years 1 to 9999, and far from overflowing. */
static const int64_t max_time_s = INT64_C(1) << 40;

struct codec {
    ZSTD_CCtx *packer; /* made on first use */
    ZSTD_DCtx *unpacker;
    uint8_t plain[1 + 2 * MAX_NUMBERS];
};

struct planes {
    uint8_t *low, *high;
};

struct codec *codec_create(void)
{
    struct codec *codec = g_new(struct codec, 1);
    codec->packer = NULL;
    codec->unpacker = ZSTD_createDCtx();
    if (!codec->unpacker)
        g_error("out of memory for zstd");
    return codec;
}

void codec_destroy(struct codec *codec)
{
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    g_free(codec);
}

/* Noise has no repeats worth finding, and chance ones cost both time and bytes. */
static ZSTD_CCtx *make_packer(void)
{
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    if (!packer)
        g_error("out of memory for zstd");
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_hashLog, 6);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    return packer;
}

static GBytes *pack(struct codec *codec, const void *plain, size_t bytes)
{
    if (!codec->packer)
        codec->packer = make_packer();
    size_t room = ZSTD_compressBound(bytes);
    void *blob = g_malloc(room);
    size_t used = ZSTD_compress2(codec->packer, blob, room, plain, bytes);
    if (ZSTD_isError(used))
        g_error("zstd: %s", ZSTD_getErrorName(used));
    return g_bytes_new_take(g_realloc(blob, used), used);
}

GBytes *codec_pack_times(struct codec *codec, const struct row_time *times, size_t rows)
{
    return pack(codec, times, rows * sizeof *times);
}

size_t codec_unpack_times(struct codec *codec, const void *blob, size_t bytes,
                          struct row_time times[TILE_ROWS])
{
    size_t got =
        ZSTD_decompressDCtx(codec->unpacker, times, TILE_ROWS * sizeof *times, blob, bytes);
    if (ZSTD_isError(got) || got % sizeof *times != 0)
        return 0;
    for (size_t i = 0; i < got / sizeof *times; i++)
        if (times[i].start_s < -max_time_s || times[i].start_s > max_time_s ||
            times[i].duration_s == 0 || !(times[i].observed_s > 0))
            return 0;
    return got / sizeof *times;
}

static struct planes planes_at(uint8_t *plain, size_t numbers, size_t index)
{
    return (struct planes){plain + 1 + index, plain + 1 + numbers + index};
}

static inline void put(uint8_t *low, uint8_t *high, int16_t number)
{
    uint16_t zigzag = (uint16_t)((uint16_t)number << 1 ^ (number < 0 ? 0xffff : 0));
    *low = (uint8_t)zigzag;
    *high = (uint8_t)(zigzag >> 8);
}

static inline uint16_t get(uint8_t low, uint8_t high)
{
    uint16_t zigzag = (uint16_t)(high << 8 | low);
    return (uint16_t)(zigzag >> 1 ^ -(zigzag & 1));
}

static unsigned shared_shift(const uint16_t *codes, size_t count)
{
    uint16_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= codes[i];
    return !(bits & 1);
}

/* The average of each bin's values. */
static void find_levels(const uint16_t *codes, size_t rows, size_t bins, unsigned shift,
                        int16_t *levels)
{
    uint32_t sums[STRIP_BINS] = {0};
    uint16_t counts[STRIP_BINS] = {0};
    for (size_t row = 0; row < rows; row++, codes += bins) {
        for (size_t bin = 0; bin < bins; bin++) {
            sums[bin] += codes[bin];
            counts[bin] += codes[bin] != 0;
        }
    }
    for (size_t bin = 0; bin < bins; bin++)
        levels[bin] = (int16_t)(((sums[bin] >> shift) + counts[bin] / 2U) / MAX(counts[bin], 1U));
}

/* Follows the gain: the shift of the row as a whole, in which a few signals count for little. */
static int16_t find_offset(const int16_t *rests, size_t bins)
{
    const int16_t limit = 24;
    int32_t sum = 0;
    for (size_t bin = 0; bin < bins; bin++)
        sum += rests[bin] >= -limit && rests[bin] <= limit ? rests[bin] : 0;
    return (int16_t)lround((double)sum / (double)bins);
}

/* Returns the row's offset. `rests` starts with a 0, for the bin before the first. */
static int16_t find_rests(const uint16_t *codes, const int16_t *levels, size_t bins, unsigned shift,
                          int16_t *restrict rests)
{
    *rests++ = 0;
    for (size_t bin = 0; bin < bins; bin++)
        rests[bin] = (int16_t)((codes[bin] >> shift) - levels[bin]);
    int16_t offset = find_offset(rests, bins);
    for (size_t bin = 0; bin < bins; bin++)
        rests[bin] = (int16_t)(rests[bin] - offset);
    return offset;
}

/* A signal that comes and goes moves its neighbouring bins alike; noise does not. */
static inline int16_t signal_in(int16_t rest)
{
    return (int16_t)((uint16_t)(rest + NOISE_STEPS) > 2 * NOISE_STEPS ? rest : 0);
}

/* It is slower to unpack, so it must save something. */
static bool pays_to_follow(const uint16_t *codes, const int16_t *levels, size_t rows, size_t bins,
                           unsigned shift)
{
    int16_t rests[1 + STRIP_BINS];
    int32_t plain = 0, followed = 0;
    for (size_t row = 0; row < rows; row += 7) {
        find_rests(codes + row * bins, levels, bins, shift, rests);
        for (size_t bin = 0; bin < bins; bin++) {
            plain += ABS(rests[bin + 1]);
            followed += ABS(rests[bin + 1] - signal_in(rests[bin]));
        }
    }
    return followed < plain - plain / 16;
}

static void put_row(const int16_t *rests, size_t bins, bool follows, uint8_t *restrict low,
                    uint8_t *restrict high)
{
    for (size_t bin = 0; bin < bins; bin++)
        put(&low[bin], &high[bin], (int16_t)(rests[bin + 1] - follows * signal_in(rests[bin])));
}

GBytes *codec_pack_trace(struct codec *codec, const uint16_t *codes, size_t rows, size_t bins)
{
    g_assert(rows > 0 && rows <= TILE_ROWS && bins > 0 && bins <= STRIP_BINS);
    size_t numbers = bins + rows + rows * bins;
    unsigned shift = shared_shift(codes, rows * bins);
    int16_t levels[STRIP_BINS], rests[1 + STRIP_BINS];
    find_levels(codes, rows, bins, shift, levels);
    bool follows = pays_to_follow(codes, levels, rows, bins, shift);
    codec->plain[0] = (shift ? HAS_HALVED_CODES : 0) | (follows ? FOLLOWS_SIGNALS : 0);
    struct planes head = planes_at(codec->plain, numbers, 0);
    for (size_t bin = 0; bin < bins; bin++)
        put(&head.low[bin], &head.high[bin], (int16_t)(levels[bin] - (bin ? levels[bin - 1] : 0)));

    for (size_t row = 0; row < rows; row++, codes += bins) {
        put(&head.low[bins + row], &head.high[bins + row],
            find_rests(codes, levels, bins, shift, rests));
        struct planes cells = planes_at(codec->plain, numbers, bins + rows + row * bins);
        put_row(rests, bins, follows, cells.low, cells.high);
    }
    return pack(codec, codec->plain, 1 + 2 * numbers);
}

static void get_row(struct planes cells, const uint16_t *levels, size_t bins, uint16_t offset,
                    unsigned flags, uint16_t *restrict codes)
{
    for (size_t bin = 0; bin < bins; bin++)
        codes[bin] = get(cells.low[bin], cells.high[bin]);
    if (flags & FOLLOWS_SIGNALS) {
        uint16_t rest = 0;
        for (size_t bin = 0; bin < bins; bin++)
            codes[bin] = rest = (uint16_t)(codes[bin] + signal_in((int16_t)rest));
    }
    uint16_t step = flags & HAS_HALVED_CODES ? 2 : 1;
    for (size_t bin = 0; bin < bins; bin++)
        codes[bin] = (uint16_t)((codes[bin] + levels[bin] + offset) * step) & (CODE_COUNT - 1);
}

bool codec_unpack_trace(struct codec *codec, const void *blob, size_t bytes, size_t rows,
                        size_t bins, uint16_t *codes)
{
    size_t numbers = bins + rows + rows * bins;
    size_t got =
        ZSTD_decompressDCtx(codec->unpacker, codec->plain, sizeof codec->plain, blob, bytes);
    if (got != 1 + 2 * numbers || codec->plain[0] > (HAS_HALVED_CODES | FOLLOWS_SIGNALS))
        return false;
    struct planes head = planes_at(codec->plain, numbers, 0);
    uint16_t levels[STRIP_BINS], level = 0;
    for (size_t bin = 0; bin < bins; bin++)
        levels[bin] = level += get(head.low[bin], head.high[bin]);
    for (size_t row = 0; row < rows; row++)
        get_row(planes_at(codec->plain, numbers, bins + rows + row * bins), levels, bins,
                get(head.low[bins + row], head.high[bins + row]), codec->plain[0],
                codes + row * bins);
    return true;
}

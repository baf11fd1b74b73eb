#include "features/sites/levels.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>

#include "base/level.h"

enum {
    WIDE_MARK = 0x80,
    MAX_NUMBER_BYTES = 3,
};

static const float min_dbfs = -201, max_dbfs = 301; /* just beyond what level_dbfs gives */

static uint8_t *put_number(uint8_t *at, long number)
{
    if (labs(number) > INT8_MAX) {
        *at++ = WIDE_MARK;
        *at++ = (uint8_t)number;
        number >>= 8;
    }
    *at++ = (uint8_t)number;
    return at;
}

static void deflate_part(z_stream *deflater, const uint8_t *start, const uint8_t *end, int flush)
{
    deflater->next_in = start;
    deflater->avail_in = (uInt)(end - start);
    int result = deflate(deflater, flush);
    g_assert(result == (flush == Z_FINISH ? Z_STREAM_END : Z_OK) && deflater->avail_out > 0);
}

void levels_pack(const struct frame *frame, double step_db, GByteArray *output)
{
    size_t count = frame->info.bins.count;
    g_autofree uint8_t *plain = g_malloc(2 * count * MAX_NUMBER_BYTES);
    uint8_t *peaks = plain + count * MAX_NUMBER_BYTES, *means_end = plain, *peaks_end = peaks;
    long previous = 0;
    for (size_t i = 0; i < count; i++) {
        long steps = lrint(level_dbfs_single(frame->mean[i]) / step_db);
        double rise_db = level_dbfs_single(frame->peak[i]) - (double)steps * step_db;
        means_end = put_number(means_end, steps - previous);
        peaks_end = put_number(peaks_end, MAX(lrint(rise_db / LEVELS_COARSE_STEP_DB), 0));
        previous = steps;
    }

    /* Noise has no repeats to find. Each trace gets its own block, and so its own code. */
    const int memory_level = 7;
    const size_t spare_bytes = 64;
    z_stream deflater = {0};
    if (deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, memory_level,
                     Z_HUFFMAN_ONLY) != Z_OK)
        g_error("out of memory for zlib");
    guint used = output->len;
    deflater.avail_out =
        (uInt)(deflateBound(&deflater, 2 * count * MAX_NUMBER_BYTES) + spare_bytes);
    deflater.next_out = g_byte_array_set_size(output, used + deflater.avail_out)->data + used;
    deflate_part(&deflater, plain, means_end, Z_BLOCK);
    deflate_part(&deflater, peaks, peaks_end, Z_FINISH);
    g_byte_array_set_size(output, used + (guint)deflater.total_out);
    deflateEnd(&deflater);
}

/* Returns NULL at the end of the bytes. */
static const uint8_t *get_number(const uint8_t *at, const uint8_t *end, int *number)
{
    if (at == end || (*at == WIDE_MARK && end - at < MAX_NUMBER_BYTES))
        return NULL;
    *number = *at == WIDE_MARK ? (int16_t)(at[1] | at[2] << 8) : (*at ^ 0x80) - 0x80;
    return at + (*at == WIDE_MARK ? MAX_NUMBER_BYTES : 1);
}

static float power_of(float dbfs)
{
    return exp2f(dbfs * (float)(G_LN10 / G_LN2 / 10));
}

bool levels_unpack(const uint8_t *bytes, size_t size, double step_db, struct frame *frame)
{
    size_t count = frame->info.bins.count;
    uLongf plain_size = 2 * count * MAX_NUMBER_BYTES;
    g_autofree uint8_t *plain = g_malloc(plain_size);
    if (uncompress(plain, &plain_size, bytes, size) != Z_OK)
        return false;
    const uint8_t *at = plain, *end = plain + plain_size;
    int number = 0;
    float dbfs = 0; /* exact, since the steps are powers of two */
    for (size_t i = 0; i < count; i++) {
        at = get_number(at, end, &number);
        dbfs += (float)(number * step_db);
        if (!at || dbfs < min_dbfs || dbfs > max_dbfs)
            return false;
        frame->mean[i] = dbfs;
    }
    for (size_t i = 0; i < count; i++) {
        at = get_number(at, end, &number);
        dbfs = frame->mean[i] + (float)(number * LEVELS_COARSE_STEP_DB);
        if (!at || number < 0 || dbfs > max_dbfs)
            return false;
        frame->mean[i] = power_of(frame->mean[i]);
        frame->peak[i] = power_of(dbfs);
    }
    holes_fill(&frame->info.holes, &frame->info.bins, frame->mean, 0);
    holes_fill(&frame->info.holes, &frame->info.bins, frame->peak, 0);
    return true;
}

#include "features/stream/encoder.h"

#define ZLIB_CONST
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/level.h"
#include "base/vectorized.h"

enum {
    STREAM_VERSION = 1
};

/* As sent: docs/api.md describes the fields. */
struct wire_header {
    uint8_t version, encoding, traces, flags;
    uint32_t bins;
    double time_s, start_hz, bin_hz;
    uint64_t first_sample;
    uint32_t ffts, sequence, payload_offset;
    float duration_s, noise_bandwidth_hz, sample_rate_hz;
};

/* Follows the header of a density frame. */
struct wire_density_scale {
    uint32_t levels;
    float bottom_dbfs, step_db, decay_s;
};

/* Follows those, and is followed by the holes. */
struct wire_acquisition {
    float gain_db, calibration_db;
    uint32_t holes;
};

struct wire_hole {
    uint32_t first_bin, bins;
};

static_assert(sizeof(struct wire_header) == 64, "no padding");
static_assert(offsetof(struct wire_header, flags) == ENCODER_FLAGS_OFFSET, "as encoder.h says");
static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "numbers are sent as they lie in memory");

/* Of the packed encoding, which counts in 64ths of a step of 0.5 dB. */
enum {
    STEP_SHIFT = 6,
    STEP = 1 << STEP_SHIFT,
    UNITS_PER_DB = 2 * STEP,
    FOLLOW_SHIFT = 3,
    NEAR_STEPS = 4,
    FAR_SYMBOL = 2 * NEAR_STEPS + 1,
    WIDE_MARK = -128,
    UNITS_AT_ONCE = 256,
};

struct encoder {
    z_stream deflater;
    GByteArray *plain, *far; /* a payload before compression, and the tail of a packed one */
    GByteArray *output;
};

struct encoder *encoder_create(void)
{
    struct encoder *encoder = g_new0(struct encoder, 1);
    /* zlib clears and slides its hash table even when it looks for no matches: keep that small and
     * rare. */
    const int raw_window_bits = -15, memory_level = 6;
    if (deflateInit2(&encoder->deflater, Z_BEST_SPEED, Z_DEFLATED, raw_window_bits, memory_level,
                     Z_RLE) != Z_OK)
        g_error("out of memory for zlib");
    encoder->plain = g_byte_array_new();
    encoder->far = g_byte_array_new();
    encoder->output = g_byte_array_new();
    return encoder;
}

void encoder_destroy(struct encoder *encoder)
{
    if (!encoder)
        return;
    deflateEnd(&encoder->deflater);
    g_byte_array_unref(encoder->plain);
    g_byte_array_unref(encoder->far);
    g_byte_array_unref(encoder->output);
    g_free(encoder);
}

static uint8_t *extend(GByteArray *array, size_t bytes)
{
    guint used = array->len;
    g_byte_array_set_size(array, used + (guint)bytes);
    return array->data + used;
}

/* A merged bin that is partly in a hole counts as in it. Returns how many there are in view. */
static uint32_t list_holes(const struct frame_info *info, struct wire_hole *holes)
{
    const struct bins *bins = &info->bins;
    const double rounding_bins = 1e-3;
    uint32_t count = 0;
    for (uint32_t i = 0; i < info->holes.count; i++) {
        struct frequency_range range = info->holes.ranges[i];
        double first =
            fmax(floor((range.start_hz - bins->start_hz) / bins->bin_hz + 0.5 + rounding_bins), 0);
        double end =
            fmin(ceil((range.stop_hz - bins->start_hz) / bins->bin_hz + 0.5 - rounding_bins),
                 bins->count);
        if (first < end)
            holes[count++] = (struct wire_hole){(uint32_t)first, (uint32_t)(end - first)};
    }
    return count;
}

static void write_header(struct encoder *encoder, enum view_encoding encoding, unsigned traces,
                         const struct frame_info *info, uint32_t sequence)
{
    size_t scale_bytes = encoding == ENCODING_DENSITY ? sizeof(struct wire_density_scale) : 0;
    struct wire_hole holes[MAX_HOLES];
    struct wire_acquisition acquisition = {(float)info->gain_db, (float)info->calibration_db,
                                           list_holes(info, holes)};
    size_t hole_bytes = acquisition.holes * sizeof *holes;
    struct wire_header header = {
        .version = STREAM_VERSION,
        .encoding = (uint8_t)encoding,
        .traces = (uint8_t)traces,
        .flags = (uint8_t)info->flags,
        .bins = info->bins.count,
        .time_s = info->time_s,
        .start_hz = info->bins.start_hz,
        .bin_hz = info->bins.bin_hz,
        .first_sample = info->first_sample,
        .ffts = (uint32_t)MIN(info->ffts, UINT32_MAX),
        .sequence = sequence,
        .payload_offset = (uint32_t)(sizeof header + scale_bytes + sizeof acquisition + hole_bytes),
        .duration_s = (float)info->duration_s,
        .noise_bandwidth_hz = (float)info->noise_bandwidth_hz,
        .sample_rate_hz = (float)info->sample_rate_hz};
    g_byte_array_set_size(encoder->plain, 0);
    g_byte_array_set_size(encoder->far, 0);
    g_byte_array_set_size(encoder->output, 0);
    g_byte_array_append(encoder->output, (const uint8_t *)&header, sizeof header);
    struct wire_density_scale scale = {DENSITY_LEVELS, DENSITY_BOTTOM_DBFS, DENSITY_STEP_DB,
                                       DENSITY_DECAY_S};
    g_byte_array_append(encoder->output, (const uint8_t *)&scale, (guint)scale_bytes);
    g_byte_array_append(encoder->output, (const uint8_t *)&acquisition, sizeof acquisition);
    g_byte_array_append(encoder->output, (const uint8_t *)holes, (guint)hole_bytes);
}

static void deflate_part(struct encoder *encoder, const GByteArray *part, int flush)
{
    const size_t held_back_bytes = 16; /* of the part before */
    z_stream *deflater = &encoder->deflater;
    deflater->next_in = part->data;
    deflater->avail_in = part->len;
    deflater->avail_out = (uInt)(deflateBound(deflater, part->len) + held_back_bytes);
    deflater->next_out = extend(encoder->output, deflater->avail_out);
    int result = deflate(deflater, flush);
    g_assert(result == (flush == Z_FINISH ? Z_STREAM_END : Z_OK) && deflater->avail_out > 0);
    g_byte_array_set_size(encoder->output, encoder->output->len - deflater->avail_out);
}

/* The far levels get a block of their own, or their rare bytes would swell the Huffman table. */
static void write_compressed(struct encoder *encoder, int strategy)
{
    deflateReset(&encoder->deflater);
    deflateParams(&encoder->deflater, Z_BEST_SPEED, strategy);
    deflate_part(encoder, encoder->plain, Z_BLOCK);
    deflate_part(encoder, encoder->far, Z_FINISH);
}

VECTORIZED static void write_floats(GByteArray *output, const float *power, uint32_t count)
{
    uint8_t *at = extend(output, count * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        float dbfs = level_dbfs_single(power[i]);
        memcpy(at + i * sizeof dbfs, &dbfs, sizeof dbfs);
    }
}

VECTORIZED static void to_units(const float *restrict power, size_t count, int *restrict units)
{
    /* The offset makes the conversion, which truncates, round to the nearest. */
    const int offset = 1 << 15;
    for (size_t i = 0; i < count; i++)
        units[i] =
            (int)(level_dbfs_single(power[i]) * UNITS_PER_DB + ((float)offset + 0.5F)) - offset;
}

static int nearest_steps(int units)
{
    return (units + STEP / 2) >> STEP_SHIFT;
}

static void write_far(GByteArray *far, int steps, int estimate)
{
    int distance = steps - (estimate >> STEP_SHIFT);
    uint8_t wide[] = {(uint8_t)WIDE_MARK, (uint8_t)steps, (uint8_t)(steps >> 8)};
    if (abs(distance) <= INT8_MAX)
        *extend(far, 1) = (uint8_t)distance;
    else
        g_byte_array_append(far, wide, sizeof wide);
}

/* The estimate follows the noise floor smoothly, which costs less than differences between
 * neighbours. It ignores a lone carrier, and jumps when two far levels agree. Steps count from a
 * quarter step above it, so that the symbols' shares fall by about half each, as suits Huffman
 * codes. */
static void write_steps(struct encoder *encoder, const float *power, uint32_t count)
{
    uint8_t *symbols = extend(encoder->plain, count);
    int estimate = 0, previous = 0;
    int units[UNITS_AT_ONCE];
    for (uint32_t i = 0; i < count; i++) {
        if (i % UNITS_AT_ONCE == 0)
            to_units(power + i, MIN(count - i, UNITS_AT_ONCE), units);
        int exact = units[i % UNITS_AT_ONCE];
        int guess = estimate + STEP / 4;
        int steps = nearest_steps(exact - guess);
        int value = 0;
        if (abs(steps) <= NEAR_STEPS) {
            symbols[i] = (uint8_t)(steps + NEAR_STEPS);
            value = guess + steps * STEP;
            estimate += (value - estimate + (1 << FOLLOW_SHIFT) / 2) >> FOLLOW_SHIFT;
        } else {
            symbols[i] = FAR_SYMBOL;
            value = nearest_steps(exact) * STEP;
            write_far(encoder->far, nearest_steps(exact), estimate);
            if (i == 0 || abs(value - previous) <= NEAR_STEPS * STEP)
                estimate = value;
        }
        previous = value;
    }
}

const GByteArray *encoder_write_traces(struct encoder *encoder, enum view_encoding encoding,
                                       const struct frame_info *info, uint32_t sequence,
                                       const float *mean, const float *peak)
{
    write_header(encoder, encoding, (mean ? TRACE_MEAN : 0) | (peak ? TRACE_PEAK : 0), info,
                 sequence);
    const float *traces[] = {mean, peak};
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++) {
        if (traces[i] && encoding == ENCODING_PACKED)
            write_steps(encoder, traces[i], info->bins.count);
        else if (traces[i])
            write_floats(encoder->output, traces[i], info->bins.count);
    }
    if (encoding == ENCODING_PACKED)
        write_compressed(encoder, Z_HUFFMAN_ONLY);
    return encoder->output;
}

static void merge_column(uint8_t *restrict merged, const uint8_t *restrict column)
{
    for (size_t level = 0; level < DENSITY_LEVELS; level++)
        merged[level] = MAX(merged[level], column[level]);
}

const GByteArray *encoder_write_density(struct encoder *encoder, const struct frame *frame,
                                        const struct bins_selection *columns, uint32_t sequence)
{
    struct frame_info info = frame->info;
    info.bins = columns->merged;
    write_header(encoder, ENCODING_DENSITY, 0, &info, sequence);

    size_t bytes = (size_t)columns->merged.count * DENSITY_LEVELS;
    uint8_t *cells = memset(extend(encoder->plain, bytes), 0, bytes);
    for (size_t i = 0; i < columns->count; i++)
        merge_column(cells + i / columns->group * DENSITY_LEVELS,
                     frame->density + (columns->first + i) * DENSITY_LEVELS);
    write_compressed(encoder, Z_RLE);
    return encoder->output;
}

#include "features/stream/decoder.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/level.h"
#include "features/stream/wire.h"

enum {
    MAX_BYTES_PER_LEVEL = 4, /* a symbol, and a wide far level */
    MIN_UNITS = -201 * UNITS_PER_DB,
    MAX_UNITS = 301 * UNITS_PER_DB,
};

static bool is_within(double value, double low, double high)
{
    return value >= low && value <= high;
}

static bool is_plausible(const struct wire_header *header, const struct bins *bins)
{
    const double year_2200_s = 7.3e9, max_duration_s = 86400;
    return header->bins == bins->count &&
           fabs(header->start_hz - bins->start_hz) <= bins->bin_hz / 2 &&
           fabs(header->bin_hz - bins->bin_hz) <= bins->bin_hz * 1e-9 &&
           is_within(header->time_s, 0, year_2200_s) &&
           is_within(header->duration_s, 1e-9, max_duration_s) && header->ffts > 0 &&
           header->first_sample < UINT64_C(1) << 56 &&
           is_within(header->noise_bandwidth_hz, bins->bin_hz / 2, bins->bin_hz * 8) &&
           is_within(header->sample_rate_hz, 1e-3, 2e10);
}

/* 29.7 should not come back as 29.700000763. */
static double read_db(float value)
{
    return is_within(value, -1000, 1000) ? round(value * 1e4) / 1e4 : NAN;
}

static bool read_holes(const uint8_t *bytes, uint32_t count, struct frame_info *info)
{
    const struct bins *bins = &info->bins;
    for (uint32_t i = 0; i < count; i++) {
        struct wire_hole hole;
        memcpy(&hole, bytes + i * sizeof hole, sizeof hole);
        if (hole.bins == 0 || (uint64_t)hole.first_bin + hole.bins > bins->count)
            return false;
        double start_hz = bins->start_hz + (hole.first_bin - 0.5) * bins->bin_hz;
        holes_add(&info->holes,
                  (struct frequency_range){start_hz, start_hz + hole.bins * bins->bin_hz});
    }
    return true;
}

/* Returns the size of the result, or 0. */
static size_t inflate_all(const uint8_t *bytes, size_t size, uint8_t *plain, size_t capacity)
{
    z_stream inflater = {.next_in = bytes, .avail_in = (uInt)size, .avail_out = (uInt)capacity};
    inflater.next_out = plain;
    if (inflateInit2(&inflater, -MAX_WBITS) != Z_OK)
        g_error("out of memory for zlib");
    bool is_whole = inflate(&inflater, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&inflater);
    return is_whole ? inflater.total_out : 0;
}

struct far_levels {
    const uint8_t *next, *end;
};

static bool read_far(struct far_levels *far, int estimate, int *value)
{
    if (far->next == far->end)
        return false;
    int distance = (*far->next++ ^ 0x80) - 0x80;
    if (distance != WIDE_MARK) {
        *value = ((estimate >> STEP_SHIFT) + distance) * STEP;
        return true;
    }
    if (far->end - far->next < 2)
        return false;
    *value = (int16_t)(far->next[0] | far->next[1] << 8) * STEP;
    far->next += 2;
    return true;
}

/* Mirrors write_steps. */
static bool read_steps(const uint8_t *symbols, uint32_t count, struct far_levels *far, float *power)
{
    const float octaves_per_unit = (float)(G_LN10 / G_LN2 / 10 / UNITS_PER_DB);
    int estimate = 0, previous = 0;
    for (uint32_t i = 0; i < count; i++) {
        int value = 0;
        if (symbols[i] < FAR_SYMBOL) {
            value = estimate + STEP / 4 + (symbols[i] - NEAR_STEPS) * STEP;
            estimate += (value - estimate + (1 << FOLLOW_SHIFT) / 2) >> FOLLOW_SHIFT;
        } else if (symbols[i] > FAR_SYMBOL || !read_far(far, estimate, &value)) {
            return false;
        } else if (i == 0 || abs(value - previous) <= NEAR_STEPS * STEP) {
            estimate = value;
        }
        if (value < MIN_UNITS || value > MAX_UNITS)
            return false;
        power[i] = exp2f((float)value * octaves_per_unit);
        previous = value;
    }
    return true;
}

static struct frame *read_payload(const struct frame_info *info, const uint8_t *bytes, size_t size)
{
    uint32_t count = info->bins.count;
    size_t symbols = 2 * (size_t)count;
    g_autofree uint8_t *plain = g_malloc(symbols * MAX_BYTES_PER_LEVEL);
    size_t plain_size = inflate_all(bytes, size, plain, symbols * MAX_BYTES_PER_LEVEL);
    if (plain_size < symbols)
        return NULL;
    struct frame *frame = frame_new_traces(info);
    struct far_levels far = {plain + symbols, plain + plain_size};
    if (!read_steps(plain, count, &far, frame->mean) ||
        !read_steps(plain + count, count, &far, frame->peak)) {
        frame_unref(frame);
        return NULL;
    }
    /* Each was rounded by itself. */
    for (uint32_t i = 0; i < count; i++)
        frame->peak[i] = MAX(frame->peak[i], frame->mean[i]);
    holes_fill(&info->holes, &info->bins, frame->mean, 0);
    holes_fill(&info->holes, &info->bins, frame->peak, 0);
    return frame;
}

static struct frame *refuse(const char *reason, struct error *err)
{
    error_set(err, ERROR_INVALID, "%s", reason);
    return NULL;
}

struct frame *decoder_read_traces(const uint8_t *bytes, size_t size, const struct bins *bins,
                                  uint32_t *sequence, struct error *err)
{
    struct wire_header header;
    struct wire_acquisition acquisition;
    size_t holes_offset = sizeof header + sizeof acquisition;
    if (size < holes_offset)
        return refuse("a frame is cut short", err);
    memcpy(&header, bytes, sizeof header);
    memcpy(&acquisition, bytes + sizeof header, sizeof acquisition);
    if (header.version != STREAM_VERSION || header.encoding != ENCODING_PACKED ||
        header.traces != (TRACE_MEAN | TRACE_PEAK))
        return refuse("a frame is not packed mean and peak of version 1", err);
    struct frame_info info = {.first_sample = header.first_sample,
                              .ffts = header.ffts,
                              .time_s = header.time_s,
                              .duration_s = header.duration_s,
                              .sample_rate_hz = header.sample_rate_hz,
                              .noise_bandwidth_hz = header.noise_bandwidth_hz,
                              .gain_db = read_db(acquisition.gain_db),
                              .calibration_db = read_db(acquisition.calibration_db),
                              .bins = *bins,
                              .flags = header.flags & (FRAME_SAMPLES_LOST | FRAME_CLIPPING)};
    if (!is_plausible(&header, bins) || acquisition.holes > MAX_HOLES ||
        header.payload_offset > size ||
        header.payload_offset < holes_offset + acquisition.holes * sizeof(struct wire_hole) ||
        !read_holes(bytes + holes_offset, acquisition.holes, &info))
        return refuse("a frame's header is out of range", err);
    *sequence = header.sequence;
    struct frame *frame =
        read_payload(&info, bytes + header.payload_offset, size - header.payload_offset);
    return frame ? frame : refuse("a frame's levels are damaged", err);
}

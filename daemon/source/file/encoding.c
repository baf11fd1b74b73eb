#include "source/file/encoding.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool encoding_parse(const char *datatype, struct encoding *encoding)
{
    if (!g_regex_match_simple("^[cr]([ui]8(_[lb]e)?|([ui](16|24|32)|f(32|64))_[lb]e)(:12|:24)?\\z",
                              datatype, G_REGEX_RAW, 0))
        return false;
    unsigned bits = (unsigned)strtoul(datatype + 2, NULL, 10);
    const char *colon = strchr(datatype, ':');
    *encoding = (struct encoding){.kind = datatype[1],
                                  .width = bits / 8,
                                  .bits = colon ? (unsigned)strtoul(colon + 1, NULL, 10) : bits,
                                  .is_big_endian = bits > 8 && strstr(datatype, "_be"),
                                  .is_real = datatype[0] == 'r'};
    return true;
}

struct encoding encoding_of_format(enum iq_format format)
{
    unsigned width = (unsigned)iq_sample_bytes(format) / 2;
    const char *kind = format == IQ_CU8 ? "u" : format == IQ_CF32 ? "f" : "i";
    return (struct encoding){*kind, width, .bits = 8 * width};
}

enum iq_format encoding_format(const struct encoding *encoding)
{
    if (!encoding->kind)
        return IQ_UNKNOWN;
    if (encoding->is_real || encoding->width > 2 || encoding->bits != 8 * encoding->width)
        return IQ_CF32;
    if (encoding->width == 2)
        return IQ_CS16;
    return encoding->kind == 'u' && !encoding->zero_is_128 ? IQ_CU8 : IQ_CS8;
}

bool encoding_is_native(const struct encoding *encoding)
{
    struct encoding output = encoding_of_format(encoding_format(encoding));
    return encoding->kind == output.kind && encoding->width == output.width &&
           !encoding->is_big_endian && !encoding->is_real;
}

/* The value's bits, at the top of the result. An integer comes out signed. */
static inline uint64_t load(const struct encoding *encoding, unsigned width, const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, width);
    word = encoding->is_big_endian ? GUINT64_FROM_BE(word) : word << (64 - 8 * width);
    return word ^ (uint64_t)(encoding->kind == 'u') << 63;
}

static inline void to_floats(struct encoding encoding, unsigned width, const uint8_t *stored,
                             size_t count, float *values)
{
    float step = ldexpf(1, (int)(8 * width - encoding.bits) - 31);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = load(&encoding, width, stored + i * width);
        uint32_t top = (uint32_t)(word >> 32);
        double wide;
        memcpy(&wide, &word, sizeof wide);
        if (encoding.kind != 'f')
            values[i] = (float)(int32_t)top * step;
        else if (width == 4)
            memcpy(&values[i], &top, sizeof top);
        else
            values[i] = (float)wide;
    }
}

/* The analytic signal, moved down by a quarter of the rate and taken at every other sample. There I
 * is the even values themselves, and Q the Hilbert transform, which only the odd ones enter. */
static void real_to_iq(struct real_filter *filter, float *values, size_t count)
{
    enum {
        HALF = HILBERT_TAPS / 2
    };
    float taps[HALF];
    for (int k = 0; k < HALF; k++) {
        double angle = G_PI * (2 * k + 1) / HILBERT_TAPS; /* under a Blackman window */
        taps[k] =
            (float)(2 / (G_PI * (2 * k + 1)) * (0.42 + 0.5 * cos(angle) + 0.08 * cos(2 * angle)));
    }
    g_autofree float *even = g_new(float, 2 * (HILBERT_TAPS + count));
    float *odd = even + HILBERT_TAPS + count;
    memcpy(even, filter->even, sizeof filter->even);
    memcpy(odd, filter->odd, sizeof filter->odd);
    for (size_t i = 0; i < count; i++) {
        even[HILBERT_TAPS + i] = values[2 * i];
        odd[HILBERT_TAPS + i] = values[2 * i + 1];
    }
    for (size_t i = 0; i < count; i++, filter->is_negated = !filter->is_negated) {
        float sum = 0, sign = filter->is_negated ? -1 : 1;
        for (size_t k = 0; k < HALF; k++)
            sum += taps[k] * (odd[HALF + i - 1 - k] - odd[HALF + i + k]);
        values[2 * i] = sign * even[HALF + i];
        values[2 * i + 1] = sign * sum;
    }
    memcpy(filter->even, even + count, sizeof filter->even);
    memcpy(filter->odd, odd + count, sizeof filter->odd);
}

void encoding_convert(const struct encoding *encoding, struct real_filter *filter,
                      const uint8_t *stored, size_t count, void *samples)
{
    size_t values = 2 * count;
    enum iq_format format = encoding_format(encoding);
    /* Constant widths let the compiler turn each load into one instruction. */
    if (format == IQ_CS8)
        for (size_t i = 0; i < values; i++)
            ((uint8_t *)samples)[i] = stored[i] ^ 0x80;
    else if (format == IQ_CS16)
        for (size_t i = 0; i < values; i++)
            ((uint16_t *)samples)[i] = (uint16_t)(load(encoding, 2, stored + 2 * i) >> 48);
    else if (encoding->width == 3)
        to_floats(*encoding, 3, stored, values, samples);
    else if (encoding->width == 4)
        to_floats(*encoding, 4, stored, values, samples);
    else
        to_floats(*encoding, encoding->width, stored, values, samples);
    if (encoding->is_real)
        real_to_iq(filter, samples, count);
}

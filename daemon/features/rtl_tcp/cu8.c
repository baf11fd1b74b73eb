#include "features/rtl_tcp/cu8.h"

#include <math.h>
#include <string.h>

enum {
    MIDDLE = 128
};

static void from_cs8(const int8_t *restrict values, size_t count, uint8_t *restrict bytes)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)(values[i] + MIDDLE);
}

/* Rounding down is rounding to the nearest step, since zero lies at 127.5. */
static void from_cs16(const int16_t *restrict values, size_t count, uint8_t *restrict bytes)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)((values[i] - INT16_MIN) >> 8);
}

static void from_cf32(const float *restrict values, size_t count, uint8_t *restrict bytes)
{
    for (size_t i = 0; i < count; i++) {
        float scaled = (isnan(values[i]) ? 0 : values[i]) * 127.5F + MIDDLE;
        bytes[i] = (uint8_t)(scaled < 0 ? 0 : scaled > UINT8_MAX ? UINT8_MAX : scaled);
    }
}

void cu8_convert(enum iq_format format, const void *samples, size_t count, uint8_t *bytes)
{
    if (format == IQ_CS8)
        from_cs8(samples, 2 * count, bytes);
    else if (format == IQ_CS16)
        from_cs16(samples, 2 * count, bytes);
    else if (format == IQ_CF32)
        from_cf32(samples, 2 * count, bytes);
    else
        memcpy(bytes, samples, 2 * count);
}

void cu8_swap_iq(uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < 2 * count; i += 2) {
        uint8_t in_phase = bytes[i];
        bytes[i] = bytes[i + 1];
        bytes[i + 1] = in_phase;
    }
}

#include "features/events/identify/pulses.h"

#include "features/events/identify/numeric.h"

void pulses_slice(struct pulses *pulses, const float *values, size_t count, double low, double high)
{
    float middle = (float)(low + high) / 2, hysteresis = 0.12F * (float)(high - low);
    bool is_on = false;
    float crossing = 0;
    pulses->count = 0;
    for (size_t i = 0; i < count && pulses->count < MAX_PULSES; i++) {
        if (i > 0 && (values[i] > middle) != (values[i - 1] > middle))
            crossing = (float)i - (values[i] - middle) / (values[i] - values[i - 1]);
        if (!is_on && values[i] > middle + hysteresis) {
            pulses->rises[pulses->count] = crossing;
            is_on = true;
        } else if (is_on && values[i] < middle - hysteresis) {
            pulses->falls[pulses->count++] = crossing;
            is_on = false;
        }
    }
    if (is_on)
        pulses->falls[pulses->count++] = (float)count;
}

double pulses_short_width(const struct pulses *pulses)
{
    if (pulses->count < 2)
        return pulses->count ? pulse_width(pulses, 0) : 0;
    float widths[MAX_PULSES] = {0}, gaps[MAX_PULSES] = {0};
    for (size_t i = 0; i + 1 < pulses->count; i++) {
        widths[i] = pulse_width(pulses, i);
        gaps[i] = gap_width(pulses, i);
    }
    return fminf(quantile_of(widths, pulses->count - 1, 0.25),
                 quantile_of(gaps, pulses->count - 1, 0.25));
}

void pulses_drop_glitches(struct pulses *pulses, double width)
{
    size_t kept = 0;
    for (size_t i = 0; i < pulses->count; i++) {
        float rise = pulses->rises[i];
        while (i + 1 < pulses->count && gap_width(pulses, i) < width)
            i++;
        if (pulses->falls[i] - rise >= width) {
            pulses->rises[kept] = rise;
            pulses->falls[kept++] = pulses->falls[i];
        }
    }
    pulses->count = kept;
}

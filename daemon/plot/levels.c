#include "plot/levels.h"

#include <glib.h>
#include <math.h>

#include "base/level.h"

enum {
    HISTOGRAM_CELLS = 512, /* of 1 dB, up from the floor */
    MIN_COLOUR_SPAN_DB = 10,
    MAX_COLOUR_SPAN_DB = 120,
};

static const double noise_quantile = 0.1;

size_t levels_covered(size_t index, size_t outputs, size_t inputs, size_t *first)
{
    *first = (size_t)((uint64_t)index * inputs / outputs);
    size_t end = (size_t)((uint64_t)(index + 1) * inputs / outputs);
    return MAX(end, *first + 1);
}

void levels_merge(float *outputs, size_t output_count, const float *inputs, size_t input_count)
{
    for (size_t i = 0; i < output_count; i++) {
        size_t first = i;
        size_t end = output_count == input_count
                         ? i + 1
                         : levels_covered(i, output_count, input_count, &first);
        for (size_t j = first; j < end; j++)
            outputs[i] = isnan(outputs[i]) || inputs[j] > outputs[i] ? inputs[j] : outputs[i];
    }
}

struct level_range levels_colour_range(const float *levels_db, size_t count)
{
    size_t histogram[HISTOGRAM_CELLS] = {0};
    size_t present = 0;
    double high_db = LEVEL_FLOOR_DBFS;
    for (size_t i = 0; i < count; i++) {
        if (!(levels_db[i] > LEVEL_FLOOR_DBFS))
            continue;
        histogram[(size_t)MIN(levels_db[i] - LEVEL_FLOOR_DBFS, HISTOGRAM_CELLS - 1)]++;
        present++;
        high_db = MAX(high_db, levels_db[i]);
    }
    high_db = ceil(high_db);
    size_t cell = 0;
    for (size_t below = histogram[0]; (double)below < noise_quantile * (double)present;)
        below += histogram[++cell];
    double low_db = MAX(LEVEL_FLOOR_DBFS + (double)cell, high_db - MAX_COLOUR_SPAN_DB);
    return (struct level_range){low_db, MAX(high_db, low_db + MIN_COLOUR_SPAN_DB)};
}

uint32_t levels_colour(double fraction)
{
    static const uint8_t stops[][3] = {{6, 8, 24},     {28, 28, 96},   {96, 36, 136},
                                       {176, 52, 116}, {236, 100, 60}, {252, 180, 52},
                                       {255, 252, 208}};
    if (isnan(fraction))
        return 0x808080;
    size_t last = G_N_ELEMENTS(stops) - 1;
    double place = CLAMP(fraction, 0, 1) * (double)last;
    size_t stop = MIN((size_t)place, last - 1);
    double blend = place - (double)stop;
    uint32_t colour = 0;
    for (int c = 0; c < 3; c++)
        colour = colour << 8 |
                 (uint32_t)lround(stops[stop][c] * (1 - blend) + stops[stop + 1][c] * blend);
    return colour;
}

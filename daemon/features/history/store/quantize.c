#include "features/history/store/quantize.h"

#include <pthread.h>

static float powers[QUANTIZE_LEVELS];

static void fill_powers(void)
{
    for (int level = 1; level < QUANTIZE_LEVELS; level++)
        powers[level] = (float)pow(10, dequantize_db((float)level) / 10.0);
}

const float *dequantize_power_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_powers);
    return powers;
}

void dequantize_powers(const uint16_t *levels, size_t count, float *power)
{
    const float *table = dequantize_power_table();
    for (size_t i = 0; i < count; i++)
        power[i] = table[levels[i]];
}

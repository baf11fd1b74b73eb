#include "features/history/store/quantize.h"

#include <pthread.h>

static float powers[CODE_COUNT];

static void fill_powers(void)
{
    for (int code = 1; code < CODE_COUNT; code++)
        powers[code] = (float)pow(10, code_db((float)code) / 10.0);
}

const float *code_powers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_powers);
    return powers;
}

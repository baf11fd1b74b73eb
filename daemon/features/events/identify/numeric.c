#include "features/events/identify/numeric.h"

#include "base/vectorized.h"

/* Those of the pass that joins transforms of length `half` start at [half]. */
static const float complex *twiddles(void)
{
    static float complex table[SMALL_FFT_MAX];
    static gsize is_ready;
    if (g_once_init_enter(&is_ready)) {
        for (size_t half = 1; half < SMALL_FFT_MAX; half *= 2)
            for (size_t i = 0; i < half; i++)
                table[half + i] = phasor(-G_PI * (double)i / (double)half);
        g_once_init_leave(&is_ready, 1);
    }
    return table;
}

static void join(float complex *restrict low, float complex *restrict high,
                 const float complex *restrict factors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float complex turned = times(high[i], factors[i]);
        high[i] = low[i] - turned;
        low[i] += turned;
    }
}

VECTORIZED static void run_passes(float complex *values, size_t size, const float complex *table)
{
    /* The first two need no products. */
    for (float complex *x = values; x < values + size; x += 4) {
        float complex a = x[0] + x[1], b = x[0] - x[1], c = x[2] + x[3], d = x[2] - x[3];
        d = __builtin_complex(cimagf(d), -crealf(d));
        x[0] = a + c;
        x[1] = b + d;
        x[2] = a - c;
        x[3] = b - d;
    }
    for (size_t half = 4; half < size; half *= 2)
        for (float complex *low = values; low < values + size; low += 2 * half)
            for (size_t i = 0; i < half; i += 4)
                join(low + i, low + half + i, table + half + i, 4);
}

void small_fft(float complex *values, size_t size)
{
    for (size_t i = 1, reversed = 0; i < size; i++) {
        reversed ^= size - (size >> (__builtin_ctzl(i) + 1));
        if (i < reversed) {
            float complex swapped = values[i];
            values[i] = values[reversed];
            values[reversed] = swapped;
        }
    }
    run_passes(values, size, twiddles());
}

float quantile_of(const float *values, size_t count, double share)
{
    float sample[300] = {0};
    int kept = (int)MIN(count, G_N_ELEMENTS(sample));
    if (kept == 0)
        return 0;
    for (int i = 0; i < kept; i++)
        sample[i] = values[(size_t)kept == count
                               ? (size_t)i
                               : (size_t)((double)count * uneven_place((size_t)i, (size_t)kept))];
    int rank = (int)(share * (kept - 1) + 0.5);
    for (int low = 0, high = kept - 1; low < high;) {
        float pivot = sample[rank];
        int left = low, right = high;
        while (left <= right) {
            while (left < high && sample[left] < pivot)
                left++;
            while (right > low && pivot < sample[right])
                right--;
            if (left <= right) {
                float swapped = sample[left];
                sample[left++] = sample[right];
                sample[right--] = swapped;
            }
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
    return sample[rank];
}

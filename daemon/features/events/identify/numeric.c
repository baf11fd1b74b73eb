#include "features/events/identify/numeric.h"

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

void small_fft(float complex *values, size_t size)
{
    const float complex *table = twiddles();
    for (size_t i = 1, reversed = 0; i < size; i++) {
        reversed ^= size - (size >> (__builtin_ctzl(i) + 1));
        if (i < reversed) {
            float complex swapped = values[i];
            values[i] = values[reversed];
            values[reversed] = swapped;
        }
    }
    for (size_t half = 1; half < size; half *= 2) {
        for (float complex *low = values; low < values + size; low += 2 * half) {
            for (size_t i = 0; i < half; i++) {
                float complex turned = times(low[half + i], table[half + i]);
                low[half + i] = low[i] - turned;
                low[i] += turned;
            }
        }
    }
}

float quantile_of(const float *values, size_t count, double share)
{
    float sample[1024];
    int kept = (int)MIN(count, G_N_ELEMENTS(sample));
    if (kept == 0)
        return 0;
    for (int i = 0; i < kept; i++)
        sample[i] = values[(size_t)i * count / (size_t)kept];
    int rank = (int)(share * (kept - 1) + 0.5);
    for (int low = 0, high = kept - 1; low < high;) {
        float pivot = sample[rank];
        int left = low, right = high;
        while (left <= right) {
            while (sample[left] < pivot)
                left++;
            while (pivot < sample[right])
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

#include "cli/psd_csv.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "app/command_output.h"

enum {
    ROWS_PER_WRITE = 2048,
    NUMBER_BYTES = 32,
    LEVEL_DECIMALS = 3,
    LEAST_HZ_DECIMALS = 3,
    MOST_DECIMALS = 12,
};

static const double powers_of_ten[MOST_DECIMALS + 1] = {1,   1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                                        1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

/* As "%.*f" does, but several times faster: at a million bins printf takes longer than the FFTs. */
static char *append_number(char *end, double value, int decimals)
{
    uint64_t digits = (uint64_t)llrint(fabs(value) * powers_of_ten[decimals]);
    if (value < 0 && digits > 0)
        *end++ = '-';
    char text[NUMBER_BYTES];
    char *first = text + sizeof text;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals)
            *--first = '.';
        *--first = (char)('0' + digits % 10);
    }
    return mempcpy(end, first, (size_t)(text + sizeof text - first));
}

static char *append_frequency(char *start, double hz, int decimals)
{
    while (decimals > 0 && fabs(hz) * powers_of_ten[decimals] > 0x1p52)
        decimals--; /* a double holds no more */
    if (decimals == 0)
        return start + snprintf(start, NUMBER_BYTES, "%.17g", hz);
    char *end = append_number(start, hz, decimals);
    while (end[-1] == '0')
        end--;
    return end[-1] == '.' ? end - 1 : end;
}

bool psd_csv_write(double start_hz, double bin_hz, size_t bins, const float *mean_dbfs,
                   const float *peak_dbfs, struct error *err)
{
    /* Enough for a millionth of a bin. */
    int hz_decimals = (int)CLAMP(ceil(6 - log10(bin_hz)), LEAST_HZ_DECIMALS, MOST_DECIMALS);
    g_autofree char *text = g_malloc((size_t)(ROWS_PER_WRITE + 1) * 3 * NUMBER_BYTES);
    char *end = stpcpy(text, "frequency_hz,mean_dbfs,peak_dbfs\n");
    for (size_t i = 0; i < bins; i++) {
        end = append_frequency(end, start_hz + (double)i * bin_hz, hz_decimals);
        *end++ = ',';
        end = append_number(end, mean_dbfs[i], LEVEL_DECIMALS);
        *end++ = ',';
        end = append_number(end, peak_dbfs[i], LEVEL_DECIMALS);
        *end++ = '\n';
        if ((i + 1) % ROWS_PER_WRITE != 0 && i + 1 < bins)
            continue;
        if (!output_write(text, (size_t)(end - text), err))
            return false;
        end = text;
    }
    return true;
}

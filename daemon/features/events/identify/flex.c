/* A line code in the words of rtl_433's flexible decoder. */
#include <string.h>

#include "features/events/identify/line_code.h"

#include "features/events/identify/numeric.h"

static void append_width(struct findings *findings, const char *key, double width_s)
{
    size_t used = strlen(findings->flex);
    double microseconds = 1e6 * width_s;
    g_snprintf(findings->flex + used, (gulong)(sizeof findings->flex - used), ",%s=%.*f", key,
               microseconds < 200 ? 1 : 0, microseconds);
}

/* Above the gaps within a message, and below the next longer one. */
static double row_gap(const struct line_code *code)
{
    double limit = 1.5 * code->longest_gap + code->short_width / 2;
    for (int i = 0; i < code->gaps.count; i++)
        if (code->gaps.means[i] > 1.1 * code->longest_gap)
            return MIN(limit, (code->gaps.means[i] + code->longest_gap) / 2);
    return limit;
}

void line_code_write_flex(const struct line_code *code, double rate_hz, struct findings *findings)
{
    static const char *const slicers[] = {[CODING_PWM] = "PWM",
                                          [CODING_PPM] = "PPM",
                                          [CODING_MANCHESTER] = "MC_ZEROBIT",
                                          [CODING_NRZ] = "PCM"};
    bool is_fsk = findings->modulation == MODULATION_FSK;
    if (code->coding == CODING_NONE || (is_fsk && code->coding == CODING_PPM))
        return;
    g_snprintf(findings->flex, sizeof findings->flex, "n=device,m=%s_%s", is_fsk ? "FSK" : "OOK",
               slicers[code->coding]);
    append_width(findings, "s", code->short_width / rate_hz);
    append_width(findings, "l", code->long_width / rate_hz);
    if (code->sync_width > 0)
        append_width(findings, "y", code->sync_width / rate_hz);
    double reset = 1.5 * code->longest_gap;
    if (code->coding == CODING_NRZ) {
        /* Other messages may have longer runs of zeros than this one. */
        reset = MAX(reset, 32 * code->long_width);
    } else if (code->coding != CODING_MANCHESTER) {
        /* Repeats become the rows of one message. */
        append_width(findings, "g", row_gap(code) / rate_hz);
        reset = MAX(1.3 * row_gap(code), 1.25 * code->gaps.means[code->gaps.count - 1]);
    }
    append_width(findings, "r", reset / rate_hz);
}

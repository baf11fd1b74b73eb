/* How a train of pulses carries its bits. Pure. */
#pragma once

#include "features/events/identify/findings.h"
#include "features/events/identify/pulses.h"
#include "features/events/identify/widths.h"

/* Times are in the samples of the pulses. */
struct line_code {
    enum coding coding;
    struct width_classes pulses, gaps;
    bool is_periodic; /* all pulses are alike, and all gaps */
    /* PWM: the two pulses. PPM: the two gaps. Manchester: half a bit, twice. NRZ: a pulse of one
     * bit, and the bit's period. */
    double short_width, long_width;
    double sync_width;  /* PWM: a third pulse, or 0 */
    double longest_gap; /* between the bits of one message */
};

struct line_code line_code_find(const struct pulses *pulses);

/* Writes the argument of `rtl_433 -X` to findings that have their modulation, if there is one. */
void line_code_write_flex(const struct line_code *code, double rate_hz, struct findings *findings);

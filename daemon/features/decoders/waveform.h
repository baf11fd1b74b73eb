/* Turns a cut into what a decoder reads. Any thread. */
#pragma once

#include "base/iq.h"
#include "features/decoders/decoders.h"

enum {
    WAVEFORM_MAX_SAMPLES = 1 << 23 /* what is longer, at either rate, is cut short */
};

/* Appends the cut as IQ at that rate, near full scale, between a lead-in and silence. Returns the
 * length of the lead-in in seconds. The format is cu8, cs16 or cf32. An `overdrive` above 1
 * multiplies the amplitude further, so that it clips. */
double waveform_add_iq(GByteArray *bytes, const struct decoder_cut *cut, double rate_hz,
                       enum iq_format format, float overdrive);
/* Appends the cut's FM audio as mono 16-bit samples, without de-emphasis, and then silence. It is
 * also silent while there is no carrier. */
void waveform_add_fm(GByteArray *bytes, const struct decoder_cut *cut, double rate_hz);

/* Appends `count` bytes of one value. */
void waveform_fill(GByteArray *bytes, uint8_t value, size_t count);

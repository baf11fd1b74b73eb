/* How a file stores its samples, and their conversion to a format that the daemon reads. */
#pragma once

#include "base/iq.h"

/* Zeroed where it is not known. */
struct encoding {
    char kind;      /* 'u', 'i' or 'f' */
    unsigned width; /* bytes of one value */
    unsigned bits;  /* of an integer, that reach full scale */
    bool is_big_endian;
    bool is_real;     /* two real values then make one IQ sample, at half the rate */
    bool zero_is_128; /* WAV's unsigned bytes, output as cs8 */
};

/* Reads a SigMF datatype such as "cu8" or "rf32_be", or "ci24_le". "ci16_le:12" has 12 bits. */
bool encoding_parse(const char *datatype, struct encoding *encoding);
struct encoding encoding_of_format(enum iq_format format);
/* The format in which it is output; IQ_UNKNOWN if the encoding is not known. */
enum iq_format encoding_format(const struct encoding *encoding);
/* Whether the stored bytes are in that format already. */
bool encoding_is_native(const struct encoding *encoding);

enum {
    HILBERT_TAPS = 96
};

/* What the conversion of real samples carries from call to call. Zeroed to start with. */
struct real_filter {
    float even[HILBERT_TAPS], odd[HILBERT_TAPS];
    bool is_negated;
};

/* Converts `count` IQ samples. Real ones come out HILBERT_TAPS / 2 samples late, with the band from
 * 0 to half of their rate centred on zero, and a sine at its own amplitude. */
void encoding_convert(const struct encoding *encoding, struct real_filter *filter,
                      const uint8_t *stored, size_t count, void *samples);

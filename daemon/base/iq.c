#include "base/iq.h"

const char *const iq_format_names[] = {"auto", "cu8", "cs8", "cs16", "cf32", NULL};

size_t iq_sample_bytes(enum iq_format format)
{
    static const size_t bytes[] = {[IQ_CU8] = 2, [IQ_CS8] = 2, [IQ_CS16] = 4, [IQ_CF32] = 8};
    return bytes[format];
}

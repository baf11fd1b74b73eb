/* Raw IQ samples, and the blocks in which they travel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum iq_format {
    IQ_UNKNOWN,
    IQ_CU8,  /* (x - 127.5) / 127.5 */
    IQ_CS8,  /* x / 128 */
    IQ_CS16, /* x / 32768 */
    IQ_CF32,
};

/* Names by value, NULL-terminated; IQ_UNKNOWN is "auto". */
extern const char *const iq_format_names[];

/* Bytes of one complex sample. */
size_t iq_sample_bytes(enum iq_format format);

/* What samples mean. It travels with them, so that no stage has to ask upstream. */
struct iq_tuning {
    uint64_t generation; /* rises with each change of settings */
    enum iq_format format;
    double frequency_hz;
    double sample_rate_hz;
};

struct iq_block {
    const void *samples; /* borrowed for the call that passes the block */
    size_t count;        /* complex samples */
    struct iq_tuning tuning;
    uint64_t lost_before; /* samples known or estimated to be missing before this block */
    bool starts_run;      /* does not continue the last block: after an open, retune or loss */
};

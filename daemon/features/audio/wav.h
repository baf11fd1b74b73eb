/* The head of a WAV stream of sound. libsndfile cannot make it: it writes WAV only where it can go
 * back to the start, and has no way to say that the length is unknown. Any thread. */
#pragma once

#include <stdint.h>

#define WAV_ENDLESS UINT64_MAX

/* As stored. The samples follow, little-endian. */
struct wav_head {
    char riff[4];
    uint32_t riff_bytes;
    char wave_format[8];
    uint32_t format_bytes;
    uint16_t encoding, channels;
    uint32_t samples_per_s, bytes_per_s;
    uint16_t sample_bytes, sample_bits;
    char data[4];
    uint32_t data_bytes;
};

/* More samples than the format can count are called endless too: players read on to the end. */
struct wav_head wav_head_for(uint64_t samples);

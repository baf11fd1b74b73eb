#include "features/audio/wav.h"

#include <assert.h>
#include <glib.h>

#include "features/audio/demod/sound.h"

static_assert(sizeof(struct wav_head) == 44, "no padding");
static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "the head and the samples are written as they are");

struct wav_head wav_head_for(uint64_t samples)
{
    bool fits = samples < (UINT32_MAX - sizeof(struct wav_head)) / sizeof(int16_t);
    uint32_t data_bytes = fits ? (uint32_t)(samples * sizeof(int16_t)) : UINT32_MAX;
    return (struct wav_head){.riff = {'R', 'I', 'F', 'F'},
                             .riff_bytes = fits ? data_bytes + (uint32_t)sizeof(struct wav_head) - 8
                                                : UINT32_MAX,
                             .wave_format = {'W', 'A', 'V', 'E', 'f', 'm', 't', ' '},
                             .format_bytes = 16,
                             .encoding = 1, /* PCM */
                             .channels = 1,
                             .samples_per_s = SOUND_RATE_HZ,
                             .bytes_per_s = SOUND_RATE_HZ * sizeof(int16_t),
                             .sample_bytes = sizeof(int16_t),
                             .sample_bits = 16,
                             .data = {'d', 'a', 't', 'a'},
                             .data_bytes = data_bytes};
}

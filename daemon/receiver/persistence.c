#include "receiver/persistence.h"

#include <glib.h>
#include <math.h>

/* One FFT's mark stays for three decay times. The cut also keeps denormals out. */
static const float faintest_count = 0.05F;

struct persistence {
    uint64_t generation;
    float ffts; /* faded like the counts */
    size_t cells;
    float counts[];
};

struct persistence *persistence_create(uint32_t bins)
{
    size_t cells = (size_t)bins * DENSITY_LEVELS;
    struct persistence *persistence = g_malloc0(sizeof *persistence + cells * sizeof(float));
    persistence->cells = cells;
    return persistence;
}

static uint8_t encode_share(float share)
{
    float code = 255.5F + 8 * log2f(share);
    return (uint8_t)CLAMP(code, 1, 255);
}

struct frame *persistence_add(struct persistence *persistence, const struct frame_info *info,
                              const uint32_t *counts)
{
    bool continues = info->generation == persistence->generation;
    float fade = continues ? (float)exp(-info->duration_s / DENSITY_DECAY_S) : 0;
    persistence->generation = info->generation;
    persistence->ffts = persistence->ffts * fade + (float)info->ffts;

    for (size_t i = 0; i < persistence->cells; i++) {
        float count = persistence->counts[i] * fade + (float)counts[i];
        persistence->counts[i] = count < faintest_count ? 0 : count;
    }

    struct frame *frame = frame_new_density(info);
    float share_per_count = 1 / persistence->ffts;
    for (size_t i = 0; i < persistence->cells; i++) {
        float count = persistence->counts[i];
        frame->density[i] = count > 0 ? encode_share(count * share_per_count) : 0;
    }
    return frame;
}

/* The sound of a stretch of the ring, made off the loop and sent as a file. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/audio/demod/tuning.h"

struct past_sound {
    struct tuning tuning;
    double from_s, to_s; /* either may be infinite */
    bool is_opus;        /* else WAV */
    const char *content_type;
};

bool past_sound_send(const struct request_context *ctx, const struct past_sound *wish,
                     struct error *err);

/* Cuts one band out of a capture of the ring, for a download. Blocks; the thread of its cutter. */
#pragma once

#include "dsp/channel_cut.h"
#include "features/capture/iq_range.h"

struct iq_channel_config {
    struct channel_cutter *cutter;
    struct ring *ring;
    struct frequency_range band;
    const char *folder; /* for a file without a name */
};

/* Hands `use` that band as in channel_file.h, with one scale, from those segments of `capture` that
 * were tuned to some of it. ERROR_NOT_FOUND if the ring has lost them. */
bool iq_channel_take(const struct iq_channel_config *config, const struct iq_capture *capture,
                     iq_range_user *use, void *context, struct error *err);

/* Turns the settings of a sweep into an FFT size and hops. Any thread. */
#pragma once

#include "settings/settings.h"
#include "source/hops.h"

enum {
    SWEEP_MAX_BINS = FFT_SIZE_MAX,
    /* As many as rtl_power takes. Fewer would hardly be quicker, since a retune takes far longer.
     */
    SWEEP_LEAST_HOP_SAMPLES = 8192,
};

struct sweep_plan {
    struct hops hops; /* at the antenna */
    uint32_t fft_size;
    uint64_t ffts_per_hop;
};

/* The settings must have a sweep and a sample rate. An error names the setting and what would fit.
 */
bool sweep_plan_make(const struct receiver_settings *settings, struct sweep_plan *plan,
                     struct error *err);
